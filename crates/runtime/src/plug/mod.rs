//! Installing omac's hooks, MCP server and skill in a project's own settings for a coding agent,
//! and taking them out again.

mod before;
mod draft;
mod entry;
mod json;
mod sealed;
mod targets;
mod toml;
mod work;

use std::env;
use std::path::Path;

use serde::Serialize;

use self::before::Before;
use self::draft::{Draft, refusal};
pub use self::targets::Target;
use self::work::Work;
use crate::project::CONFIG;
use crate::{Project, Result};

/// What to plug or unplug.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PlugRequest {
    /// The programs.
    pub targets: Vec<Target>,
    /// Whether to take omac out of them.
    pub remove: bool,
    /// Whether to write nothing.
    pub dry_run: bool,
}

/// What was done, or would be.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Plugged {
    /// The version of this format.
    pub version: u32,
    /// The programs.
    pub targets: Vec<Target>,
    /// Whether omac was taken out.
    pub remove: bool,
    /// Whether nothing was written.
    pub dry_run: bool,
    /// The files that change.
    pub changes: Vec<Change>,
    /// What was left as the user has it.
    pub kept: Vec<Kept>,
    /// What a person must still do.
    pub next: Vec<String>,
}

/// A change to one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The file, from the project's root. A workflow's is from the repository's top.
    pub path: String,
    /// What becomes of it.
    pub action: Action,
    /// The lines that change, as a unified diff.
    pub diff: String,
}

/// What becomes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is made.
    Create,
    /// It is edited.
    Update,
    /// It is deleted.
    Delete,
}

/// Something of the user's that has the name of something of omac's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Kept {
    /// The file.
    pub path: String,
    /// What it is, and why it stays.
    pub reason: String,
}

impl Project {
    /// Plugs omac into coding agents, or unplugs it. Either every file is written or none is.
    pub fn plug(&self, request: &PlugRequest) -> Result<Plugged> {
        let PlugRequest { mut targets, remove, dry_run } = request.clone();
        targets.sort();
        targets.dedup();
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        if home.as_deref() == Some(self.root()) {
            return Err(refusal(
                "this is your home folder, whose settings apply to every project; run it in a project",
            ));
        }
        let top = self.repository().map_or(self.root(), |repository| repository.work_tree());
        let folder = self.root().strip_prefix(top).unwrap_or(Path::new("")).to_string_lossy();
        // Workflows are read only at the repository's top.
        let (at_top, here): (Vec<_>, Vec<_>) =
            targets.iter().partition(|it| **it == Target::Github && !folder.is_empty());

        let (mut drafts, mut kept) = (Vec::new(), Vec::new());
        for (root, targets) in [(self.root(), here), (top, at_top)] {
            if targets.is_empty() {
                continue;
            }
            let mut draft = Draft::of(root)?;
            let before = Before::load(&mut draft)?;
            let mut work = Work { draft, before, kept, folder: folder.to_string() };
            for &target in &targets {
                if remove { work.remove(target) } else { work.add(target) }?;
            }
            let folders = work.draft.empty_folders().into_iter();
            work.before.empty.extend(folders.map(|folder| (folder, String::new())));
            let lasting = work.before.empty.clone();
            if remove {
                let files = work.files_of_others(&targets);
                work.before.keep_only(&files);
            }
            work.before.store(&mut work.draft)?;
            drafts.push((work.draft, lasting));
            kept = work.kept;
        }
        for (draft, lasting) in drafts.iter().filter(|_| !dry_run) {
            draft.save(|folder| lasting.contains_key(folder))?;
        }
        let changes = drafts.iter().flat_map(|(draft, _)| draft.changes()).collect();
        let next = if remove { Vec::new() } else { self.next(&targets) };
        Ok(Plugged { version: 1, targets, remove, dry_run, changes, kept, next })
    }

    fn next(&self, targets: &[Target]) -> Vec<String> {
        let mut next = Vec::new();
        if self.repository().is_err() {
            next.push("Run `git init` and commit: omac verifies only in a repository.".into());
        }
        match Self::open(self.root()) {
            Ok(project) if project.config.all_checks().is_empty() => next.push(format!(
                "Say what must pass, with `omac config set checks '[\"<command>\"]'`, and commit \
                 {CONFIG}. Until then omac looks for a test command by itself."
            )),
            Ok(_) => {}
            Err(_) => next.push(format!("Correct {CONFIG}; `omac doctor` says what is wrong.")),
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let is_found = env::split_paths(&path).any(|folder| folder.join("omac").is_file());
        if !is_found && targets != [Target::Github] {
            next.push("Put `omac` on your PATH: the settings call it by that name.".into());
        }
        next.extend(targets.iter().flat_map(|target| target.next()).map(|step| step.to_string()));
        next
    }
}
