//! What a command may do with each path.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// From the most to the least permissive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Access {
    Write,
    Read,
    Hidden,
}

/// Rules on paths without symbolic links. The rule nearest to a path holds, the stricter of two
/// on the same path wins, and a path with no rule above it is read-only.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Portable", into = "Portable")]
pub(super) struct Policy(BTreeMap<PathBuf, Access>);

/// JSON cannot hold a path that is not UTF-8, but can hold the same `OsString`.
type Portable = Vec<(OsString, Access)>;

impl From<Portable> for Policy {
    fn from(rules: Portable) -> Self {
        Self(rules.into_iter().map(|(path, access)| (path.into(), access)).collect())
    }
}

impl From<Policy> for Portable {
    fn from(policy: Policy) -> Self {
        policy.0.into_iter().map(|(path, access)| (path.into(), access)).collect()
    }
}

impl Policy {
    /// Adds a rule. A writable path must exist, and cannot lie in a hidden one.
    pub fn add(&mut self, path: &Path, access: Access) {
        let real = resolve(path);
        if access == Access::Write && (!real.exists() || self.access(&real) == Access::Hidden) {
            return;
        }
        // Replacing a link to a guarded file would be as good as changing the file.
        let link = path.parent().zip(path.file_name()).map(|(dir, name)| resolve(dir).join(name));
        let link = link.filter(|link| access != Access::Write && *link != real);
        let rules = link.map(|link| (link, Access::Read)).into_iter().chain([(real, access)]);
        for (path, access) in rules {
            let rule = self.0.entry(path).or_insert(access);
            *rule = access.max(*rule);
        }
    }

    /// Parents come before their children.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(path, access)| (path.as_path(), *access))
    }

    pub fn paths(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        self.rules().filter(move |(_, access)| *access == wanted).map(|(path, _)| path)
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.0.get(above).copied()).unwrap_or(Access::Read)
    }

    /// Whether a rule at or under `path` allows less than `access`.
    pub fn restricts(&self, path: &Path, access: Access) -> bool {
        self.rules().any(|(rule, allowed)| allowed > access && rule.starts_with(path))
    }

    /// Writable folders above a guarded path. Renaming one would take that path along.
    pub fn folders_to_pin(&self) -> impl Iterator<Item = &Path> {
        let guarded = self.rules().filter(|(_, access)| *access != Access::Write);
        let above = guarded.flat_map(|(path, _)| path.ancestors().skip(1));
        above.filter(|folder| self.access(folder) == Access::Write)
    }

    /// The same policy in a form that mounts can express. A mount needs something to cover, so a
    /// guarded path that is missing or a link is guarded by fixing the entries of its folder.
    pub fn mountable(&self) -> Self {
        let mut rules = self.0.clone();
        let mountable = |path: &Path| path.exists() && !path.is_symlink();
        for folder in self.folders_to_pin().filter(|folder| mountable(folder)) {
            rules.entry(folder.to_owned()).or_insert(Access::Write);
        }
        for (path, access) in self.rules().filter(|(path, _)| !mountable(path)) {
            rules.remove(path);
            let folder = path.ancestors().find(|above| mountable(above)).unwrap_or(path);
            if access != Access::Write && self.access(folder) == Access::Write {
                rules.insert(folder.to_owned(), Access::Read);
                for entry in entries(folder) {
                    rules.entry(entry).or_insert(Access::Write);
                }
            }
        }
        Self(rules)
    }
}

/// `path` without symbolic links, as far as it exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    fs::canonicalize(&path).unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((folder, name)) => resolve(folder).join(name),
        None => path,
    })
}

/// What a folder holds, less symbolic links, whose targets have rules of their own.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink())).map(|it| it.path())
}
