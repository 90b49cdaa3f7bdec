//! Setting text as Markdown code, in which no link, mention, image or HTML is live.

/// More backticks than `text` has in a row, and at least `least`.
pub fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// One line as a code span that nothing inside it can close.
pub fn span(line: &str) -> String {
    let pad = if line.is_empty() || line.contains('`') { " " } else { "" };
    format!("{0}{pad}{line}{pad}{0}", fence(line, 1))
}

/// A blank line, then `text` as a code block that nothing inside it can close. No text gives nothing.
pub fn block(language: &str, text: &str) -> String {
    match text.trim_end() {
        "" => String::new(),
        text => format!("\n{0}{language}\n{text}\n{0}\n", fence(text, 3)),
    }
}
