//! Files that are omac's from end to end. Each carries a digest of itself, so that any version of
//! omac can tell its own untouched file from one that a person has written or edited.

use super::entry::State;
use crate::folder::digest;
use crate::settings::BOM;

/// What stands for the digest in a template.
const BLANK: &str = "(seal)";

pub(super) fn seal(template: &str) -> String {
    template.replacen(BLANK, &format!("(seal {})", digest(template.as_bytes(), 4)), 1)
}

/// A text as it was before git or an editor gave it other line endings.
pub(super) fn plain(text: &str) -> String {
    text.trim_start_matches(BOM).replace("\r\n", "\n")
}

/// [`State::Same`] is a file that some version of omac wrote, and nobody has changed.
pub(super) fn state(text: Option<&str>) -> State {
    let Some(text) = text.map(plain) else { return State::Absent };
    let parts =
        text.split_once("(seal ").and_then(|(head, it)| Some((head, it.split_once(')')?.1)));
    match parts {
        Some((head, tail)) if seal(&format!("{head}{BLANK}{tail}")) == text => State::Same,
        _ => State::Different,
    }
}
