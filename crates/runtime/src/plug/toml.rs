//! Adding a table to TOML text and taking it out again, with no other byte touched.

use serde_json::Value;

use super::json::newline;
use crate::settings::{BOM, Node};

/// Adds the table `parent.key`, whose values are written alike in JSON and TOML.
pub(super) fn append(text: &mut String, root: &Node, parent: &str, key: &str, table: &Value) {
    let pairs = table.as_object().into_iter().flatten();
    let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key} = {value}")).collect();
    if let Some(inline) = root.get(parent).filter(|it| text[it.span.clone()].starts_with('{')) {
        let comma = if inline.children.is_empty() { "" } else { "," };
        let member = format!(" {key} = {{ {} }}{comma}", pairs.join(", "));
        return text.insert_str(inline.span.start + 1, &member);
    }
    let newline = newline(text);
    let table = format!("[{parent}.{key}]{newline}{}", pairs.join(newline));
    let body = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
    match body.trim_start_matches(BOM) {
        "" => *text += &format!("{table}{newline}"),
        _ => text.insert_str(body.len(), &format!("{newline}{newline}{table}")),
    }
}

/// Takes out a table, and says whether it was written in a way that allows that.
pub(super) fn remove(text: &mut String, table: &Node) -> bool {
    let written = &text[table.span.clone()];
    if written.starts_with('{') {
        let before = &text[..table.start];
        let start = before.strip_suffix(' ').unwrap_or(before).len();
        let end = table.span.end + usize::from(text[table.span.end..].starts_with(','));
        let is_first = before.trim_end().ends_with('{');
        if is_first {
            text.replace_range(start..end, "");
        }
        return is_first;
    }
    let end = table.children.iter().map(|it| it.span.end).max().unwrap_or(table.span.end);
    let ends_line = text[end..].lines().next().is_none_or(|rest| rest.trim().is_empty());
    if !written.starts_with('[') || !ends_line || text[table.span.start..end].contains('#') {
        return false;
    }
    let mut kept = &text[..table.span.start];
    for _ in 0..2 {
        kept = kept.strip_suffix("\r\n").or(kept.strip_suffix('\n')).unwrap_or(kept);
    }
    text.replace_range(kept.len()..end, "");
    true
}
