//! Settling what a request comes to. Nothing here writes.

use std::sync::Arc;
use std::time::Duration;

use omac_core::evidence::Oid;
use omac_manifest::EngineKind;
use serde::Serialize;

use super::earlier::{Earlier, landing};
use super::saved::Start;
use super::{Cast, Choices, Edits, GoalRequest, Saved, name};
use crate::{Error, Project, Result, detect, session};

/// What `omac run` would do.
#[derive(Debug)]
pub struct GoalPlan {
    /// As the user has it, without the goal's settings.
    pub(super) project: Project,
    pub(super) saved: Saved,
    pub(super) standing: Standing,
    /// For a merged goal: the delivery that stands if its checks still pass.
    pub(super) merged: Option<Saved>,
    /// The commands that a finished delivery is asked to pass.
    pub(super) verify: Vec<Arc<str>>,
    pub(super) head: Oid,
    pub(super) uncommitted: Vec<String>,
    pub(super) edits: Option<Edits>,
    pub(super) max_time: Option<Duration>,
}

/// How far a goal has come before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// It is a new delivery.
    New,
    /// An earlier run left it unfinished.
    Resumed,
    /// It is on its branch, which has not been merged.
    Finished,
    /// It was delivered and merged. It is delivered anew only if its checks now fail.
    Merged,
}

/// What `omac run --dry-run` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PlanView<'a> {
    /// The goal.
    pub goal: &'a str,
    /// The delivery's name.
    pub name: &'a str,
    /// The branch that it lands on.
    pub branch: String,
    /// How far it has come before.
    pub standing: Standing,
    /// The branch or commit that it starts from.
    pub from: &'a str,
    /// The uncommitted paths, where they matter.
    pub uncommitted: &'a [String],
    /// Whether it starts with the user's edits. `None` if they must still say.
    pub include_dirty: Option<bool>,
    /// Who does the work.
    pub worker: &'a str,
    /// Who reviews it.
    pub reviewer: Option<&'a str>,
    /// Who plans it.
    pub planner: Option<&'a str>,
    /// The commands that must pass, the project's `checks` included.
    pub verify: Vec<&'a str>,
    /// The commands that make a checkout ready.
    pub setup: &'a [Arc<str>],
    /// How many attempts the worker has, if that is not left to the `retry` budgets.
    pub max_iterations: Option<u32>,
    /// The most that it may cost.
    pub max_cost_usd: Option<f64>,
    /// How long this run may take.
    pub max_wall_seconds: Option<f64>,
}

