//! Which commands a commit must pass, and which of their failures count.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use foldhash::fast::FixedState;
use omac_evidence::{CheckResult, CheckStatus, Oid};

use super::{Delivery, Judge, Owner, Then};
use crate::{
    BranchId, Check, CheckJob, Excuse, Excused, Job, Landing, Purpose, State, Task, TaskId, Work,
};

/// How many commands most lists have at most.
const FEW: usize = 14;

/// Commands without repeats: first a task's own, then the project's, then earlier tasks'.
#[derive(Clone, Debug, Default)]
pub(super) struct Checklist {
    checks: Vec<Check>,
    own: usize,
}

/// A checklist's failures, sorted by what they mean.
#[derive(Debug, Default)]
pub(super) struct Failures {
    /// The task pays for these without further question.
    pub own: Vec<CheckResult>,
    /// It pays for these only if they pass without its change.
    pub foreign: Vec<CheckResult>,
    pub excused: Vec<Excused>,
}

impl Checklist {
    fn new<'a>(
        state: &'a State,
        tasks: &[TaskId],
        with_project: bool,
        earlier: impl Iterator<Item = &'a Task>,
    ) -> Self {
        // It is never gone through, so its order cannot matter.
        let mut seen = HashSet::<&str, _>::with_capacity_and_hasher(FEW, FixedState::default());
        let mut checks = Vec::<Check>::with_capacity(FEW);
        let mut add = |command: &'a Arc<str>, earlier: bool| {
            if seen.insert(command) {
                checks.push(Check { command: command.clone(), earlier });
            }
            checks.len()
        };
        let inherited = |command| matches!(*tasks, [only] if inherits(state, only, command));
        let tasks = || tasks.iter().map(|&id| &state[id]);
        let own = tasks().flat_map(|task| task.node.contract.commands());
        let own = own.fold(0, |_, command| add(command, inherited(command)));
        for command in state.policy().checks.iter().filter(|_| with_project) {
            add(command, false);
        }
        let owed = tasks().flat_map(|task| &task.owes).flat_map(|it| leading_up_to(state, it));
        for command in owed.chain(earlier.flat_map(|task| task.node.contract.commands())) {
            add(command, true);
        }
        Self { checks, own }
    }

    /// For the change as its author left it. In a `crowd`, the project's checks are left to the
    /// merge queue, unless the change has failed one of them.
    pub fn gate(state: &State, id: TaskId, crowd: bool) -> Self {
        let owed = || state[id].owes.iter().any(|it| state.policy().checks.contains(it));
        let with_project = !crowd || owed();
        Self::new(state, &[id], with_project, std::iter::empty())
    }

    /// For the merged tree of `tasks`, which share a branch: also the commands of their direct
    /// prerequisites, and of whatever has landed since one of their authors started.
    pub fn landing(state: &State, tasks: &[TaskId]) -> Self {
        let Some(branch) = tasks.first().map(|&id| state[id].branch) else {
            return Self::default();
        };
        let since = tasks.iter().map(|&id| state[id].since.unwrap_or(0)).min().unwrap_or(0);
        // What a forge has merged is checked as it is, so nothing that came after it counts.
        let arrival = tasks.iter().find_map(|&id| state[id].arrival());
        let is_under = |(index, landing): &(usize, &Landing)| {
            arrival.is_none_or(|at| {
                *index < at && !state[branch].landings[at].overtaken_by.contains(&landing.task)
            })
        };
        let since = state[branch].standing(since).filter(is_under).map(|(_, it)| it.task);
        let before = tasks.iter().flat_map(|&id| &state.graph.of(id).prerequisites).copied();
        let earlier = before.chain(since).map(|id| &state[id]).filter(|it| it.stands_on(branch));
        Self::new(state, tasks, true, earlier)
    }

    /// For the final commit.
    pub fn closing(state: &State, branch: BranchId) -> Self {
        Self::new(state, &[], true, state.tasks().map(|it| it.1).filter(|it| it.stands_on(branch)))
    }

    /// For running `failures`, which are not a task's own, on another commit.
    pub fn again(state: &State, failures: &[CheckResult]) -> Self {
        let mut seen = BTreeSet::new();
        let commands = failures.iter().flat_map(|it| leading_up_to(state, &it.command));
        let checks = commands.filter(|&command| seen.insert(command)).map(|command| Check {
            command: command.clone(),
            earlier: !state.policy().checks.contains(command),
        });
        Self { checks: checks.collect(), own: 0 }
    }

    /// These commands and no others.
    pub fn of<'a>(commands: impl IntoIterator<Item = &'a Arc<str>>) -> Self {
        let mut seen = BTreeSet::new();
        let commands = commands.into_iter().filter(|&command| seen.insert(command)).cloned();
        Self { checks: commands.map(|command| Check { command, earlier: false }).collect(), own: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.checks.is_empty()
    }

    pub fn is_answered_by(&self, results: &[CheckResult]) -> bool {
        let is_same = |a, b| Arc::ptr_eq(a, b) || a == b;
        self.checks.len() == results.len()
            && self.checks.iter().zip(results).all(|(a, b)| is_same(&a.command, &b.command))
    }

    /// Sorts the failures among `results`, for landing `task` or, without one, for closing.
    pub fn failures(
        &self,
        state: &State,
        branch: BranchId,
        task: Option<TaskId>,
        results: &[CheckResult],
    ) -> Failures {
        let mut failures = Failures::default();
        let waiver = task.and_then(|id| state[id].waiver.as_ref());
        // A forge may have merged it onto a commit that nobody has checked.
        let owes = |it: &&Task| it.is_repairing() && it.arrival().is_none();
        let debts = task.map(|id| &state[id]).filter(owes).map(|it| &it.owes);
        for (at, (check, result)) in self.checks.iter().zip(results).enumerate() {
            let (own, command) = (at < self.own, &check.command);
            let excuse = if result.passed() {
                continue;
            } else if check.earlier && result.status == CheckStatus::BelowThreshold {
                Excuse::CoverageThreshold
            } else if check.earlier && is_superseded(state, branch, task, command) {
                Excuse::Superseded
            } else if waiver.is_some_and(|waived| own || waived.contains(command))
                // A project check guards every change, so it is waived for one landing at a time.
                || ((check.earlier || task.is_none()) && state[branch].waived.contains(command))
            {
                Excuse::Waived
            } else {
                let pays = own || debts.is_some_and(|owed| owed.contains(command));
                if pays { &mut failures.own } else { &mut failures.foreign }.push(result.clone());
                continue;
            };
            failures.excused.push(Excused { command: command.clone(), excuse });
        }
        failures
    }
}

