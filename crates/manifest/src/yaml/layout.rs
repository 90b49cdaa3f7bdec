//! Where each value of a YAML text is written, for editing it.

use std::ops::Range;

use serde_saphyr::granit_parser::{self, Event, Parser, ScalarStyle};

/// A value as it is written.
pub(super) struct Written {
    /// From just after the `:`, `-`, `,` or bracket that leads to it, to its last character.
    pub span: Range<usize>,
    /// The parser's number for its anchor, or 0.
    pub anchor: usize,
    pub form: Form,
}

pub(super) enum Form {
    Scalar,
    Alias(usize),
    Collection {
        entries: Vec<Entry>,
        /// Where its opening bracket ends, if it has one.
        bracket: Option<usize>,
    },
}

/// An entry of a map or an item of a list.
pub(super) struct Entry {
    /// Where its key or its dash is; between a list's brackets, where its value starts.
    pub start: usize,
    pub key: Option<String>,
    pub value: Written,
}

/// The first place from `at` on that is neither white space nor a comment.
pub(super) fn next_token(text: &str, mut at: usize) -> usize {
    loop {
        let rest = text[at..].trim_start_matches([' ', '\t', '\r', '\n']);
        at = text.len() - rest.len();
        if !rest.starts_with('#') {
            return at;
        }
        at = line_end(text, at);
    }
}

pub(super) fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

/// Just after `sign`, if that is the next token.
pub(super) fn after(text: &str, at: usize, sign: char) -> Option<usize> {
    let at = next_token(text, at);
    text[at..].starts_with(sign).then_some(at + 1)
}

/// Just after the anchor and the tag that may follow `at`.
fn after_properties(text: &str, mut at: usize) -> usize {
    while let Some(name) = after(text, at, '&').or_else(|| after(text, at, '!')) {
        let is_end = |c: char| c.is_ascii_whitespace() || ",[]{}".contains(c);
        at = text[name..].find(is_end).map_or(text.len(), |length| name + length);
    }
    at
}

type Located<'t> = (Event<'t>, Range<usize>);

/// The layout of a text that [`super::Tree::parse`] has taken, and so nests within bounds.
pub(super) fn read(text: &str) -> Option<Written> {
    let options = granit_parser::options! { emit_comments: false };
    let mut events = Parser::new_from_str_with_options(text, options).map_while(|event| {
        let (event, span) = event.ok()?;
        let [start, end] = [span.start, span.end].map(|it| it.byte_offset().unwrap_or(text.len()));
        Some((event, start..end))
    });
    let root = events.find(|(event, _)| event.is_node())?;
    value(text, root.1.start, root, &mut events)
}

fn value<'t>(
    text: &str,
    from: usize,
    (event, span): Located<'t>,
    events: &mut dyn Iterator<Item = Located<'t>>,
) -> Option<Written> {
    let inner = after_properties(text, from);
    let trimmed = || Some(text.get(..span.end)?.trim_ascii_end().len().max(from));
    let (anchor, is_map) = match event {
        Event::Scalar { value, style, anchor_id, .. } => {
            // For a value that is left out, the parser gives `~` or nothing.
            let is_absent = matches!(style, ScalarStyle::Plain { .. })
                && (value.is_empty() || value == "~" && after(text, inner, '~').is_none());
            let end = if is_absent { inner } else { trimmed()? };
            return Some(Written { span: from..end, anchor: anchor_id, form: Form::Scalar });
        }
        Event::Alias { anchor_id, .. } => {
            let form = Form::Alias(anchor_id);
            return Some(Written { span: from..trimmed()?, anchor: 0, form });
        }
        Event::MappingStart { anchor_id, .. } => (anchor_id, true),
        Event::SequenceStart { anchor_id, .. } => (anchor_id, false),
        _ => return None,
    };
    let bracket = after(text, inner, if is_map { '{' } else { '[' });
    let (mut entries, mut end) = (Vec::new(), bracket.unwrap_or(inner));
    loop {
        let first = events.next()?;
        if !first.0.is_node() {
            break;
        }
        let next = after(text, end, ',').filter(|_| bracket.is_some()).unwrap_or(end);
        let (start, key, from, first) = if is_map {
            let key = first.0.scalar()?.0.to_owned();
            let from = after(text, first.1.end, ':').unwrap_or(first.1.end);
            (first.1.start, Some(key), from, events.next()?)
        } else {
            let from = if bracket.is_some() { next } else { after(text, next, '-')? };
            (next_token(text, next), None, from, first)
        };
        let value = value(text, from, first, events)?;
        end = value.span.end;
        entries.push(Entry { start, key, value });
    }
    if bracket.is_some() {
        end = after(text, after(text, end, ',').unwrap_or(end), if is_map { '}' } else { ']' })?;
    }
    Some(Written { span: from..end, anchor, form: Form::Collection { entries, bracket } })
}
