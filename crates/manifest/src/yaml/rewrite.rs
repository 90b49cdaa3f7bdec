//! Changes a YAML text into one with another value, touching only what differs.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use super::layout::{self, Entry, Form, Written, after, line_end, next_token};
use super::pairing::{Fate, of_list, of_map};
use super::value::{self, Style};
use super::{Report, Tree, Yaml};
use crate::{Diagnostic, Diagnostics};

/// `text`, a map or nothing, after `change`. What does not change stays as written, comments included. An
/// alias whose anchor changes is written out. The result is read back and compared.
pub(crate) fn rewrite(
    text: &str,
    file: &Path,
    change: impl FnOnce(&mut Yaml),
) -> Result<String, Diagnostics> {
    let value_of = |text: &str| {
        let tree = Tree::parse(text, file)?;
        Report::new(&tree, file).finish().into_notices().map(|_| Yaml::of(&tree, tree.root))
    };
    let old = value_of(text)?;
    let mut new = old.clone();
    change(&mut new);
    if new == old {
        return Ok(text.to_owned());
    }
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let root = layout::read(body).filter(|_| old != Yaml::Null);
    let attempt = |style| {
        let mut editor = Editor { text: body, intact: HashMap::new(), splices: Vec::new() };
        match &root {
            Some(root) => editor.value(root, &old, &new, 0, style),
            None => editor.append(&new),
        }
        let edited = editor.finish(&text[..text.len() - body.len()])?;
        value_of(&edited).is_ok_and(|got| got == new).then_some(edited)
    };
    let edited = match root {
        Some(Written { form: Form::Collection { bracket: Some(_), .. }, .. }) => {
            attempt(Style::Json)
        }
        // A `|` block would swallow an indented comment that follows it.
        _ => attempt(Style::Block).or_else(|| attempt(Style::Flow)),
    };
    edited.ok_or_else(|| {
        Diagnostic::error(file, "the file cannot be edited in place without changing other values")
            .with_help("write it with plain `key: value` and `- item` lines")
            .into()
    })
}

struct Editor<'a> {
    text: &'a str,
    /// The anchors so far that are still there with their old value.
    intact: HashMap<usize, &'a Yaml>,
    splices: Vec<(Range<usize>, String)>,
}

impl<'a> Editor<'a> {
    fn value(
        &mut self,
        at: &'a Written,
        old: &'a Yaml,
        new: &'a Yaml,
        indent: usize,
        style: Style,
    ) {
        match (&at.form, old, new) {
            (Form::Scalar, ..) if old == new => {}
            (Form::Alias(anchor), ..) if old == new && self.intact.contains_key(anchor) => {}
            (Form::Collection { entries, bracket }, Yaml::Map(had), Yaml::Map(wanted))
                if bracket.is_some() || !wanted.is_empty() =>
            {
                let fates = of_map(&self.intact, entries, had, wanted);
                self.collection(&fates, entries, *bracket, style);
            }
            (Form::Collection { entries, bracket }, Yaml::List(had), Yaml::List(wanted))
                if bracket.is_some() || !wanted.is_empty() =>
            {
                self.collection(&of_list(entries, had, wanted), entries, *bracket, style);
            }
            _ => return self.replace(at, new, indent, style),
        }
        if at.anchor != 0 && old == new {
            self.intact.insert(at.anchor, old);
        }
    }

    /// Writes a map at the end of a text that holds no value.
    fn append(&mut self, new: &Yaml) {
        let end = self.text.len();
        if !(self.text.is_empty() || self.text.ends_with('\n')) {
            self.splices.push((end..end, "\n".to_owned()));
        }
        for (key, value) in new.entries() {
            self.splices.push((end..end, value::entry(Some(key), value, 0, Style::Block) + "\n"));
        }
    }

    /// Comments before and after the old value stay, and the new one then takes a single line.
    fn replace(&mut self, at: &Written, new: &Yaml, indent: usize, style: Style) {
        let Range { start, end } = at.span;
        let token = next_token(self.text, start).min(end);
        let lead = self.text[start..token].trim_end();
        let rest = self.text[end..].trim_start_matches([' ', '\t']);
        let is_followed = !(rest.is_empty() || rest.starts_with(['\r', '\n']));
        let style = if is_followed || !lead.is_empty() { style.inside() } else { style };
        // A block list may start in its key's column, where nothing else can.
        let is_block = matches!(at.form, Form::Collection { bracket: None, .. });
        self.splices.push(if style == Style::Block || is_block || token == end {
            (start..end, new.after_indicator(indent, style) + &lead.replace("\r\n", "\n"))
        } else {
            (token..end, new.inline(style))
        });
    }

