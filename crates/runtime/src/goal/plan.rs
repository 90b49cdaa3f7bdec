//! Settling what a request comes to. Nothing here writes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use omac_core::evidence::Oid;
use omac_core::{Landing, Stage, State};
use omac_manifest::EngineKind;
use serde::Serialize;

use super::saved::{Start, manifest_path};
use super::{Cast, Choices, Edits, GoalRequest, NODE, Saved, name};
use crate::folder::Folder;
use crate::{Error, Journal, Project, Result, detect, session};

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

/// A delivery that an earlier `omac run` began.
struct Earlier {
    saved: Saved,
    state: State,
}

impl Earlier {
    fn is_abandoned(&self) -> bool {
        self.state.find(NODE).is_some_and(|task| self.state[task].stage == Stage::Abandoned)
    }
}

/// The latest commit that a goal landed as.
pub(super) fn landing(state: &State) -> Option<&Landing> {
    let task = &state[state.find(NODE)?];
    state[task.branch].landings.get(task.landing?).map(|it| &**it)
}

impl Project {
    /// Settles what `request` comes to: its delivery, agents, checks and start.
    pub fn plan_goal(&self, request: &GoalRequest) -> Result<GoalPlan> {
        if self.config.engine == EngineKind::Multica {
            return Err(Error::NoMultica);
        }
        let repository = self.repository()?;
        let head = repository.head()?;
        let (goal, base) = self.goal_and_name(request)?;
        let (earlier, free) = self.latest(&goal, &base, request.name.is_some())?;
        let standing = match &earlier {
            Some(earlier) if earlier.is_abandoned() && request.goal.is_some() => Standing::New,
            Some(earlier) => self.standing(earlier, &head)?,
            None => Standing::New,
        };
        let earlier = earlier.filter(|_| standing != Standing::New || request.goal.is_none());
        let inherited = earlier.as_ref().map(|it| it.saved.choices.clone()).unwrap_or_default();
        let choices = request.choices.clone().or(inherited);
        let begun =
            earlier.as_ref().filter(|_| matches!(standing, Standing::Resumed | Standing::Finished));
        // A node that has landed, or may have, can no longer be changed.
        let fixed =
            begun.filter(|it| landing(&it.state).is_some() || session::has_doubts(&it.state));

        let edits = request.edits.filter(|_| fixed.is_none());
        let looks = self.config.engine == EngineKind::Local && (begun.is_none() || edits.is_some());
        let uncommitted = if looks { repository.uncommitted()? } else { Vec::new() };
        let start = match begun {
            Some(it)
                if edits != Some(Edits::Leave) && (edits.is_none() || !uncommitted.is_empty()) =>
            {
                it.saved.start.clone()
            }
            _ => Start::current(repository)?,
        };
        let mut committed = repository.top_names(start.edits().unwrap_or(&head))?;
        if edits == Some(Edits::Include) {
            committed.extend_from_slice(&uncommitted);
        }
        let files = detect::Disk { top: repository.work_tree(), committed: Some(committed) };
        let verify = match fixed {
            Some(it) if choices.verify.is_empty() => it.saved.verify.clone(),
            _ => self.verify(&choices, &files)?,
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

    fn goal_and_name(&self, request: &GoalRequest) -> Result<(String, String)> {
        let given = request.name.as_deref().map(name::given).transpose()?;
        match (request.goal.as_deref().map(name::clean).transpose()?, given) {
            (Some(goal), Some(given)) => Ok((goal, given.into())),
            (Some(goal), None) => Ok((goal.clone(), name::of(&goal))),
            (None, Some(given)) => match Saved::read(&self.goal_manifest(given)?)? {
                Some(saved) => Ok((saved.goal, given.into())),
                None => Err(Error::Request(format!(
                    "there is no run called {given} to continue; give its goal to start one"
                ))),
            },
            (None, None) => Err(Error::Request(
                "say what to do, as in: omac run \"fix the failing test\"".into(),
            )),
        }
    }

    pub(super) fn goal_manifest(&self, name: &str) -> Result<PathBuf> {
        Ok(manifest_path(self.repository()?, name))
    }

    /// The latest delivery of `goal` that is named after `base`, and the first such name that is
    /// free. If a person `chose` the name, a new goal for it replaces an unfinished one.
    fn latest(&self, goal: &str, base: &str, chose: bool) -> Result<(Option<Earlier>, String)> {
        let (mut latest, mut number) = (None, 0);
        loop {
            number += 1;
            let name = name::numbered(base, number);
            let (manifest, branch) = (self.goal_manifest(&name)?, name::branch(&name));
            let state = Journal::replay(&Folder::of(self, &manifest)?.journal(), |_, _| {})?;
            let exact = chose && number == 1;
            match Saved::read(&manifest)?.filter(|_| state.has_run()) {
                Some(saved) if saved.goal == goal || (exact && landing(&state).is_none()) => {
                    latest = Some(Earlier { saved, state });
                }
                None if !self.repository()?.branch_exists(&branch)? => return Ok((latest, name)),
                _ if exact => {
                    return Err(Error::Request(format!(
                        "the name {branch} is taken by other work; pick another --name"
                    )));
                }
                _ => {}
            }
        }
    }

    fn standing(&self, earlier: &Earlier, head: &Oid) -> Result<Standing> {
        let is_real = self.config.engine == EngineKind::Local;
        let finished = is_real && earlier.state.overview().converged;
        let Some(landing) = landing(&earlier.state).filter(|_| finished) else {
            return Ok(Standing::Resumed);
        };
        let (repository, branch) = (self.repository()?, name::branch(&earlier.saved.name));
        let is_checked_out = Start::current(repository)? == Start::Branch(branch.clone());
        Ok(match repository.branch_head(&branch)? {
            _ if !is_checked_out
                && repository.has_change(head, &landing.onto, &landing.commit)? =>
            {
                Standing::Merged
            }
            Some(tip) if repository.is_ancestor(&landing.commit, &tip)? => Standing::Finished,
            // The user has thrown the work away.
            _ => Standing::New,
        })
    }

    fn verify(&self, choices: &Choices, files: &dyn detect::Files) -> Result<Vec<Arc<str>>> {
        if choices.verify.iter().any(|command| command.trim().is_empty()) {
            return Err(Error::Request("--verify is blank; give a shell command".into()));
        }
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
