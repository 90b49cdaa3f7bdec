//! Text that a model reads and a person does not see.

use std::ops::Range;

use super::finding::Hit;
use super::{Level, Rule};

/// Whether a character takes no room on the page.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}'
        | '\u{feff}' | '\u{e0000}'..='\u{e01ef}')
}

/// Runs of invisible characters, less those that emoji and some scripts need.
pub(super) fn characters(text: &str) -> Vec<Hit> {
    let mut hits = Vec::new();
    let mut from = if text.is_ascii() { text.len() } else { 0 };
    while let Some(start) = text[from..].find(is_invisible).map(|at| from + at) {
        from = text[start..].find(|c| !is_invisible(c)).map_or(text.len(), |at| start + at);
        let run = &text[start..from];
        let (before, after) = (text[..start].chars().next_back(), text[from..].chars().next());
        let count = run.chars().count();
        let has = |range: std::ops::RangeInclusive<char>| run.chars().any(|c| range.contains(&c));
        let is_letter = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphabetic());
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " .\n".contains(c);
        let is_flag = before == Some('\u{1f3f4}') && count <= 7 && run.ends_with('\u{e007f}');
        let is_spacing = has('\u{200b}'..='\u{200b}') || has('\u{2060}'..='\u{2064}');
        let (level, what) = match count {
            _ if is_flag => continue,
            _ if has('\u{e0000}'..='\u{e007f}') => {
                (Level::Critical, "spell out text that only a model sees")
            }
            _ if has('\u{202a}'..='\u{202e}') || has('\u{2066}'..='\u{2069}') => {
                (Level::High, "change the order in which text is shown")
            }
            3.. => (Level::High, "could carry a message"),
            _ if is_letter(before) && is_letter(after) => (Level::Medium, "split a word"),
            _ if is_spacing && after != Some('`') && before.is_none_or(is_plain) => {
                (Level::Low, "have no use")
            }
            _ => continue,
        };
        let first = run.chars().next().map_or(0, u32::from);
        hits.push(Rule::HiddenUnicode.at(
            start,
            level,
            format!("invisible characters (U+{first:04X}) {what}"),
        ));
    }
    hits
}

/// The parts of a Markdown page that are not shown: comments, and elements styled away.
pub(super) fn passages(text: &str) -> impl Iterator<Item = Range<usize>> {
    let hidden = pattern!(
        r#"(?mx) <!--(?s:.*?)(?:-->|\z) | ^\[(?://|comment|_)\]:\ *(?:\#|<>).*
        | <(?:div|span|p)\ [^<>]*(?:display:\ *none|font-size:\ *0[;"p]|\bhidden[\ >])(?s:.*?)(?:</|\z)"#
    );
    hidden.find_iter(text).map(|it| it.range())
}
