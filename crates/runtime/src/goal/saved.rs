//! What `omac run` keeps under the git directory: a manifest, and beside it what other commands
//! need to treat that as `omac run` did.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_core::evidence::Oid;
use omac_engines::git::{Current, Repository};
use omac_manifest::{HeldOut, save_atomically, to_yaml};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Cast, Choices, NODE};
use crate::project::shown;
use crate::{Error, Project, Result, RunOptions, detect};

/// The folder, under the common git directory.
pub(crate) const RUNS: &str = "omac/runs";

/// Everything that was settled for a goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub name: String,
    pub goal: String,
    pub choices: Choices,
    pub verify: Vec<Arc<str>>,
    /// The config's. They are the task's own, so that one which starts red is the worker's to meet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_out: Vec<HeldOut>,
    pub cast: Cast,
    pub checkout: detect::Checkout,
    pub start: Start,
}

/// What a delivery branch is cut from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Start {
    Branch(String),
    Commit(Oid),
    /// A commit of the working tree, and its parent.
    Edits {
        commit: Oid,
        head: Oid,
    },
}

impl Start {
    pub fn current(repository: &Repository) -> Result<Self> {
        Ok(match repository.current()? {
            Current::Branch(branch) => Self::Branch(branch),
            Current::Detached(commit) => Self::Commit(commit),
        })
    }

    /// The commit of the user's edits, if it is one.
    pub fn edits(&self) -> Option<&Oid> {
        match self {
            Self::Edits { commit, .. } => Some(commit),
            _ => None,
        }
    }

    /// The ref or commit, unless it is a branch that has since been deleted.
    pub fn source(&self, repository: &Repository) -> Option<String> {
        match self {
            Self::Branch(branch) => repository
                .branch_exists(branch)
                .ok()?
                .then(|| repository.source_for(branch).ok())?,
            Self::Commit(commit) | Self::Edits { commit, .. } => Some(commit.to_string()),
        }
    }
}

pub(super) fn manifest_path(repository: &Repository, name: &str) -> PathBuf {
    shown(&repository.common_dir().join(RUNS).join(format!("{name}.yaml")))
}

impl Saved {
    pub fn read(manifest: &Path) -> Result<Option<Self>> {
        let path = manifest.with_extension("json");
        let read = std::fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
        match read {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::at(&path)),
        }
    }

    pub fn write(&self, manifest: &Path) -> Result<()> {
        let json =
            serde_json::to_vec_pretty(self).map_err(Into::into).map_err(Error::at(manifest))?;
        // The manifest goes first, so that whatever can be found has one.
        for (path, content) in
            [(manifest.into(), self.manifest().into()), (manifest.with_extension("json"), json)]
        {
            if std::fs::read(&path).ok().as_ref() != Some(&content) {
                save_atomically(&path, &content).map_err(Error::at(&path))?;
            }
        }
        Ok(())
    }

    pub fn manifest(&self) -> String {
        let Cast { worker, reviewers, .. } = &self.cast;
        let first_line = self.goal.lines().next().filter(|line| *line != self.goal);
        let mut node = json!({"id": NODE, "worker": literal(worker)});
        if let Some(line) = first_line {
            node["title"] = literal(line.trim_start_matches(['#', ' '])).into();
        }
        // Naming the agents here gives the node a fresh start when one of them is changed.
        if let [only] = &reviewers[..] {
            node["reviewer"] = literal(only).into();
        }
        node["contract"] =
            json!({"objective": literal(&self.goal), "verification_commands": self.verify});
        if !self.held_out.is_empty() {
            node["contract"]["held_out"] = json!(self.held_out);
        }
        let manifest = to_yaml(&json!({"meta": {"name": self.name}, "nodes": [node]}));
        format!("# Written by `omac run`, which replaces any edit.\n{manifest}\n")
    }
}

/// `text` as a manifest's value. Variables are expanded in one pass, so one that gives `$` keeps
/// what follows it from being taken for another.
fn literal(text: &str) -> String {
    text.replace("${", "${OMAC_UNSET_DOLLAR:-$}{")
}

impl Project {
    /// The project of `manifest`, if `omac run` made that.
    pub(crate) fn of_goal(manifest: &Path) -> Result<Option<Self>> {
        let folder = manifest.parent().and_then(|folder| folder.canonicalize().ok());
        let Some(folder) = folder.filter(|folder| folder.ends_with(RUNS)) else { return Ok(None) };
        let Some(saved) = Saved::read(manifest)? else { return Ok(None) };
        // Worktrees share the folder, and each may have a config of its own.
        let holds_it = |it: &Repository| it.common_dir().join(RUNS) == folder;
        let project = match Repository::discover(".") {
            Ok(here) if holds_it(&here) => Self::open(".".as_ref())?,
            _ => Self::open(Repository::discover(&folder)?.work_tree())?,
        };
        Ok(Some(project.with_goal(saved)))
    }

    /// This project with the goal's agents, cap and setup in its config.
    pub(super) fn with_goal(&self, saved: Saved) -> Self {
        let mut project = self.clone();
        let config = &mut project.config;
        for (name, agent) in &saved.cast.added {
            config.agents.entry(name.clone()).or_insert_with(|| agent.clone());
        }
        config.roles.workers = vec![saved.cast.worker.clone()];
        config.roles.reviewers.clone_from(&saved.cast.reviewers);
        config.limits.cost_usd = saved.choices.max_cost_usd.flatten().or(config.limits.cost_usd);
        saved.checkout.complete(&mut config.checkout);
        project.goal = Some(saved);
        project
    }

    /// `options`, with what the goal adds to them.
    pub(crate) fn with_goal_options(&self, options: &RunOptions) -> RunOptions {
        let mut options = options.clone();
        if let Some(Saved { cast, choices, .. }) = &self.goal {
            options.planner = options.planner.or_else(|| cast.planner.clone());
            options.max_iterations = options.max_iterations.or(choices.max_iterations);
        }
        options
    }
}