/// `command`, after those that come before it in the project's checks or in a landed task's
/// contract. It may need what they build.
fn leading_up_to<'a>(state: &'a State, command: &'a Arc<str>) -> Vec<&'a Arc<str>> {
    let project = &state.policy().checks;
    let mut landed = state.tasks().map(|it| it.1).filter(|task| task.stands_on(task.branch));
    let mut commands: Vec<_> = match landed.find(|task| task.has_command(command)) {
        _ if project.contains(command) => project.iter().collect(),
        Some(owner) => owner.node.contract.commands().collect(),
        None => Vec::new(),
    };
    commands.truncate(commands.iter().position(|it| *it == command).unwrap_or(0));
    commands.push(command);
    commands
}

/// Whether every task that has `command` is superseded, by one that is done or by `lander`.
fn is_superseded(state: &State, branch: BranchId, lander: Option<TaskId>, command: &str) -> bool {
    let by = |later: &TaskId| Some(*later) == lander || state[*later].stands_on(branch);
    let mut owners = state.tasks().filter(|it| it.1.stands_on(branch) && it.1.has_command(command));
    owners.all(|(id, _)| {
        state.graph.of(id).superseders.iter().any(by) || inherits(state, id, command)
    })
}

/// Whether the task is a fix that has `command` only because the node that it fixes does. What
/// excuses the command there then excuses it here.
fn inherits(state: &State, id: TaskId, command: &str) -> bool {
    // Its reproduction comes on top of those, even if it is one of them.
    let count =
        |id: TaskId| state[id].node.contract.commands().filter(|it| ***it == *command).count();
    let is_as_in =
        |&fixed: &TaskId| state[fixed].stands_on(state[id].branch) && count(fixed) == count(id);
    state.docket.is_fix(id)
        && state.graph.of(id).prerequisites.iter().any(is_as_in)
        && state.policy().checks.iter().all(|it| **it != *command)
}

impl Delivery {
    /// Has `list` run on `commit`. An empty list passes at once.
    pub(super) fn check(&mut self, owner: Owner, commit: Oid, list: Checklist, judge: Judge) {
        if list.is_empty() {
            return self.checked(owner, &list, judge, Arc::default());
        }
        let purpose = match judge {
            Judge::Gate => Purpose::Gate,
            Judge::Landing(_) => Purpose::Landing,
            Judge::GateBlame(_) | Judge::LandingBlame(..) | Judge::Trace(_) => Purpose::Blame,
            Judge::Closing(_) => Purpose::Closing,
            Judge::Flows => Purpose::Acceptance,
            Judge::Defect(_) => Purpose::Defect,
        };
        let job = self.check_job(owner.task, &commit, &list, purpose);
        let work = Work::Check { purpose, commit, batch: Vec::new() };
        self.start(owner, work, job, Then::Checks(list, judge));
    }

    pub(super) fn check_job(
        &self,
        task: Option<TaskId>,
        commit: &Oid,
        list: &Checklist,
        purpose: Purpose,
    ) -> Job {
        Job::Check(CheckJob {
            id: self.state.next_job(),
            node: task.map(|task| self.state[task].node.clone()),
            commit: commit.clone(),
            checks: list.checks.clone(),
            fresh: matches!(purpose, Purpose::Blame | Purpose::Defect),
            limit_ms: self.state.policy().check_ms,
        })
    }
}
