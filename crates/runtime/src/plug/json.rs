//! Adding a member to JSON text and taking it out again, so that the second undoes the first
//! exactly. No other byte is touched, which a library that lays a container out anew cannot promise.

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::settings::Node;

/// The line ending that a text uses.
pub(super) fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}

/// What is between a container's brackets.
pub(super) fn inside(container: &Node) -> std::ops::Range<usize> {
    container.span.start + 1..container.span.end - 1
}

/// Adds a last member to `container`. One that was blank loses its white space.
pub(super) fn append(text: &mut String, container: &Node, key: Option<&str>, value: &Value) {
    let (newline, unit) = (newline(text), unit(text).to_owned());
    let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
    let line = |indent: &str| {
        format!("\n{key}{}", pretty(value, &unit)).replace('\n', &format!("{newline}{indent}"))
    };
    let Some(last) = container.children.last() else {
        let (inside, outer) = (inside(container), indent(text, container.start).to_owned());
        let member = line(&format!("{outer}{unit}"));
        return match text[inside.clone()].trim_end().len() {
            0 => text.replace_range(inside, &format!("{member}{newline}{outer}")),
            comments => text.insert_str(inside.start + comments, &member),
        };
    };
    let (end, indent) = (last.span.end, indent(text, last.start));
    let comma = comma(text, end);
    let after = comma.map_or(end, |comma| comma + 1);
    if !text[..last.start - indent.len()].ends_with('\n') {
        let [before, behind] = if comma.is_some() { ["", ","] } else { [",", ""] };
        return text.insert_str(after, &format!("{before} {key}{value}{behind}"));
    }
    let member = line(indent);
    // A comment on the last member's line stays with it.
    let line_end = Some(past_trivia(text, after, false));
    let at = line_end.filter(|&at| text[at..].starts_with(['\r', '\n'])).unwrap_or(after);
    text.insert_str(at, &member);
    text.insert(if comma.is_some() { at + member.len() } else { end }, ',');
}

/// Takes out a container's member, with its comma and the white space before it.
pub(super) fn remove(text: &mut String, container: &Node, index: usize) {
    let member = &container.children[index];
    let own_comma = comma(text, member.span.end);
    if let Some(comma) = own_comma {
        text.remove(comma);
    }
    let mut kept = text[..member.start].trim_end_matches([' ', '\t']);
    let ends_line =
        text[member.span.end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
    if let Some(above) = kept.strip_suffix("\r\n").or(kept.strip_suffix('\n')) {
        // What follows on this line must not become part of a comment above.
        let gap =
            index.checked_sub(1).map_or(container.span.start, |it| container.children[it].span.end);
        let last_line = above[gap..].rsplit('\n').next().unwrap_or_default();
        if ends_line || !last_line.contains("//") {
            kept = above;
        }
    }
    text.replace_range(kept.len()..member.span.end, "");
    let previous = index.checked_sub(1).filter(|_| own_comma.is_none());
    if let Some(comma) = previous.and_then(|it| comma(text, container.children[it].span.end)) {
        text.remove(comma);
    }
}

/// The comma that follows a value.
fn comma(text: &str, end: usize) -> Option<usize> {
    Some(past_trivia(text, end, true)).filter(|&at| text[at..].starts_with(','))
}

/// Where the white space and comments at `at` end.
fn past_trivia(text: &str, at: usize, across_lines: bool) -> usize {
    let mut rest = &text[at..];
    loop {
        rest = if across_lines { rest.trim_start() } else { rest.trim_start_matches([' ', '\t']) };
        if rest.starts_with("//") {
            rest = &rest[rest.find(['\r', '\n']).unwrap_or(rest.len())..];
        } else if let Some((_, after)) = rest.strip_prefix("/*").and_then(|it| it.split_once("*/"))
        {
            rest = after;
        } else {
            return text.len() - rest.len();
        }
    }
}

fn leading(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The indentation of the line that holds `at`.
fn indent(text: &str, at: usize) -> &str {
    leading(&text[text[..at].rfind('\n').map_or(0, |newline| newline + 1)..at])
}

/// One level of a text's indentation.
fn unit(text: &str) -> &str {
    let keyed = text.lines().filter(|line| line.trim_start().starts_with('"'));
    keyed.map(leading).find(|indent| !indent.is_empty()).unwrap_or("  ")
}

fn pretty(value: &Value, unit: &str) -> String {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(unit.as_bytes());
    // A `Value` always serializes, and a vector takes every byte.
    let _ = value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter));
    String::from_utf8_lossy(&bytes).into_owned()
}
