//! A YAML value that can be changed and written out again, with scalars as they were typed.

use serde_json::Value;

use super::{Id, Tree, View, scalar};

#[derive(Clone, Debug, Default)]
pub(crate) enum Yaml {
    #[default]
    Null,
    Text(String),
    /// Unquoted, and a number or a boolean unless text is expected: `1.10`, `no`.
    Bare(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

/// The order of a map's keys does not count.
impl PartialEq for Yaml {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Text(a), Self::Text(b)) | (Self::Bare(a), Self::Bare(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a.len() == b.len() && sorted(a) == sorted(b),
            _ => false,
        }
    }
}

fn sorted(entries: &[(String, Yaml)]) -> Vec<&(String, Yaml)> {
    let mut sorted: Vec<_> = entries.iter().collect();
    sorted.sort_unstable_by_key(|entry| &entry.0);
    sorted
}

impl From<&Value> for Yaml {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::String(text) => Self::Text(text.clone()),
            Value::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Value::Object(map) => {
                Self::Map(map.iter().map(|(key, value)| (key.clone(), value.into())).collect())
            }
            other => Self::Bare(other.to_string()),
        }
    }
}

/// How a value is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// Over several indented lines.
    Block,
    /// On one line.
    Flow,
    /// On one line, with all text in quotes.
    Json,
}

impl Yaml {
    pub fn of(tree: &Tree<'_>, id: Id) -> Self {
        match tree.view(id) {
            View::Null => Self::Null,
            View::Scalar { text, plain: true } if is_typed(text) => Self::Bare(text.to_owned()),
            View::Scalar { text, .. } => Self::Text(text.to_owned()),
            View::List(items) => Self::List(items.iter().map(|&id| Self::of(tree, id)).collect()),
            View::Map(entries) => Self::Map(
                entries.iter().map(|&[k, v]| (tree.text(k).into(), Self::of(tree, v))).collect(),
            ),
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Bare(text) => Some(text),
            _ => None,
        }
    }

    pub fn entries(&self) -> &[(String, Yaml)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn items(&self) -> &[Yaml] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Yaml> {
        self.entries().iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// The value of `key`, which is added as null if need be. Anything but a map becomes one.
    pub fn slot(&mut self, key: &str) -> &mut Yaml {
        match self {
            Self::Map(entries) => {
                let at = entries.iter().position(|entry| entry.0 == key).unwrap_or_else(|| {
                    entries.push((key.to_owned(), Self::Null));
                    entries.len() - 1
                });
                &mut entries[at].1
            }
            other => {
                *other = Self::Map(Vec::new());
                other.slot(key)
            }
        }
    }

    /// Sets `key`, or removes it for a null.
    pub fn set(&mut self, key: &str, value: Yaml) {
        match (self, value) {
            (Self::Map(entries), Self::Null) => entries.retain(|entry| entry.0 != key),
            (_, Self::Null) => {}
            (map, value) => *map.slot(key) = value,
        }
    }

    /// The items. Anything but a list becomes an empty one.
    pub fn items_mut(&mut self) -> &mut Vec<Yaml> {
        match self {
            Self::List(items) => items,
            other => {
                *other = Self::List(Vec::new());
                other.items_mut()
            }
        }
    }

    /// As JSON for a digest: scalars are text as typed, and null is `false`.
    pub fn exact(&self) -> Value {
        match self {
            Self::Null => false.into(),
            Self::Text(text) | Self::Bare(text) => text.as_str().into(),
            Self::List(items) => items.iter().map(Self::exact).collect(),
            Self::Map(entries) => entries.iter().map(|(k, v)| (k.clone(), v.exact())).collect(),
        }
    }

    /// The value on one line.
    pub fn inline(&self, style: Style) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bare(text) => text.clone(),
            Self::Text(text) => written(text, style),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(|it| it.inline(style.inside())).collect();
                format!("[{}]", items.join(", "))
            }
            Self::Map(entries) => {
                let entry = |(key, value): &(String, _)| entry(Some(key), value, 0, style.inside());
                format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// What follows the `:` or the `-` of an entry that starts in column `indent`.
    pub fn after_indicator(&self, indent: usize, style: Style) -> String {
        let line = |text: String| format!("\n{:1$}{text}", "", indent + 2);
        let is_word = |item: &Yaml| item.text().is_some_and(|it| !it.contains([' ', '\n']));
        match self {
            _ if style != Style::Block => format!(" {}", self.inline(style)),
            Self::Text(text) if fits_literal(text) => {
                let lines = text
                    .lines()
                    .map(|it| if it.is_empty() { "\n".into() } else { line(it.into()) });
                format!(
                    " |{}{}",
                    if text.ends_with('\n') { "" } else { "-" },
                    lines.collect::<String>()
                )
            }
            Self::List(items) if !items.iter().all(is_word) => {
                items.iter().map(|item| line(dashed(item, indent + 2, style))).collect()
            }
            Self::Map(entries) if !entries.is_empty() => entries
                .iter()
                .map(|(key, value)| line(entry(Some(key), value, indent + 2, style)))
                .collect(),
            _ => format!(" {}", self.inline(style)),
        }
    }
}

impl Style {
    /// The style between brackets.
    pub fn inside(self) -> Self {
        if self == Self::Json { self } else { Self::Flow }
    }
}

/// An entry of a map, or without a key an item between brackets.
pub(super) fn entry(key: Option<&str>, value: &Yaml, indent: usize, style: Style) -> String {
    match key {
        Some(key) => format!("{}:{}", written(key, style), value.after_indicator(indent, style)),
        None => value.inline(style),
    }
}

/// An item of a block list.
pub(super) fn dashed(item: &Yaml, indent: usize, style: Style) -> String {
    format!("- {}", item.after_indicator(indent, style).trim_start())
}

fn is_typed(text: &str) -> bool {
    scalar::boolean(text).is_some() || scalar::number(text).is_some()
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether `text` has several lines and reads back the same from a `|` block.
fn fits_literal(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    text.contains('\n')
        && !body.is_empty()
        && body.trim() == body
        && !body.contains(|c| c != '\n' && needs_escape(c))
}

/// Text, in quotes unless it is sure to be read as itself without them.
fn written(text: &str, style: Style) -> String {
    let signs = if style == Style::Block { " ._-+/=*(),;'`" } else { " ._-+/=*()" };
    let is_plain = style != Style::Json
        && text.starts_with(|c: char| c.is_alphabetic() || "./".contains(c))
        && text.chars().all(|c| c.is_alphanumeric() || signs.contains(c))
        && !(text.ends_with(' ') || text.starts_with("..."))
        && !(is_typed(text) || text.eq_ignore_ascii_case("null"));
    if is_plain {
        return text.to_owned();
    }
    let escaped = |c| if needs_escape(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    Value::from(text).to_string().chars().map(escaped).collect()
}
