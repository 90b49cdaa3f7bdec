//! A project's deliveries, for a front end that is asked about them by name.

use std::path::{Path, PathBuf};

use omac_core::Millis;
use omac_manifest::{Diagnostics, Manifest, is_manifest};
use serde::Serialize;

use super::{Costs, Counts};
use crate::folder::Folder;
use crate::project::shown;
use crate::{Error, Project, Result};

/// A delivery, as it can be told without reading its journal.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Known {
    /// Its manifest, which a plan may have yet to write.
    pub path: PathBuf,
    /// That file's name, without the ending.
    pub name: String,
    /// `manifest`, `plan` while that is to be written, or `run` for a task of `omac run`.
    pub kind: &'static str,
    /// Whether an omac on this machine has it.
    pub running: bool,
    /// When its journal last changed, in milliseconds since 1970.
    pub changed_at: Option<Millis>,
}

/// A delivery, beside others.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Compared {
    /// Which it is.
    #[serde(flatten)]
    pub known: Known,
    /// How far it is.
    pub progress: Counts,
    /// What it has cost.
    pub costs: Costs,
}

impl Project {
    /// This project, as one that shows nothing of a file outside its working tree.
    pub fn confined(mut self) -> Self {
        self.is_confined = true;
        self
    }

    /// This project, or the one that `manifest` belongs to, with its config as that is now. An
    /// engine that was chosen in place of the config's stays.
    pub fn reopen(&self, manifest: Option<&Path>) -> Result<Self> {
        let mut project = manifest.map_or_else(|| Self::open(self.root()), Self::of_manifest)?;
        if !self.engine_flag().is_empty() {
            project.config.engine = self.config.engine;
        }
        project.is_confined = self.is_confined;
        Ok(project)
    }

    /// Whether `path` is there, and in the working tree once links are followed.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        let top = self.repository().map_or(self.root(), |it| it.work_tree());
        path.canonicalize().is_ok_and(|real| real.starts_with(top))
    }

    /// Refuses a manifest, or errors about one, that would show a file outside a confined project.
    pub(crate) fn confine(
        &self,
        path: &Path,
        read: Result<Manifest, Diagnostics>,
    ) -> Result<Manifest> {
        let is_outside = |file: &Path| file != path && file.exists() && !self.holds(file);
        let leaks = self.is_confined
            && match &read {
                Ok(manifest) => is_outside(&manifest.acceptance_file()),
                Err(found) => found.iter().any(|it| is_outside(it.file.as_ref())),
            };
        if leaks {
            let (path, next) = (path.display(), "move it into the project");
            return Err(Error::Request(format!(
                "the acceptance document of {path} is outside the project; {next}"
            )));
        }
        Ok(read?)
    }

    /// The manifests in `.omac`, the plans that are to write one, and the tasks of `omac run`.
    pub fn deliveries(&self) -> Vec<Known> {
        let files = |folder: PathBuf| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let mut paths = Vec::from_iter(entries.map(|it| shown(&it.path())));
            paths.sort();
            paths
        };
        let written = files(self.root().join(".omac")).into_iter();
        let written = written.filter(|it| self.holds(it) && is_manifest(it));
        let runs = self.repository().map(|it| files(it.common_dir().join(crate::goal::RUNS)));
        let runs = runs.into_iter().flatten().filter(|it| !it.is_symlink() && is_manifest(it));
        let plans = self.marked_plans().into_iter().map(|it| it.1);
        let plans = plans.filter(|it| it.symlink_metadata().is_err());
        let all = written.map(|it| (it, "manifest")).chain(plans.map(|it| (it, "plan")));
        all.chain(runs.map(|it| (it, "run"))).filter_map(|it| self.known(it.0, it.1)).collect()
    }

    fn known(&self, path: PathBuf, kind: &'static str) -> Option<Known> {
        let folder = Folder::of(self, &path).ok()?;
        let changed = folder.journal().metadata().and_then(|it| it.modified()).ok();
        let changed = changed.and_then(|it| it.duration_since(std::time::UNIX_EPOCH).ok());
        Some(Known {
            name: path.file_stem()?.to_str()?.into(),
            path,
            kind,
            running: folder.is_locked(),
            changed_at: changed.map(|it| it.as_millis() as Millis),
        })
    }

    /// The manifest that someone who is not trusted with other files means by `named`.
    pub fn delivery_at(&self, named: &str) -> Result<PathBuf> {
        let path = self.root().join(named);
        if self.holds(&path) && is_manifest(&path) {
            return Ok(shown(&path.canonicalize().map_err(Error::at(&path))?));
        }
        let mut known = self.deliveries().into_iter().map(|it| it.path);
        // The answer is the same whether or not a file outside is there.
        known.find(|it| *it == shown(&path)).ok_or_else(|| {
            Error::Request(format!(
                "{named:?} is not a manifest of this project; `omac dag list` names them"
            ))
        })
    }

    /// Every delivery that can be read, with its progress and costs.
    pub fn compare(&self) -> Vec<Compared> {
        let compared = |known: Known| {
            let live = self.follow(&known.path, std::time::Duration::MAX).ok()?;
            let progress = live.snapshot().ok()?.counts();
            Some(Compared { known, progress, costs: live.spans.costs() })
        };
        self.deliveries().into_iter().filter_map(compared).collect()
    }
}
