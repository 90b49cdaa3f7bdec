//! What the text of a scalar means.

use std::borrow::Cow;
use std::cell::RefCell;

use serde_json::Number;

/// A YAML 1.1 boolean.
pub(super) fn boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let value = is_any(["true", "yes", "on"]);
    (value || is_any(["false", "no", "off"])).then_some(value)
}

/// A finite decimal number, perhaps grouped with `_`. `010` is none: YAML versions disagree on it.
pub(super) fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    match unsigned.as_bytes() {
        [b'0', b'0'..=b'9' | b'_', ..] => None,
        [b'0'..=b'9' | b'.', ..] => {
            let text = text.replace('_', "");
            let whole = text.parse::<u64>().map(Number::from);
            let whole = whole.or_else(|_| text.parse::<i64>().map(Number::from));
            whole.ok().or_else(|| Number::from_f64(text.parse().ok()?))
        }
        _ => None,
    }
}

/// The names that [`expand`] looks up in `text`.
pub(crate) fn variables_in(text: &str) -> Vec<String> {
    let names = RefCell::new(Vec::new());
    expand(text, &|name| {
        names.borrow_mut().push(name.to_owned());
        None
    });
    names.into_inner()
}

/// Replaces `${NAME}` and `${NAME:-fallback}`, in one pass. An unset name without a fallback stays.
pub(super) fn expand<'a>(
    text: &'a str,
    variables: &dyn Fn(&str) -> Option<String>,
) -> Cow<'a, str> {
    if !text.contains('$') {
        return text.into();
    }
    // With nothing after the last `}` in view, the search for a closing brace never runs in vain.
    let (mut rest, tail) = text.split_at(text.rfind('}').map_or(0, |at| at + 1));
    let mut expanded = String::new();
    while let Some((before, inner)) = rest.split_once("${") {
        expanded.push_str(before);
        let after = inner.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let name = &inner[..inner.len() - after.len()];
        let found = match (after.strip_prefix('}'), after.strip_prefix(":-")) {
            _ if name.is_empty() => None,
            (Some(after), _) => variables(name).map(|value| (value, after)),
            (_, Some(fallback)) => fallback.split_once('}').map(|(fallback, after)| {
                (variables(name).unwrap_or_else(|| fallback.to_owned()), after)
            }),
            _ => None,
        };
        let (value, after) = found.unwrap_or_else(|| ("${".to_owned(), inner));
        expanded.push_str(&value);
        rest = after;
    }
    (expanded + rest + tail).into()
}
