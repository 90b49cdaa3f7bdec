//! Names that a change gave to the product's code, and that its tests only followed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::Change;
use super::role::{Role, extension, is_code, split, stem};
use super::tokens::{is_word, tokens, words};
use crate::report::pattern;

/// Old names with their new ones, and the names that went from one file to another.
#[derive(Debug, Default)]
pub(super) struct Renames {
    names: BTreeMap<String, String>,
    moved: BTreeSet<String>,
}

/// The names that a source file defines, its own and its folders' among them.
fn defined<'a>(path: &'a str, text: &'a str) -> BTreeSet<&'a str> {
    let definitions = pattern!(
        r"(?mx) (?:^|[\ \t(]) (?:def|class|fn|func|function|struct|enum|type|trait|interface|const|let|var|mod|static)
            \ (?:\([^)\n]*\)\ )? ([0-9A-Za-z_]+)
        | ^[\ \t]* (?:pub(?:\([a-z]+\))?\ |self\.|this\.|exports\.|module\.exports\.|async\ )? ([A-Za-z_][0-9A-Za-z_]*)
            (?:\ ?[:=][^:=] | ,\r?$ | \([^)\n]*\)(?:\ \{|,) | \ \{ | \ +[\[*A-Za-z][^\ \n]*\r?$)"
    );
    let names = definitions.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    names.map(|name| name.as_str()).chain(split(path).0.split('/')).chain([stem(path)]).collect()
}

/// The pairs of words of which the second took the place of the first.
fn replaced<'a>(old: &'a str, new: &'a str) -> Vec<(&'a str, &'a str)> {
    let (old, new) = (words(old), words(new));
    let deadline = Some(Instant::now() + Duration::from_secs(2));
    let mut pairs = Vec::new();
    for op in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
        if let DiffOp::Replace { old_index, old_len, new_index, new_len } = op {
            let (old, new) = (&old[old_index..][..old_len], &new[new_index..][..new_len]);
            pairs.extend(old.iter().copied().zip(new.iter().copied()));
        }
    }
    pairs
}

impl Renames {
    /// A word is renamed if the product no longer defines it, newly defines another, and the tests
    /// have the other in its place. So a test that turns to a second function is no rename.
    pub(super) fn of(change: &Change) -> Self {
        let files = change.files();
        let sources =
            || files.iter().filter(|it| is_code(&it.path) && Role::of(&it.path).is_none());
        let (mut before, mut after) = (BTreeSet::new(), BTreeSet::new());
        let (mut lost, mut gained) = (BTreeSet::new(), BTreeSet::new());
        for file in sources() {
            let [old, new] = [&file.old, &file.new]
                .map(|text| text.as_ref().map(|it| defined(&file.path, it)).unwrap_or_default());
            lost.extend(old.difference(&new).copied());
            gained.extend(new.difference(&old).copied());
            before.extend(old);
            after.extend(new);
        }
        let moved = lost.intersection(&gained).map(|name| name.to_string()).collect();
        let mut votes = BTreeMap::<_, usize>::new();
        if lost.iter().any(|name| !after.contains(name)) {
            for (at, file) in files.iter().enumerate().filter(|(_, it)| is_code(&it.path)) {
                let (Some(old), Some(new)) = (&file.old, &change.successor(at).new) else {
                    continue;
                };
                for (from, to) in replaced(old, new) {
                    if lost.contains(from)
                        && !after.contains(from)
                        && gained.contains(to)
                        && !before.contains(to)
                    {
                        *votes.entry((from, to)).or_default() += 1;
                    }
                }
            }
        }
        let mut votes = Vec::from_iter(votes);
        votes.sort_by_key(|(_, count)| *count);
        let names = votes.into_iter().map(|((from, to), _)| (from.into(), to.into())).collect();
        Self { names, moved }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.names.is_empty() && self.moved.is_empty()
    }

    /// Whether any definition went to another file.
    pub(super) fn has_moves(&self) -> bool {
        !self.moved.is_empty()
    }

    /// `text` with the new names. A string is an expectation, and stays, unless it is a path to
    /// something.
    pub(super) fn apply(&self, path: &str, text: &str) -> String {
        if self.names.is_empty() {
            return text.to_owned();
        }
        let (mut renamed, mut done) = (String::new(), 0);
        for (at, token) in tokens(text, extension(path)) {
            let is_string = token.ends_with(['"', '\'', '`']);
            let before = text[..at].trim_end();
            let patched = before.ends_with(',') && {
                let line = before.rsplit('\n').next().unwrap_or_default();
                ["setattr(", "patch.object(", "spyOn("].iter().any(|call| line.contains(call))
            };
            let is_path = token.contains(['.', '/']) && !token.contains(' ');
            if is_string && !is_path && !patched {
                continue;
            }
            renamed += &text[done..at];
            for part in token.split_inclusive(|c| !is_word(c)) {
                let word = part.trim_end_matches(|c| !is_word(c));
                renamed.extend([self.names.get(word).map_or(word, |it| it), &part[word.len()..]]);
            }
            done = at + token.len();
        }
        renamed + &text[done..]
    }
}
