//! How a goal ended: what changed, what was checked, what it cost and how to take it.

use std::path::Path;
use std::sync::Arc;

use omac_core::evidence::{CheckResult, Inspection, Oid, Review};
use omac_core::{Role, Task};
use omac_engines::git::{FileChange, Repository};
use omac_manifest::EngineKind;
use serde::Serialize;

use super::earlier::landing;
use super::saved::Start;
use super::{NODE, Saved, name};
use crate::view::RunView;
use crate::{Conclusion, Project, Result, Run};

/// A run of a goal that has ended.
#[derive(Debug)]
pub struct GoalRun {
    /// How it ended.
    pub run: Run,
    saved: Saved,
    already: bool,
    changes: Vec<FileChange>,
    merge: Option<Merge>,
}

/// How the user takes a finished branch.
#[derive(Debug)]
enum Merge {
    Done,
    By(String),
}

/// What `omac run` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct GoalView<'a> {
    /// What `dag run` would print.
    #[serde(flatten)]
    pub run: RunView<'a>,
    /// The delivery's name.
    pub name: &'a str,
    /// The branch that it lands on.
    pub branch: String,
    /// The manifest that `omac dag` and `omac node` take.
    pub manifest: &'a Path,
    /// Whether an earlier run had finished it.
    pub already_finished: bool,
    /// How many iterations it has used since they were last fresh. A run that was cut off is none.
    pub iterations: u32,
    /// The commit that landed, or else the one that holds the work so far.
    pub commit: Option<&'a Oid>,
    /// What that changed.
    pub changes: &'a [FileChange],
    /// What omac saw when it last ran the checks on the change.
    pub checks: &'a [CheckResult],
    /// What the integrity gates saw in it.
    pub inspection: Option<&'a Inspection>,
    /// Who reviews it.
    pub reviewer: Option<Arc<str>>,
    /// The latest review.
    pub review: Option<&'a Review>,
    /// Whether the current branch has the change.
    pub merged: bool,
    /// Whether the branch starts with a commit of the user's own edits.
    pub includes_dirty: bool,
    /// The shell command that merges it, once it is verified.
    pub merge_command: Option<&'a str>,
    /// The command that shows every attempt.
    pub show_command: String,
}

fn task(run: &Run) -> Option<&Task> {
    let state = &run.snapshot.state;
    state.find(NODE).map(|task| &state[task])
}

/// The commit before the work, and the one with it.
fn change(run: &Run) -> Option<(&Oid, &Oid)> {
    let state = &run.snapshot.state;
    let task = task(run)?;
    match (state[task.branch].standing(0).next(), landing(state)) {
        (Some((_, first)), Some(last)) => Some((&first.onto, &last.commit)),
        _ => task
            .candidate
            .as_ref()
            .filter(|it| !it.paths.is_empty())
            .map(|it| (&it.base, &it.commit)),
    }
}

impl GoalRun {
    pub(super) fn new(project: &Project, saved: Saved, run: Run, already: bool) -> Result<Self> {
        let (mut changes, mut merge) = (Vec::new(), None);
        if let Some((base, commit)) =
            change(&run).filter(|_| project.config.engine != EngineKind::Mock)
        {
            let repository = &project.targets()?;
            changes = repository.diffstat(base, commit)?;
            if run.conclusion == Conclusion::Converged && landing(&run.snapshot.state).is_some() {
                merge = Some(Merge::of(repository, &saved, base, commit)?);
            }
        }
        Ok(Self { run, saved, already, changes, merge })
    }

    /// How it ended.
    pub fn view(&self) -> GoalView<'_> {
        let (snapshot, task) = (&self.run.snapshot, task(&self.run));
        GoalView {
            run: self.run.view(),
            name: &self.saved.name,
            branch: name::branch(&self.saved.name),
            manifest: &snapshot.manifest,
            already_finished: self.already,
            iterations: task
                .map_or(0, |task| task.runs(Role::Worker).min(task.reworks.total() + 1)),
            commit: change(&self.run).map(|it| it.1),
            changes: &self.changes,
            checks: task.map_or(&[], |task| &task.checked),
            inspection: task.and_then(|task| task.inspection.as_deref()),
            reviewer: snapshot.state.find(NODE).and_then(|id| snapshot.row(id).reviewer),
            review: task.and_then(|task| task.review.as_deref()),
            merged: matches!(self.merge, Some(Merge::Done)),
            includes_dirty: self.saved.start.edits().is_some(),
            merge_command: match &self.merge {
                Some(Merge::By(command)) => Some(command),
                _ => None,
            },
            show_command: snapshot.command_line("node show", &[NODE]),
        }
    }
}

impl Merge {
    fn of(repository: &Repository, saved: &Saved, base: &Oid, commit: &Oid) -> Result<Self> {
        let now = repository.head()?;
        if now != *base && repository.has_change(&now, base, commit)? {
            return Ok(Self::Done);
        }
        let branch = repository.target_name(&name::branch(&saved.name));
        let merge = format!("git merge {}", crate::text::quoted(&branch));
        Ok(Self::By(match &saved.start {
            // git will not merge over edits, even equal ones. So the current branch first takes the
            // commit of them, which changes no file, and is refused if that branch has moved.
            Start::Edits { commit, head } if *head == now => {
                format!(
                    "git update-ref HEAD {} {} && git reset -q && {merge}",
                    commit.short(),
                    head.short()
                )
            }
            _ => merge,
        }))
    }
}
