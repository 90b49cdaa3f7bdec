//! Output as text that is safe to store, show and put in a prompt.

use std::borrow::Cow;

use super::pattern;

/// The most bytes that [`tail`] returns.
pub const TAIL_BYTES: usize = 6000;
/// How much of the end of a command's output is looked at. Callers need not read more.
pub const WINDOW_BYTES: usize = 1 << 20;
/// What is kept of each end of a line that would crowd out the others.
const LINE_END_BYTES: usize = 400;
const CUT: &str = "[...]";

/// `text` as a terminal would leave it: without escape sequences, without what a carriage return
/// wrote over, and without control characters other than newline and tab.
pub fn plain(text: &str) -> String {
    let escapes =
        pattern!(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])");
    let mut plain = String::with_capacity(text.len());
    for line in escapes.replace_all(text, "").lines() {
        let last = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
        plain.extend(last.split(|c: char| c.is_control() && c != '\t'));
        plain.push('\n');
    }
    plain.truncate(plain.trim_end().len());
    plain
}

/// Whether `c` makes a terminal show the text around it in another order.
pub fn reorders(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The end of `output` as [`plain`] text.
pub(super) fn window(output: &[u8]) -> String {
    plain(&String::from_utf8_lossy(&output[output.len().saturating_sub(WINDOW_BYTES)..]))
}

/// The useful end of a command's output, as [`plain`] text of at most [`TAIL_BYTES`].
///
/// If not everything fits, the rows of a coverage table and the middle of very long lines go
/// first: pytest prints its table after the failures, which it would otherwise push out.
pub fn tail(output: &[u8]) -> String {
    let text = window(output);
    if text.len() <= TAIL_BYTES {
        return text;
    }
    let mut room = TAIL_BYTES - CUT.len();
    let mut kept = Vec::new();
    for line in text.lines().rev() {
        let line = if is_coverage_row(line) { CUT.into() } else { shorten(line) };
        if line == CUT && kept.last() == Some(&line) {
            continue;
        }
        let Some(left) = room.checked_sub(line.len() + 1) else {
            kept.push(CUT.into());
            break;
        };
        room = left;
        kept.push(line);
    }
    kept.reverse();
    kept.join("\n")
}

fn is_coverage_row(line: &str) -> bool {
    let row = pattern!(r"^\S+(?: +[0-9]+){2,4} +[0-9.]+%(?: |$)");
    row.is_match(line) && !line.starts_with("TOTAL ")
}

fn shorten(line: &str) -> Cow<'_, str> {
    if line.len() <= 3 * LINE_END_BYTES {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(LINE_END_BYTES)];
    let end = &line[line.ceil_char_boundary(line.len() - LINE_END_BYTES)..];
    [start, CUT, end].concat().into()
}