impl Project {
    /// Settles what `request` comes to: its delivery, agents, checks and start.
    pub fn plan_goal(&self, request: &GoalRequest) -> Result<GoalPlan> {
        let repository = self.repository()?;
        let head = repository.head()?;
        let (goal, base, recalled) = self.recall(request)?;
        let (earlier, free) = self.latest(&goal, &base, request.name.is_some())?;
        let standing = match &earlier {
            Some(earlier) if earlier.is_abandoned() && request.goal.is_some() => Standing::New,
            Some(earlier) => self.standing(earlier, &head)?,
            None => Standing::New,
        };
        let earlier = earlier.filter(|_| standing != Standing::New || request.goal.is_none());
        let inherited = earlier.as_ref().map_or(recalled, |it| it.saved.choices.clone());
        let choices = request.choices.clone().or(inherited);
        let begun =
            earlier.as_ref().filter(|_| matches!(standing, Standing::Resumed | Standing::Finished));
        // A node that has landed, or may have, can no longer be changed.
        let fixed =
            begun.filter(|it| landing(&it.state).is_some() || session::has_doubts(&it.state));

        let edits = request.edits.filter(|_| fixed.is_none());
        let looks = self.config.engine != EngineKind::Mock && (begun.is_none() || edits.is_some());
        let uncommitted = if looks { repository.uncommitted()? } else { Vec::new() };
        let drops_edits = edits.is_some_and(|it| it == Edits::Leave || uncommitted.is_empty());
        let start = match begun.map(|it| &it.saved.start) {
            Some(start) if start.edits().is_none() || !drops_edits => start.clone(),
            _ => Start::current(repository)?,
        };
        let mut committed = repository.top_names(start.edits().unwrap_or(&head))?;
        if edits == Some(Edits::Include) {
            committed.extend_from_slice(&uncommitted);
        }
        let files = detect::Disk { top: repository.work_tree(), committed: Some(committed) };
        let verify = match fixed {
            Some(it) if choices.verify.is_empty() => it.saved.verify.clone(),
            _ => self.goal_commands(&choices, &files)?,
        };
        let saved = match fixed {
            Some(Earlier { saved, .. }) => {
                let (max_iterations, max_cost_usd) = (choices.max_iterations, choices.max_cost_usd);
                let choices = Choices { max_iterations, max_cost_usd, ..saved.choices.clone() };
                Saved { choices, ..saved.clone() }
            }
            None => Saved {
                name: begun.map_or(free, |it| it.saved.name.clone()),
                goal,
                cast: Cast::of(self, &choices)?,
                checkout: detect::checkout(&files, &[&verify[..], &self.config.checks].concat()),
                verify: verify.clone(),
                held_out: self.config.held_out.clone(),
                choices,
                start,
            },
        };
        let settled = self.with_goal(saved.clone());
        settled.check_caps(&settled.with_stand_ins(saved.cast.names()))?;
        let merged = earlier.filter(|_| standing == Standing::Merged).map(|it| it.saved);
        let (project, max_time) = (self.clone(), request.max_time);
        Ok(GoalPlan {
            project,
            saved,
            standing,
            merged,
            verify,
            head,
            uncommitted,
            edits,
            max_time,
        })
    }

    fn goal_commands(&self, choices: &Choices, files: &dyn detect::Files) -> Result<Vec<Arc<str>>> {
        detect::refuse_blank(&choices.verify)?;
        let stated = [&choices.verify, &self.config.checks].into_iter().find(|it| !it.is_empty());
        let detected = || Some(vec![detect::test_command(files)?.into()]);
        let mut commands = stated.cloned().or_else(detected).ok_or_else(|| {
            Error::Request(
                "omac found no test command here; say what shows that the goal is met with \
                 --verify \"<command>\", or set `checks` in .omac/config.yaml"
                    .into(),
            )
        })?;
        let mut seen = std::collections::HashSet::new();
        commands.retain(|command| seen.insert(command.clone()));
        Ok(commands)
    }
}

impl GoalPlan {
    /// The uncommitted paths, if the request must say what to do about them before it can run.
    pub fn undecided(&self) -> Option<&[String]> {
        (self.edits.is_none() && !self.uncommitted.is_empty()).then_some(&self.uncommitted)
    }

    /// What it would do.
    pub fn view(&self) -> PlanView<'_> {
        let (Saved { name, goal, cast, choices, start, .. }, config) =
            (&self.saved, &self.project.config);
        let name = self.merged.as_ref().map_or(name, |merged| &merged.name);
        let further = config.checks.iter().filter(|check| !self.verify.contains(check));
        let includes = start.edits().is_some()
            || (self.edits == Some(Edits::Include) && !self.uncommitted.is_empty());
        PlanView {
            goal,
            name,
            branch: name::branch(name),
            standing: self.standing,
            from: match start {
                Start::Branch(branch) => branch,
                Start::Commit(commit) | Start::Edits { head: commit, .. } => commit.short(),
            },
            uncommitted: &self.uncommitted,
            include_dirty: self.undecided().is_none().then_some(includes),
            worker: &cast.worker,
            reviewer: cast.reviewers.first().map(String::as_str),
            planner: cast.planner.as_deref(),
            verify: self.verify.iter().chain(further).map(|it| &**it).collect(),
            setup: config.checkout.setup.as_ref().unwrap_or(&self.saved.checkout.setup),
            max_iterations: choices.max_iterations,
            max_cost_usd: choices.max_cost_usd.flatten().or(config.limits.cost_usd),
            max_wall_seconds: self.max_time.map(|time| time.as_secs_f64()),
        }
    }
}
