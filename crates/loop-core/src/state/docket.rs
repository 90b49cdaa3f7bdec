//! The rulings on defects so far, indexed so that the next one costs the same however many there are.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Report, Ruling, TaskId};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Docket {
    /// The fingerprint and the reporter of each report that has been ruled on.
    ruled: BTreeSet<(String, Option<TaskId>)>,
    /// The latest fix, by fingerprint.
    latest: BTreeMap<String, TaskId>,
    /// Every fix, with the tasks that wait for it.
    waiting: BTreeMap<TaskId, Vec<TaskId>>,
    /// The fixes that agents have asked for: all, by suspected node, and by reporter.
    unasked: BTreeSet<TaskId>,
    by_suspect: BTreeMap<String, BTreeSet<TaskId>>,
    by_reporter: BTreeMap<Option<TaskId>, BTreeSet<TaskId>>,
}

/// How many fixes count against each of the policy's bounds.
pub(crate) struct Tally {
    pub suspect: u32,
    pub reporter: u32,
    pub total: u32,
}

impl Docket {
    /// Takes note of a report that has just been ruled on.
    pub fn enter(&mut self, report: &Report) {
        self.ruled.insert((report.fingerprint.clone(), report.reporter));
        let Some(Ruling::Fix(fix)) = report.ruling else { return };
        self.latest.insert(report.fingerprint.clone(), fix);
        self.waiting.entry(fix).or_default().extend(report.reporter);
        if report.by.is_some() {
            self.unasked.insert(fix);
            self.by_suspect.entry(report.defect.suspected_node.clone()).or_default().insert(fix);
            self.by_reporter.entry(report.reporter).or_default().insert(fix);
        }
    }

    /// Whether its reporter has had a ruling on the same defect.
    pub fn is_repeat(&self, report: &Report) -> bool {
        self.ruled.contains(&(report.fingerprint.clone(), report.reporter))
    }

    /// The latest fix of the same defect.
    pub fn fix_for(&self, report: &Report) -> Option<TaskId> {
        self.latest.get(&report.fingerprint).copied()
    }

    pub fn is_fix(&self, task: TaskId) -> bool {
        self.waiting.contains_key(&task)
    }

    pub fn waiting_for(&self, fix: TaskId) -> &[TaskId] {
        self.waiting.get(&fix).map_or(&[], Vec::as_slice)
    }

    pub fn tally(&self, report: &Report) -> Tally {
        let count = |fixes: Option<&BTreeSet<_>>| fixes.map_or(0, |it| it.len() as u32);
        Tally {
            suspect: count(self.by_suspect.get(&report.defect.suspected_node)),
            reporter: count(self.by_reporter.get(&report.reporter)),
            total: count(Some(&self.unasked)),
        }
    }
}
