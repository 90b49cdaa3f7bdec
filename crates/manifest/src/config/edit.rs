//! Getting and setting single keys of a config file, with everything else left as it was written.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::check;
use crate::diagnostic::quote;
use crate::yaml::{Report, Tree, View, Yaml, rewrite};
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
        let whole = self.value_of(&self.text)?;
        let slot = names.iter().try_fold(&whole, |parent, name| {
            (parent.is_object() || parent.is_null()).then(|| &parent[name])
        });
        if slot.is_none() {
            return Err(refusal("what holds it is not a map", "set the parent as a whole"));
        }
        let edited = rewrite(&self.text, &self.path, |root| {
            *names.iter().fold(root, |parent, name| parent.slot(name)) = yaml_or_text(value);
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

fn yaml_or_text(value: &str) -> Yaml {
    let as_text = || Yaml::Text(value.to_owned());
    let Ok(tree) = Tree::parse(value, Path::new("")) else { return as_text() };
    match tree.view(tree.root) {
        // YAML would drop a part, such as what follows ` #`.
        View::Scalar { text, plain: true } if text != value.trim() => as_text(),
        View::Null if value.trim_start().starts_with('#') => as_text(),
        _ => Yaml::of(&tree, tree.root),
    }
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
