//! The block of `AGENTS.md` that planning keeps up to date.

use std::ops::Range;

/// The line that opens the block.
pub const RULES_START: &str = "<!-- OMAC:PROJECT_RULES:START -->";
/// The line that closes the block.
pub const RULES_END: &str = "<!-- OMAC:PROJECT_RULES:END -->";

/// Why project rules cannot go into `AGENTS.md`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RulesError {
    /// There are no rules.
    #[error("`project_rules` is blank; write the rules that hold for the whole repository")]
    Blank,
    /// The rules hold a marker, or a NUL.
    #[error("`project_rules` holds {0:?}; remove it")]
    Holds(&'static str),
    /// The file's markers are not one ordered pair.
    #[error(
        "AGENTS.md must have `{RULES_START}` once and then `{RULES_END}` once, or neither, but has \
         the first on lines {starts:?} and the second on lines {ends:?}; correct the file"
    )]
    Markers {
        /// The lines of the opening marker, from 1.
        starts: Vec<usize>,
        /// The lines of the closing marker.
        ends: Vec<usize>,
    },
    /// The file is UTF-16, or not text.
    #[error("AGENTS.md holds NUL bytes; save it with the encoding UTF-8")]
    Encoding,
}

/// Checks that `rules` can stand between the markers.
pub fn check_rules(rules: &str) -> Result<(), RulesError> {
    match [RULES_START, RULES_END, "\0"].into_iter().find(|marker| rules.contains(marker)) {
        Some(marker) => Err(RulesError::Holds(marker)),
        None if rules.trim().is_empty() => Err(RulesError::Blank),
        None => Ok(()),
    }
}

/// The bytes of `AGENTS.md` that lie between its marker lines, or `None` if it has no block.
pub fn find_rules(file: &[u8]) -> Result<Option<Range<usize>>, RulesError> {
    if file.contains(&0) {
        return Err(RulesError::Encoding);
    }
    let (mut starts, mut ends, mut block, mut at) = (Vec::new(), Vec::new(), 0..0, 0);
    for (line, number) in file.split_inclusive(|&byte| byte == b'\n').zip(1..) {
        let words = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if words == RULES_START.as_bytes() {
            starts.push(number);
            block.start = at + line.len();
        } else if words == RULES_END.as_bytes() {
            ends.push(number);
            block.end = at;
        }
        at += line.len();
    }
    match (&starts[..], &ends[..]) {
        ([], []) => Ok(None),
        ([start], [end]) if start < end => Ok(Some(block)),
        _ => Err(RulesError::Markers { starts, ends }),
    }
}

/// `file`, the content of `AGENTS.md` or nothing, with `rules` in its block.
///
/// A file without a block gets one at its end. Every byte outside the block stays, and the block
/// takes the file's line ends.
pub fn merge_rules(file: &[u8], rules: &str) -> Result<Vec<u8>, RulesError> {
    check_rules(rules)?;
    let first_line = file.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let newline = if first_line.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    let lines = rules.trim_start_matches('\u{feff}').trim().lines();
    let rules: String = lines.flat_map(|line| [line, newline]).collect();
    if let Some(block) = find_rules(file)? {
        return Ok([&file[..block.start], rules.as_bytes(), &file[block.end..]].concat());
    }
    let gap = match file {
        [] | [0xef, 0xbb, 0xbf] | [.., b'\n', b'\n'] | [.., b'\n', b'\r', b'\n'] => 0,
        [.., b'\n'] => 1,
        _ => 2,
    };
    let block = format!("{}{RULES_START}{newline}{rules}{RULES_END}{newline}", newline.repeat(gap));
    Ok([file, block.as_bytes()].concat())
}
