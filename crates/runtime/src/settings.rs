//! Coding agents' settings files, in JSON or TOML, as a tree that knows where each part is written.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value;
use toml_edit::{Item, TableLike};

/// The size of the largest file that is read.
const MOST_BYTES: u64 = 8 << 20;

pub(crate) const BOM: &str = "\u{feff}";

/// The bytes of a regular file of a sane size.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    match File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=MOST_BYTES => Ok(bytes),
        _ => Err(io::Error::other(format!("it is larger than {} MiB", MOST_BYTES >> 20))),
    }
}

/// Why a file does not parse. It quotes nothing of the file.
#[derive(Debug, thiserror::Error)]
#[error("is not valid {format}: {problem}")]
pub(crate) struct Malformed {
    format: &'static str,
    problem: String,
    /// The offset of the fault.
    pub at: usize,
}

/// A value, and its place in the text.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// Its key, in an object.
    pub key: String,
    /// Where it starts, with that key.
    pub start: usize,
    /// Where the value is. Of a TOML table, that is its header.
    pub span: Range<usize>,
    /// The value, less the children of an object or an array.
    pub own: Value,
    pub children: Vec<Node>,
}

impl Node {
    /// Parses a file, as TOML if its name says so. JSON may have comments and trailing commas, and
    /// gives `None` if it has no value.
    pub fn parse(name: &str, text: &str) -> Result<Option<Self>, Malformed> {
        if name.to_ascii_lowercase().ends_with(".toml") {
            let document = toml_edit::Document::parse(text).map_err(|error| Malformed {
                format: "TOML",
                problem: error.message().trim().replace('\n', "; "),
                at: error.span().unwrap_or_default().start,
            })?;
            return Ok(Some(Self::of_table(document.as_table(), 0..0)));
        }
        let options = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options) {
            Ok(parsed) => Ok(parsed.value.map(Self::of_json)),
            Err(error) => Err(Malformed {
                format: "JSON",
                problem: error.kind().to_string().to_lowercase(),
                at: error.range().start,
            }),
        }
    }

    fn new(span: Range<usize>, own: Value, children: Vec<Self>) -> Self {
        Self { key: String::new(), start: span.start, span, own, children }
    }

    fn of_json(value: ast::Value<'_>) -> Self {
        let span = value.start()..value.end();
        match value {
            ast::Value::Object(object) => {
                let member = |it: ast::ObjectProp<'_>| Self {
                    start: it.name.start(),
                    key: it.name.into_string(),
                    ..Self::of_json(it.value)
                };
                let members = object.properties.into_iter().map(member);
                Self::new(span, Value::Object(Default::default()), members.collect())
            }
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(Self::of_json);
                Self::new(span, Value::Array(Vec::new()), items.collect())
            }
            ast::Value::NumberLit(number) => {
                Self::new(span, serde_json::from_str(number.value).unwrap_or_default(), Vec::new())
            }
            scalar => Self::new(span, scalar.into(), Vec::new()),
        }
    }

    fn of_table(table: &dyn TableLike, span: Range<usize>) -> Self {
        let member = |(key, item): (&str, &Item)| {
            let start = table.key(key).and_then(toml_edit::Key::span).unwrap_or_default().start;
            let span = item.span().unwrap_or(start..start);
            let of_table = |it: &toml_edit::Table| Self::of_table(it, it.span().unwrap_or(0..0));
            let node = match item {
                Item::Value(value) => Self::of_toml(value),
                Item::Table(table) => Self::of_table(table, span),
                Item::ArrayOfTables(all) => {
                    Self::new(span, Value::Array(Vec::new()), all.iter().map(of_table).collect())
                }
                Item::None => Self::default(),
            };
            Self { key: key.into(), start, ..node }
        };
        Self::new(span, Value::Object(Default::default()), table.iter().map(member).collect())
    }

    fn of_toml(value: &toml_edit::Value) -> Self {
        let span = value.span().unwrap_or_default();
        if let Some(table) = value.as_inline_table() {
            return Self::of_table(table, span);
        }
        if let Some(items) = value.as_array() {
            let items = items.iter().map(Self::of_toml);
            return Self::new(span, Value::Array(Vec::new()), items.collect());
        }
        let own = value.as_str().map(Value::from).or(value.as_bool().map(Value::from));
        let own = own.or(value.as_integer().map(Value::from)).or(value.as_float().map(Value::from));
        Self::new(span, own.unwrap_or_default(), Vec::new())
    }

    /// The place among the children of the member `key`. Of several, programs take the last.
    pub fn position(&self, key: &str) -> Option<usize> {
        self.children.iter().rposition(|child| child.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.position(key).map(|index| &self.children[index])
    }

    /// The string under `key`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.own.as_str()
    }

    /// The whole value.
    pub fn value(&self) -> Value {
        let children = self.children.iter();
        match &self.own {
            Value::Object(_) => children.map(|it| (it.key.clone(), it.value())).collect(),
            Value::Array(_) => children.map(Self::value).collect(),
            scalar => scalar.clone(),
        }
    }
}