    fn collection(
        &mut self,
        fates: &[Fate<'a>],
        entries: &[Entry],
        bracket: Option<usize>,
        style: Style,
    ) {
        match (bracket, entries.first()) {
            (Some(bracket), _) => self.flow(fates, bracket, style.inside()),
            (None, Some(first)) => self.block(fates, first.start, style),
            (None, None) => {}
        }
    }

    fn block(&mut self, fates: &[Fate<'a>], first: usize, style: Style) {
        let text = self.text;
        let line_start = |at: usize| text[..at].rfind(['\r', '\n']).map_or(0, |at| at + 1);
        let indent = first - line_start(first);
        // Where the line of the last entry that stays ends.
        let mut last = None;
        let mut leading = Vec::new();
        let stays = fates.iter().any(|fate| matches!(fate, Fate::Keep(..)));
        for fate in fates {
            match *fate {
                Fate::Keep(entry, values) => {
                    for written in leading.drain(..) {
                        let written = format!("{written}\n{:indent$}", "");
                        self.splices.push((entry.start..entry.start, written));
                    }
                    if let Some((old, new)) = values {
                        self.value(&entry.value, old, new, indent, style);
                    }
                    last = Some(line_end(text, entry.value.span.end));
                }
                Fate::Drop(entry) => {
                    let (start, end) = (entry.start, entry.value.span.end);
                    let rest = text[end..line_end(text, end)].trim_start();
                    let mut range = start..line_end(text, end) - rest.len();
                    if !stays {
                        last = Some(line_end(text, end));
                    }
                    if rest.is_empty() && text[line_start(start)..start].trim().is_empty() {
                        let before = &text[..line_start(start)];
                        let ending =
                            before.strip_suffix("\r\n").or(before.strip_suffix(['\r', '\n']));
                        range.start = ending.unwrap_or(before).len();
                    }
                    self.splices.push((range, String::new()));
                }
                Fate::Add(key, new) => {
                    let written = match key {
                        Some(_) => value::entry(key, new, indent, style),
                        None => value::dashed(new, indent, style),
                    };
                    match last {
                        Some(at) => {
                            self.splices.push((at..at, format!("\n{:indent$}{written}", "")))
                        }
                        None => leading.push(written),
                    }
                }
            }
        }
    }

    fn flow(&mut self, fates: &[Fate<'a>], bracket: usize, style: Style) {
        let text = self.text;
        let past_spaces = |at: usize| text.len() - text[at..].trim_start_matches(' ').len();
        let comma = |entry: &Entry| {
            let end = after(text, entry.value.span.end, ',')?;
            let next = past_spaces(end);
            Some(end - 1..if text[next..].starts_with('#') { end } else { next })
        };
        let last_kept = fates.iter().rposition(|fate| matches!(fate, Fate::Keep(..)));
        let (mut at, mut is_first) = (bracket, true);
        for (index, fate) in fates.iter().enumerate() {
            match *fate {
                Fate::Keep(entry, values) => {
                    if let Some((old, new)) = values {
                        self.value(&entry.value, old, new, 0, style);
                    }
                    (at, is_first) = (entry.value.span.end, false);
                    let drops = || fates[index..].iter().any(|it| matches!(it, Fate::Drop(_)));
                    if last_kept == Some(index) && drops() {
                        self.splices.extend(comma(entry).map(|range| (range, String::new())));
                    }
                }
                Fate::Drop(entry) => {
                    self.splices.push((entry.start..entry.value.span.end, String::new()));
                    self.splices.extend(comma(entry).map(|range| (range, String::new())));
                }
                Fate::Add(key, new) => {
                    let written = value::entry(key, new, 0, style);
                    let is_leading = at == bracket && last_kept.is_some();
                    self.splices.push((
                        at..at,
                        match (is_leading, is_first) {
                            (true, _) => format!("{written}, "),
                            (_, true) => written,
                            _ => format!(", {written}"),
                        },
                    ));
                    is_first = false;
                }
            }
        }
    }

    fn finish(mut self, mark: &str) -> Option<String> {
        let is_crlf = self.text[line_end(self.text, 0)..].starts_with("\r\n");
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut edited, mut at) = (mark.to_owned(), 0);
        for (range, new) in self.splices {
            edited += self.text.get(at..range.start)?;
            edited += &if is_crlf { new.replace('\n', "\r\n") } else { new };
            at = range.end;
        }
        Some(edited + &self.text[at..])
    }
}
