//! Keeps secrets out of the store.

use std::sync::LazyLock;

use omac_evidence::integrity::redact;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::Record;

/// Secrets that are known by what stands before them, which is the first group.
const PLACES: &str = r#"(?xi-u)
      ( ://[a-z0-9._%+-]*: ) [!-.0-?A-~]+ (@)
    | ( \b (?:bearer|authorization:\ basic)\  ) [\w.~+/=-]{20,}
    | ( \b ) eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*
    | ( (?:password|passwd|secret|token|api[_-]?key|secret[_-]?key) ["']? \ ?[:=]\ ? ["']? ) ([\w+/=!@\#%^&*-]{8,})
"#;

/// `text` with `[masked]` in place of each secret.
pub(crate) fn masked(text: &str) -> String {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(PLACES).expect("a valid pattern"));
    let text = redact(text);
    if !(text.contains([':', '=']) || text.contains("earer ") || text.contains("eyJ")) {
        return text;
    }
    let mask = |found: &Captures<'_>| {
        let group = |number| found.get(number).map_or("", |it| it.as_str());
        // `token = next_token` is code, and a secret that a program made has digits and letters.
        let mixed = |value: &str| {
            value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic)
        };
        if found.get(6).is_some_and(|value| !mixed(value.as_str())) {
            return found[0].to_owned();
        }
        [group(1), group(3), group(5), "[masked]", group(2)].concat()
    };
    PATTERN.replace_all(&text, mask).into_owned()
}

/// Masks every text in `value`.
pub(crate) fn mask_json(value: &mut Value) {
    match value {
        Value::String(text) => *text = masked(text),
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(fields) => fields.values_mut().for_each(mask_json),
        _ => {}
    }
}

/// Masks every text in `record`.
pub(crate) fn mask(record: &mut Record) {
    let Record { title, summary, details, tags, source, extra, .. } = record;
    for text in [title, summary, details, &mut source.reference].into_iter().chain(tags) {
        *text = masked(text);
    }
    extra.values_mut().for_each(mask_json);
}
