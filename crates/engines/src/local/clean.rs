//! Listing and removing what the local engine keeps for a repository.

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::claim::Claim;
use super::home::Home;
use super::pool::Pool;
use super::{LocalError, Result, names};
use crate::git::{Lock, Repository, files};

/// Lists and removes one repository's checkouts, scratch folders and refs. It blocks.
#[derive(Debug)]
pub struct Cleaner {
    repository: Repository,
    home: Home,
}

/// What an [`Item`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A pooled checkout, in this folder. Another is made when one is needed.
    Checkout(PathBuf),
    /// The folder with a delivery's task files, answers and temp files.
    Scratch(PathBuf),
    /// The refs that keep a delivery's attempts.
    Refs {
        /// The delivery.
        key: String,
        /// Their full names.
        names: Vec<String>,
    },
}

/// Something that could be removed. Only [`Cleaner::list`] makes these.
#[derive(Clone, Debug)]
pub struct Item {
    kind: Kind,
    /// The lock that its users hold.
    guard: PathBuf,
    /// The disk space that it takes. Refs count as nothing: `git gc` frees what only they kept.
    pub bytes: u64,
    /// A running omac is using it, so it cannot be removed.
    pub in_use: bool,
    /// Removing it can lose work: a cut-off run's files or answer, which the delivery's next run
    /// would save, or attempts, of which only the journal knows whether they landed.
    pub holds_work: bool,
}

impl Item {
    /// What it is.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checkout(folder) | Self::Scratch(folder) => folder.display().fmt(f),
            Self::Refs { key, .. } => write!(f, "{}{key}/", names::REFS),
        }
    }
}

impl Cleaner {
    /// `checkouts` is as in [`LocalOptions`](super::LocalOptions).
    pub fn new(repository: &Repository, checkouts: Option<PathBuf>) -> Result<Self> {
        Ok(Self { repository: repository.clone(), home: Home::find(repository, checkouts)? })
    }

    /// Everything that could be removed. No link is followed.
    pub fn list(&self) -> Result<Vec<Item>> {
        let mut found = Vec::new();
        for pool in Pool::ALL {
            for number in pool.numbers(&self.home)? {
                let folder = pool.folder(&self.home, number);
                found.push((Kind::Checkout(folder), pool.lock(&self.home, number)));
            }
        }
        for folder in files::list(&self.home.scratch())? {
            let instance = folder.file_name().unwrap_or_default().to_string_lossy();
            let guard = self.home.scratch_lock(&instance);
            found.push((Kind::Scratch(folder), guard));
        }
        let mut deliveries = BTreeMap::<String, Vec<String>>::new();
        for name in self.repository.refs_under(names::REFS)? {
            if let Some(key) = names::key_of(&name) {
                deliveries.entry(key.to_owned()).or_default().push(name);
            }
        }
        for (key, names) in deliveries {
            let guard = self.home.refs_lock(&key);
            found.push((Kind::Refs { key, names }, guard));
        }

        let mut items = Vec::new();
        for (kind, guard) in found {
            let bytes = match &kind {
                Kind::Refs { .. } => 0,
                Kind::Checkout(folder) | Kind::Scratch(folder) if self.is_ours(folder)? => {
                    size(folder)
                }
                _ => continue,
            };
            let in_use = self.take(&guard)?.is_none();
            items.push(Item { holds_work: holds_work(&kind)?, kind, guard, bytes, in_use });
        }
        Ok(items)
    }

    /// Removes an item. It is an error if the item is in use, or holds work although it was listed
    /// without any.
    pub fn remove(&self, item: &Item) -> Result<()> {
        let refusal = || LocalError::InUse(item.kind.to_string());
        let _held = self.take(&item.guard)?.ok_or_else(refusal)?;
        if holds_work(&item.kind)? && !item.holds_work {
            return Err(refusal());
        }
        match &item.kind {
            Kind::Refs { names, .. } => self.repository.delete_refs(names)?,
            Kind::Checkout(folder) | Kind::Scratch(folder) if self.is_ours(folder)? => {
                // A claim that outlived its files would save them as deleted.
                files::remove(&super::claim::file(folder))?;
                files::remove(folder)?;
            }
            _ => return Err(refusal()),
        }
        Ok(())
    }

    /// Whether `folder` is a real folder that is reached from the home through real folders.
    fn is_ours(&self, folder: &Path) -> Result<bool> {
        let Ok(inner) = folder.strip_prefix(self.home.path()) else { return Ok(false) };
        Ok(files::has_no_link_above(self.home.path(), &inner.join("any"))?)
    }

    fn take(&self, guard: &Path) -> Result<Option<Lock>> {
        self.home.create()?;
        Ok(Lock::try_take(guard)?)
    }
}

fn holds_work(kind: &Kind) -> Result<bool> {
    Ok(match kind {
        Kind::Checkout(folder) => Claim::of(folder)?.is_some_and(|claim| claim.work.is_some()),
        Kind::Scratch(folder) => !files::list(folder)?.is_empty(),
        Kind::Refs { .. } => true,
    })
}

/// What `folder` takes on disk, as far as it can be read.
fn size(folder: &Path) -> u64 {
    let mut bytes = 0;
    let _ = files::walk(folder, |path, metadata| {
        bytes += metadata.blocks() * 512;
        Ok(metadata.is_dir() && std::fs::read_dir(path).is_ok())
    });
    bytes
}
