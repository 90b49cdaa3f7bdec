//! The project's files as they would be, until all of them are known to be right.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use omac_evidence::integrity::redact;

use super::{Action, Change};
use crate::{Error, Result, settings};

/// A refusal, which comes before anything is written.
pub(super) fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::Request(format!("{cause}. Nothing was changed"))
}

pub(super) struct Draft {
    root: PathBuf,
    /// By their real paths from the root.
    files: BTreeMap<String, Versions>,
}

struct Versions {
    old: Option<String>,
    new: Option<String>,
}

impl Draft {
    pub fn of(root: &Path) -> Result<Self> {
        Ok(Self { root: root.canonicalize().map_err(Error::at(root))?, files: BTreeMap::new() })
    }

    /// Where a file of the project really is, which must be in the project too.
    pub fn real(&self, file: &str) -> Result<String> {
        let mut real = self.root.clone();
        for part in file.split('/') {
            real.push(part);
            if real.is_symlink() {
                let link = real.strip_prefix(&self.root).unwrap_or(&real).display().to_string();
                let is_ours = |it: &Path| !it.iter().any(|part| part.eq_ignore_ascii_case(".git"));
                real = (real.canonicalize().ok())
                    .filter(|it| it.strip_prefix(&self.root).is_ok_and(is_ours))
                    .ok_or_else(|| {
                        refusal(format_args!(
                            "{link} is a symbolic link that does not lead to one of the project's \
                             files or folders, and omac writes nowhere else; replace the link"
                        ))
                    })?;
            }
        }
        let inside = real.strip_prefix(&self.root).ok().and_then(Path::to_str);
        inside
            .map(Into::into)
            .ok_or_else(|| refusal(format_args!("{file} leads to a name that is not UTF-8")))
    }

    /// A file's text as it stands in the draft, to read or to change. `None` is no file.
    pub fn text(&mut self, file: &str) -> Result<&mut Option<String>> {
        let real = self.real(file)?;
        let versions = match self.files.remove(&real) {
            Some(known) => known,
            None => {
                let old = self.read(&real)?;
                Versions { new: old.clone(), old }
            }
        };
        Ok(&mut self.files.entry(real).or_insert(versions).new)
    }

    fn read(&self, file: &str) -> Result<Option<String>> {
        match settings::read(&self.root.join(file)) {
            Ok(bytes) => String::from_utf8(bytes).map(Some).map_err(|_| {
                refusal(format_args!("{file} is not UTF-8 text; save it in that encoding"))
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Err(refusal(format_args!(
                "{file} cannot be made, since a file has the name of one of its folders; move that"
            ))),
            Err(error) => Err(refusal(format_args!("cannot read {file}: {error}"))),
        }
    }

    /// The empty folders that a new file would go into, each with a `/` at its end.
    pub fn empty_folders(&self) -> Vec<String> {
        let made = self.changed().filter(|(_, it)| it.old.is_none());
        let is_empty = |it: &&str| fs::read_dir(self.root.join(it)).is_ok_and(|it| it.count() == 0);
        made.flat_map(|(file, _)| folders(file)).filter(is_empty).map(Into::into).collect()
    }

    fn changed(&self) -> impl Iterator<Item = (&String, &Versions)> {
        self.files.iter().filter(|(_, it)| it.old != it.new)
    }

    pub fn changes(&self) -> Vec<Change> {
        let change = |(path, Versions { old, new }): (&String, &Versions)| {
            let action = match (old, new) {
                (None, _) => Action::Create,
                (_, None) => Action::Delete,
                _ => Action::Update,
            };
            let [old, new] = [old, new].map(|it| redact(it.as_deref().unwrap_or_default()));
            // The lines around a change are the user's, and may hold secrets.
            let diff = similar::TextDiff::from_lines(&old, &new);
            let diff = diff.unified_diff().context_radius(0).to_string();
            Change { path: path.clone(), action, diff }
        };
        self.changed().map(change).collect()
    }

    /// Writes every change, or else none. Folders that that empties go too, but for `lasting`.
    pub fn save(&self, lasting: impl Fn(&str) -> bool) -> Result<()> {
        let put = |file: &str, text: &Option<String>| {
            let path = self.root.join(file);
            let Some(text) = text else {
                let removed = fs::remove_file(path);
                for folder in folders(file).take_while(|folder| !lasting(folder)) {
                    // This fails for a folder that holds anything.
                    let _ = fs::remove_dir(self.root.join(folder));
                }
                return removed;
            };
            omac_manifest::save_atomically(&path, text.as_bytes())
        };
        for (done, (file, versions)) in self.changed().enumerate() {
            if let Err(error) = put(file, &versions.new) {
                for (file, versions) in self.changed().take(done + 1) {
                    let _ = put(file, &versions.old);
                }
                return Err(Error::at(file.as_ref())(error));
            }
        }
        Ok(())
    }
}

/// The folders above a file, nearest first.
fn folders(file: &str) -> impl Iterator<Item = &str> {
    file.rmatch_indices('/').map(|(slash, _)| &file[..=slash])
}
