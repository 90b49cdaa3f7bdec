//! Freeing disk space, without losing work unasked.

use std::path::PathBuf;

use omac_core::{Stage, State};
use omac_engines::local::clean::{Cleaner, Item, Kind};
use serde::Serialize;

use crate::folder::Folder;
use crate::verify::Desk;
use crate::{Error, Journal, Project, Result};

/// What to remove beyond idle checkouts and scratch folders.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CleanOptions {
    /// Only say what would be removed.
    pub dry_run: bool,
    /// Also the journal, logs and attempts of this manifest's delivery. What landed stays.
    pub forget: Option<PathBuf>,
    /// Even what holds work that has not landed.
    pub force: bool,
}

/// What a clean-up did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Cleaned {
    /// Nothing was really removed.
    pub dry_run: bool,
    /// What was removed.
    pub removed: Vec<Tidied>,
    /// What was left.
    pub kept: Vec<Tidied>,
}

/// Something that a clean-up looked at.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tidied {
    /// `checkout`, `scratch`, `logs`, `attempts` or `journal`.
    pub kind: &'static str,
    /// Its path, or the prefix of its refs.
    pub name: String,
    /// The space that it takes.
    pub bytes: u64,
    /// Why it was left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
}

impl Project {
    /// Removes idle checkouts and scratch folders, and whatever else `options` name.
    pub fn clean(&self, options: &CleanOptions) -> Result<Cleaned> {
        let folder = options.forget.as_deref().map(|it| Folder::of(self, it)).transpose()?;
        if let (Some(manifest), Some(false)) =
            (&options.forget, folder.as_ref().map(|it| it.path.exists()))
        {
            let manifest = manifest.display();
            return Err(Error::Request(format!("{manifest} has not been run with this engine")));
        }
        let _lock = folder.as_ref().map(Folder::lock).transpose()?;
        if let Some(folder) = folder.as_ref().filter(|_| !options.force) {
            refuse_unlanded(&Journal::replay(&folder.journal(), |_, _| {})?)?;
        }

        let mut cleaned = Cleaned { dry_run: options.dry_run, ..Cleaned::default() };
        if let Some(folder) = &folder {
            let forgotten = self.forget_remotely(folder, options.dry_run)?;
            let tidied = |name| Tidied { kind: "journal", name, bytes: 0, reason: None };
            cleaned.removed.extend(forgotten.map(tidied));
        }
        if folder.is_none() || self.repository().is_ok() {
            let cleaner = Cleaner::new(self.repository()?, self.checkouts.clone())?;
            for item in cleaner.list()? {
                let tidied = judge(&item, folder.as_ref(), options.force);
                if tidied.reason.is_some() {
                    cleaned.kept.push(tidied);
                    continue;
                }
                if !options.dry_run {
                    cleaner.remove(&item)?;
                }
                cleaned.removed.push(tidied);
            }
            for desk in Desk::idle(self.repository()?)? {
                let (name, bytes) = (desk.logs().display().to_string(), size(&desk.logs()));
                if !options.dry_run {
                    desk.clear()?;
                }
                cleaned.removed.push(Tidied { kind: "logs", name, bytes, reason: None });
            }
        }
        if let Some(Folder { path, .. }) = &folder {
            let bytes = size(path);
            if !options.dry_run {
                std::fs::remove_dir_all(path).map_err(Error::at(path))?;
            }
            let name = path.display().to_string();
            cleaned.removed.push(Tidied { kind: "journal", name, bytes, reason: None });
        }
        Ok(cleaned)
    }
}

fn judge(item: &Item, forgotten: Option<&Folder>, force: bool) -> Tidied {
    let (kind, name) = match item.kind() {
        Kind::Checkout(path) => ("checkout", path.display().to_string()),
        Kind::Scratch(path) => ("scratch", path.display().to_string()),
        Kind::Refs { key, .. } => ("attempts", format!("refs/omac/{key}")),
        _ => ("other", String::new()),
    };
    let reason = match item.kind() {
        _ if item.in_use => Some("a running omac is using it"),
        Kind::Refs { key, .. } if forgotten.is_some_and(|it| it.key == *key) => None,
        Kind::Refs { .. } => Some("a delivery's attempts go only with --forget"),
        _ if item.holds_work && !force => Some("it holds the work of a run that was cut off"),
        _ => None,
    };
    Tidied { kind, name, bytes: item.bytes, reason }
}

fn refuse_unlanded(state: &State) -> Result<()> {
    let unlanded = state.all_tasks().find(|(id, task)| {
        let landed = task.stage == Stage::Done && !state[task.branch].missing().contains(id);
        !landed && task.runs(omac_core::Role::Worker) > 0
    });
    match unlanded.filter(|_| !state.policy().simulated) {
        None => Ok(()),
        Some((_, task)) => Err(Error::Request(format!(
            "node {} has work that has not landed; finish the delivery, or add --force to lose it",
            task.key()
        ))),
    }
}

/// The bytes in the files under `path`. Links are not followed.
fn size(path: &std::path::Path) -> u64 {
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let of = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(it) if it.is_dir() => size(&entry.path()),
        other => other.map_or(0, |it| it.len()),
    };
    entries.map(of).sum()
}
