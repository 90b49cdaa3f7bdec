//! A deserializer that reports every problem and carries on with a stand-in value.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::value::Error;
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess,
    Visitor,
};

use super::report::sentence;
use super::{Id, Report, Step, View, at, keys, scalar};
use crate::diagnostic::{did_you_mean, quote};

/// Looks up the value of `${NAME}`.
pub(crate) type Variables = dyn Fn(&str) -> Option<String> + Send + Sync;

impl<'t> Report<'t> {
    /// Reads what is at `path`. Every struct in `T` must have `#[serde(default)]`.
    pub fn read<T: DeserializeOwned + Default>(
        &mut self,
        path: &[Step<'t>],
        variables: Option<&Variables>,
    ) -> T {
        let Some(id) = self.tree.find(path) else { return T::default() };
        let noticed = HashSet::new();
        let mut reader = Reader { report: self, variables, path: path.to_vec(), id, noticed };
        T::deserialize(&mut reader).unwrap_or_else(|error| {
            self.error(path, format!("cannot be read: {error}"));
            T::default()
        })
    }
}

struct Reader<'r, 't> {
    report: &'r mut Report<'t>,
    variables: Option<&'r Variables>,
    path: Vec<Step<'t>>,
    /// The item at `path`.
    id: Id,
    /// Foreign keys that have had their notice.
    noticed: HashSet<&'t str>,
}

impl<'t> Reader<'_, 't> {
    fn view(&self) -> View<'t> {
        self.report.tree.view(self.id)
    }

    fn is_under(&self, names: &[&str]) -> bool {
        self.path.iter().any(|step| matches!(step, Step::Key(key) if names.contains(key)))
    }

    fn expand(&self, text: &'t str) -> Cow<'t, str> {
        match self.variables {
            Some(lookup) if text.contains('$') && !self.is_under(keys::COMMANDS) => {
                scalar::expand(text, lookup)
            }
            _ => text.into(),
        }
    }

    fn descend<'de, S: DeserializeSeed<'de>>(
        &mut self,
        step: Step<'t>,
        id: Id,
        seed: S,
    ) -> Result<S::Value, Error> {
        self.path.push(step);
        self.id = id;
        let value = seed.deserialize(&mut *self);
        self.path.pop();
        value
    }

    /// Reports that the item is not what is `wanted`, once however many aliases lead to it.
    fn mismatch(&mut self, wanted: &str, help: Option<&str>) {
        let found = match self.view() {
            View::Null => "empty".to_owned(),
            View::Scalar { text, .. } => quote(&self.expand(text)),
            View::List(_) => "a list".to_owned(),
            View::Map(_) => "a map".to_owned(),
        };
        let finding = self.report.error(&self.path, format!("must be {wanted}, but is {found}"));
        if let Some(help) = help {
            finding.help(help);
        }
        self.report.unread.insert(self.id);
    }

    /// What `parse` makes of a scalar, quoted or not; else the default, after a report.
    fn parsed<T: Default>(
        &mut self,
        wanted: impl Fn() -> String,
        parse: impl Fn(&str) -> Option<T>,
    ) -> T {
        let value = match self.view() {
            View::Scalar { text, .. } => parse(self.expand(text).trim()),
            _ => None,
        };
        value.unwrap_or_else(|| {
            self.mismatch(&wanted(), None);
            T::default()
        })
    }

    fn whole_number(&mut self, most: u64) -> u64 {
        let is_exact = |real: &f64| real.fract() == 0.0 && (0.0..9e15).contains(real);
        self.parsed(
            || "a whole number, 0 or more".into(),
            |text| {
                let number = scalar::number(text)?;
                let from_real = || number.as_f64().filter(is_exact).map(|real| real as u64);
                number.as_u64().or_else(from_real).filter(|&whole| whole <= most)
            },
        )
    }

    fn text(&mut self) -> Cow<'t, str> {
        let tree = self.report.tree;
        let help = match self.view() {
            View::Null => return "".into(),
            View::Scalar { text, .. } => return self.expand(text),
            View::Map(&[[key, value]])
                if self.is_under(keys::PROSE)
                    && matches!(tree.view(value), View::Scalar { .. } | View::Null) =>
            {
                let (key, value) = (self.expand(tree.text(key)), self.expand(tree.text(value)));
                return format!("{key}: {value}").trim_end().to_owned().into();
            }
            View::Map(_) => "YAML reads `a: b` and `{...}` as maps; put all of the text in quotes",
            View::List(_) => "YAML reads `- a` and `[...]` as lists; put all of the text in quotes",
        };
        self.mismatch("text", Some(help));
        "".into()
    }

    fn entries(&mut self) -> &'t [[Id; 2]] {
        match self.view() {
            View::Map(entries) => return entries,
            View::Null => {}
            _ => self.mismatch("a map of `key: value` lines", None),
        }
        &[]
    }

    /// Whether the struct `owner` is to get this entry. A null leaves the field at its default.
    fn takes(&mut self, owner: &str, fields: &[&'static str], [key, value]: [Id; 2]) -> bool {
        let name = self.report.tree.text(key);
        let is_null = matches!(self.report.tree.view(value), View::Null);
        if fields.contains(&name) {
            if is_null && name == keys::NEVER_NULL.0 {
                self.report
                    .error(at![self.path; name], "must not be null")
                    .help(keys::NEVER_NULL.1);
            }
            return !is_null;
        }
        self.path.push(Step::Key(name));
        let foreign = keys::FOREIGN.iter().find(|it| it.owner == owner && it.keys.contains(&name));
        if let Some(foreign) = foreign {
            if let Some(reason) = foreign.reason.filter(|_| !is_null && self.noticed.insert(name)) {
                self.report.notice(&self.path, "has no effect").help(reason);
            }
        } else if !name.starts_with("x-") && self.report.unread.insert(key) {
            let help = did_you_mean(name, fields.iter().copied()).unwrap_or_else(|| {
                format!("the keys here are {}; start your own with `x-`", fields.join(", "))
            });
            let message = sentence(&self.path, "is an unknown key");
            self.report.add(key, &self.path, message).help(help);
        }
        self.path.pop();
        false
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.view() {
            View::Null => visitor.visit_unit(),
            View::List(_) => self.deserialize_seq(visitor),
            View::Map(_) => self.deserialize_map(visitor),
            View::Scalar { text, plain } => {
                let text = self.expand(text);
                if let Some(value) = scalar::boolean(&text).filter(|_| plain) {
                    visitor.visit_bool(value)
                } else if let Some(number) = scalar::number(&text).filter(|_| plain) {
                    number.deserialize_any(visitor).map_err(serde::de::Error::custom)
                } else {
                    visitor.visit_str(&text)
                }
            }
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.parsed(|| "true or false".into(), scalar::boolean))
    }

    fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_i32(self.parsed(|| "a whole number".into(), |text| text.parse().ok()))
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(self.whole_number(u32::MAX.into()))
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(self.whole_number(u64::MAX))
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.parsed(|| "a number".into(), |text| scalar::number(text)?.as_f64()))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(&self.text())
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.view() {
            View::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match self.view() {
            View::List(items) => items,
            View::Scalar { .. } => &[self.id][..],
            View::Null => &[],
            View::Map(_) => {
                self.mismatch("a list", Some("start each item with `- `"));
                &[]
            }
        };
        visitor.visit_seq(Items { reader: self, items: items.iter().enumerate() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entries = self.entries().iter();
        visitor.visit_map(Entries { reader: self, entries, of_struct: None, current: [0; 2] })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (entries, of_struct) = (self.entries().iter(), Some((name, fields)));
        visitor.visit_map(Entries { reader: self, entries, of_struct, current: [0; 2] })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let index = self.parsed(
            || format!("one of {}", variants.join(", ")),
            |text| variants.iter().position(|variant| variant.eq_ignore_ascii_case(text)),
        );
        visitor.visit_enum(variants[index].into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i64 u8 u16 f32 char bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier ignored_any
    }
}

struct Items<'a, 'r, 't> {
    reader: &'a mut Reader<'r, 't>,
    items: std::iter::Enumerate<std::slice::Iter<'a, Id>>,
}

impl<'de> SeqAccess<'de> for Items<'_, '_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let next = self.items.next();
        next.map(|(index, &id)| self.reader.descend(Step::Index(index), id, seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len())
    }
}

struct Entries<'a, 'r, 't> {
    reader: &'a mut Reader<'r, 't>,
    entries: std::slice::Iter<'t, [Id; 2]>,
    /// The name and the fields, when the map is read into a struct.
    of_struct: Option<(&'static str, &'static [&'static str])>,
    current: [Id; 2],
}

impl<'de> MapAccess<'de> for Entries<'_, '_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(&entry) = self.entries.find(|&&entry| {
            self.of_struct.is_none_or(|(name, fields)| self.reader.takes(name, fields, entry))
        }) else {
            return Ok(None);
        };
        self.current = entry;
        seed.deserialize(self.reader.report.tree.text(entry[0]).into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let [key, value] = self.current;
        self.reader.descend(Step::Key(self.reader.report.tree.text(key)), value, seed)
    }
}
