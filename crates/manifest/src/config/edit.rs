//! Getting and setting single keys of a config file, with everything else left as it was written.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::Value;
use yaml_edit::YamlFile;
use yaml_edit::path::YamlPath;

use super::check;
use crate::diagnostic::quote;
use crate::yaml::{Id, Report, Tree, View};
use crate::{Diagnostic, Diagnostics, file, save_atomically};

/// The text of a config file. Keys are dotted (`retry.ci`); a dot inside a name is written `\.`.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    /// Reads the file, valid or not. A missing file is an empty one.
    pub fn open(path: &Path) -> Result<Self, Diagnostics> {
        let text = file::read_if_present(path)?.unwrap_or_default();
        Ok(Self { path: path.to_owned(), text })
    }

    /// A file that is to hold `text`, whatever it holds now.
    pub fn new(path: &Path, text: String) -> Self {
        Self { path: path.to_owned(), text }
    }

    /// The text, with the changes so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What is written at `key`, or the whole file for `None`. Absent and null give `None`.
    pub fn get(&self, key: Option<&str>) -> Result<Option<Value>, Diagnostics> {
        let whole = self.value_of(&self.text)?;
        let names = key.map(split).unwrap_or_default();
        let found = names.iter().try_fold(&whole, |value, name| value.get(name));
        Ok(found.filter(|value| !value.is_null()).cloned())
    }

    /// Sets `key` to `value`, read as YAML or else as text, and makes missing parents.
    ///
    /// An unknown key or an invalid value is refused. Errors that the file has elsewhere are not
    /// in the way, so that it can be repaired one key at a time.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Diagnostics> {
        let refusal = |why: &str, help: &str| -> Diagnostics {
            let message = format!("cannot set {}: {why}", quote(key));
            Diagnostic::error(&self.path, message).with_help(help).into()
        };
        let names = split(key);
        if names.iter().any(|name| name.is_empty()) {
            return Err(refusal("a part of the key is empty", "write it like `retry.ci`"));
        }
        let value = one_line(value);
        let mut wanted = self.value_of(&self.text)?;
        let slot = names.iter().try_fold(&mut wanted, |parent, name| {
            (parent.is_object() || parent.is_null()).then(|| &mut parent[name])
        });
        let Some(slot) = slot else {
            return Err(refusal("what holds it is not a map", "set the parent as a whole"));
        };
        *slot = self.value_of(&value)?;
        let edited = edit(&self.text, &names, &value)
            .filter(|edited| self.value_of(edited).is_ok_and(|got| got == wanted))
            .ok_or_else(|| {
                refusal("that would change other values too", "edit the file by hand")
            })?;

        let before = self.check(&self.text)?;
        let mut after = self.check(&edited)?;
        let name = names.join(".");
        after.0.retain(|found| {
            is_about(found, &name) || !before.iter().any(|old| old.message == found.message)
        });
        after.into_notices()?;
        self.text = edited;
        Ok(())
    }

    /// Writes the file; see [`save_atomically`].
    pub fn save(&self) -> std::io::Result<()> {
        save_atomically(&self.path, self.text.as_bytes())
    }

    fn value_of(&self, text: &str) -> Result<Value, Diagnostics> {
        let tree = Tree::parse(text, &self.path)?;
        let mut report = Report::new(&tree, &self.path);
        let value = report.read(&[], None);
        report.finish().into_notices().map(|_| value)
    }

    fn check(&self, text: &str) -> Result<Diagnostics, Diagnostics> {
        let tree = Tree::parse(text, &self.path)?;
        let mut report = Report::new(&tree, &self.path);
        check::read(&mut report);
        Ok(report.finish())
    }
}

/// Whether a message starts with the key, with something inside it or with one of its parents.
fn is_about(found: &Diagnostic, key: &str) -> bool {
    let holds = |outer: &str, inner: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let subject = found.message.split('`').nth(1);
    subject.is_some_and(|subject| holds(subject, key) || holds(key, subject))
}

fn split(key: &str) -> Vec<String> {
    key.replace("\\.", "\0").split('.').map(|name| name.replace('\0', ".")).collect()
}

/// `value` as YAML that fits on one line and inside brackets.
fn one_line(value: &str) -> String {
    let as_text = || Value::from(value).to_string();
    let Ok(tree) = Tree::parse(value, Path::new("")) else { return as_text() };
    match tree.view(tree.root) {
        // YAML would drop a part, such as what follows ` #`.
        View::Scalar { text, plain: true } if text != value.trim() => as_text(),
        View::Null if value.trim_start().starts_with('#') => as_text(),
        _ => flow(&tree, tree.root),
    }
}

fn flow(tree: &Tree<'_>, id: Id) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || " ._-+/=".contains(c);
    match tree.view(id) {
        View::Null => "null".to_owned(),
        View::Scalar { text, plain: true } if text.chars().all(is_safe) => text.to_owned(),
        View::Scalar { text, .. } => Value::from(text).to_string(),
        View::List(items) => {
            let items: Vec<_> = items.iter().map(|&item| flow(tree, item)).collect();
            format!("[{}]", items.join(", "))
        }
        View::Map(entries) => {
            let entry =
                |&[key, value]: &[Id; 2]| format!("{}: {}", flow(tree, key), flow(tree, value));
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}

fn edit(text: &str, names: &[String], value: &str) -> Option<String> {
    let body = text.trim_start_matches('\u{feff}');
    let mark = &text[..text.len() - body.len()];
    let is_crlf =
        body.contains("\r\n") && body.matches("\r\n").count() == body.matches('\n').count();
    let mut body = if is_crlf { body.replace("\r\n", "\n") } else { body.to_owned() };
    if !body.is_empty() && !body.ends_with('\n') {
        body.push('\n');
    }
    let holder = YamlFile::from_str(&format!("value: {value}\n")).ok()?;
    let value = holder.document()?.get("value")?;
    let file = YamlFile::from_str(&body).ok()?;
    let path: Vec<_> = names.iter().map(|name| name.replace('.', "\\.")).collect();
    file.ensure_document().try_set_path(&path.join("."), value).ok()?;
    let edited = file.to_string();
    Some(format!("{mark}{}", if is_crlf { edited.replace('\n', "\r\n") } else { edited }))
}

/// A value as `config get` prints it: text as it is, anything else as YAML. No newline ends it.
pub fn to_yaml(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // JSON is YAML too.
        _ => serde_saphyr::to_string(value)
            .map_or_else(|_| value.to_string(), |yaml| yaml.trim_end_matches('\n').to_owned()),
    }
}
