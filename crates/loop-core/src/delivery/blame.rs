//! Blame is earned: finding out whose change made a command fail.

use std::ops::Range;

use omac_evidence::{CheckResult, CheckStatus, Oid};

use super::{Checklist, Delivery, Judge, Owner};
use crate::{BranchId, Hold, Setback, Stage, State, TaskId, Tree};

/// A bisection for the commit at which a command began to fail on a branch.
#[derive(Debug)]
pub(super) struct Trace {
    branch: BranchId,
    /// The task whose landing ran into the failure. The closing run has none.
    waiting: Option<TaskId>,
    /// What fails on the head. The first of them is traced.
    failures: Vec<CheckResult>,
    /// What is run on each commit that is tried.
    list: Checklist,
    /// Commits of the branch, oldest first and the head last, with the task that each landed.
    points: Vec<(Oid, Option<TaskId>)>,
    /// The first red point is one of these, or the one just after.
    unknown: Range<usize>,
    /// Once a closing run's failures have led to a culprit: how many more of them may be traced in
    /// vain. Each culprit allows one, so that many failures with one cause are not all bisected.
    credit: Option<u32>,
}

/// Whether the command of `failure`, which is not a task's own, holds among `results`.
fn holds(state: &State, failure: &CheckResult, results: &[CheckResult]) -> bool {
    let excused = !state.policy().checks.contains(&failure.command);
    let holds =
        |it: &CheckResult| it.passed() || (it.status == CheckStatus::BelowThreshold && excused);
    results.iter().any(|result| result.command == failure.command && holds(result))
}

/// Those of `failures` that hold without the change.
pub(super) fn broken_by_change(
    state: &State,
    failures: Vec<CheckResult>,
    without: &[CheckResult],
) -> Vec<CheckResult> {
    failures.into_iter().filter(|failure| holds(state, failure, without)).collect()
}

impl Delivery {
    pub(super) fn landing_blamed(
        &mut self,
        id: TaskId,
        failures: Vec<CheckResult>,
        head: Oid,
        on_target: &[CheckResult],
    ) {
        let failed = |result: &&CheckResult| failures.iter().any(|it| it.command == result.command);
        let red = on_target.iter().filter(failed).cloned().collect();
        let failures = broken_by_change(&self.state, failures, on_target);
        if !failures.is_empty() {
            self.failed_to_land(id, failures);
        } else if let Some(landing) = self.arrival_at_head(id) {
            self.check_landing(landing);
        } else {
            self.trace(self.state[id].branch, Some(id), head, red);
        }
    }

    /// Looks for the landing that made the first of `failures` fail on `head`.
    pub(super) fn trace(
        &mut self,
        branch: BranchId,
        waiting: Option<TaskId>,
        head: Oid,
        failures: Vec<CheckResult>,
    ) {
        self.trace_on(Trace {
            branch,
            waiting,
            failures,
            list: Checklist::default(),
            points: vec![(head, None)],
            unknown: 0..0,
            credit: None,
        });
    }

    /// The same, for a trace whose only point is the head.
    fn trace_on(&mut self, mut trace: Trace) {
        let Some(command) = trace.failures.first().map(|it| &it.command) else { return };
        // Only what came after the last landing that is known to have passed it is suspect.
        let everywhere = self.state.policy().checks.contains(command);
        let points = &mut trace.points;
        for landing in self.state[trace.branch].in_order().into_iter().rev() {
            points.pop_if(|(commit, _)| *commit == landing.commit);
            points.push((landing.commit.clone(), Some(landing.task)));
            let own = self.state[landing.task].has_command(command);
            if everywhere || own || landing.mended.contains(command) {
                // In a batch, it passed on the last commit.
                let passed = |(commit, _): &(Oid, _)| landing.checked_on.as_ref() == Some(commit);
                points.truncate(points.iter().position(passed).map_or(points.len(), |at| at + 1));
                break;
            }
            points.push((landing.onto.clone(), None));
        }
        points.reverse();
        trace.unknown = 0..points.len() - 1;
        trace.list = Checklist::again(&self.state, &trace.failures[..1]);
        self.bisect(trace);
    }

    pub(super) fn traced(&mut self, mut trace: Trace, results: &[CheckResult]) {
        let tried = trace.unknown.start.midpoint(trace.unknown.end);
        if holds(&self.state, &trace.failures[0], results) {
            trace.unknown.start = tried + 1;
        } else {
            trace.unknown.end = tried;
        }
        self.bisect(trace);
    }

    fn bisect(&mut self, trace: Trace) {
        let Range { start, end } = trace.unknown;
        if start == end {
            // Red from the first point on means that something outside the repository changed.
            let (commit, lander) = trace.points[end].clone();
            return self.blame(trace, lander.filter(|_| end > 0).zip(Some(commit)));
        }
        let commit = trace.points[start.midpoint(end)].0.clone();
        let owner = Owner { task: trace.waiting, lane: Some(trace.branch) };
        self.check(owner, commit, trace.list.clone(), Judge::Trace(Box::new(trace)));
    }

    fn blame(&mut self, mut trace: Trace, culprit: Option<(TaskId, Oid)>) {
        // A repair never waits for another that is under way, since that one may wait for it.
        let repairs = trace.waiting.is_some_and(|task| self.state[task].is_repairing());
        let culprit = culprit.filter(|&(task, _)| {
            Some(task) == trace.waiting
                || self.state[task].stage == Stage::Done
                || (self.state[task].is_repairing() && !repairs)
        });
        let Some((culprit, commit)) = culprit else {
            if trace.credit.is_some() {
                return self.trace_next(trace, false);
            }
            let commit = trace.points.pop().map(|(head, _)| head).unwrap_or_default();
            let hold = Hold::RedTarget { commit, failures: trace.failures };
            return match trace.waiting {
                Some(task) => self.hold(task, hold),
                None => self.hold_branch(trace.branch, hold),
            };
        };
        let pays = Some(culprit) == trace.waiting || self.state[culprit].stage == Stage::Done;
        if pays {
            let (on, failures) = (Tree::Landed(commit), trace.failures[..1].to_vec());
            self.send_back(culprit, Setback::ChecksFailed { on, failures });
        }
        match trace.waiting {
            Some(task) if task != culprit => self.hold(task, Hold::Repair(culprit)),
            Some(_) => {}
            None => self.trace_next(trace, pays),
        }
    }

    /// Goes on to a closing run's next failure, since finding it again would take another run of
    /// every command. Whatever is left untraced is that run's to find.
    fn trace_next(&mut self, mut trace: Trace, found: bool) {
        let credit = trace.credit.unwrap_or(0).checked_add_signed(if found { 1 } else { -1 });
        if let (Some(_), Some((head, _))) = (credit, trace.points.pop()) {
            trace.failures.remove(0);
            self.trace_on(Trace { points: vec![(head, None)], credit, ..trace });
        }
    }
}
