//! Source text as tokens, for Rust, Go, JavaScript and Python alike.

use crate::report::pattern;

/// Each word, string and mark of `text` with its place. Comments are left out.
pub(super) fn tokens<'a>(text: &'a str, extension: &str) -> impl Iterator<Item = (usize, &'a str)> {
    let (python, rust) = (extension == "py", extension == "rs");
    let pattern = if python {
        pattern!(
            r#"(?s)#[^\n]*|""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[0-9A-Za-z_]+|[^ \t\r\n]"#
        )
    } else if rust {
        pattern!(
            r####"(?s)//[^\n]*|/\*.*?\*/|b?r###".*?"###|b?r##".*?"##|b?r#".*?"#|b?r"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\])'|[0-9A-Za-z_]+|[^ \t\r\n]"####
        )
    } else {
        pattern!(
            r#"(?s)//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[0-9A-Za-z_$]+|\\.|[^ \t\r\n]"#
        )
    };
    let is_comment = move |token: &str| {
        if python {
            token.starts_with('#')
        } else {
            token.starts_with("//") || token.starts_with("/*")
        }
    };
    let found = pattern.find_iter(text).map(|found| (found.start(), found.as_str()));
    found.filter(move |(_, token)| !is_comment(token))
}

/// What `text` says, whatever its layout, comments, kind of quotes and optional marks.
pub(super) fn meaning(text: &str, extension: &str) -> Vec<String> {
    let tokens = tokens(text, extension).map(|(_, token)| token);
    tokens
        .filter(|token| ![",", ";"].contains(token))
        .map(|token| token.replace('\'', "\""))
        .collect()
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The names and numbers in `text`, those in strings included.
pub(super) fn words(text: &str) -> Vec<&str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect()
}

/// By how much a token changes the depth of brackets.
pub(super) fn nesting(token: &str) -> i32 {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The start of `text`, up to where its first bracket is closed.
pub(super) fn through_brackets(text: &str) -> &str {
    let mut depth = 0;
    let last = tokens(text, "").find(|(_, token)| {
        depth += nesting(token);
        depth <= 0 && nesting(token) < 0
    });
    last.map_or(text, |(at, _)| &text[..=at])
}
