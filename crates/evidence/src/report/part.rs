//! What one start of a runner reports, and how such parts make a run.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Outcome, Runner, TestId, TestRun};
use crate::TestCounts;

/// The most bytes of a report that are read. A larger one counts as no report.
pub const REPORT_BYTES: usize = 64 << 20;
/// The most tests that are known by name, for one command.
pub const MOST_TESTS: usize = 500_000;
/// The most bytes of a test's name that are kept.
const NAME_BYTES: usize = 500;

/// What one start of a runner, or one report, says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// Whose it is.
    pub runner: Runner,
    /// The runner reached its end.
    pub ended: bool,
    /// The tests, in the order given.
    #[serde(default)]
    pub cases: Vec<Case>,
    /// The runner's totals, if `cases` does not account for them.
    #[serde(default)]
    pub totals: Option<TestCounts>,
}

/// One test, as its runner names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// Where it is.
    pub place: Option<Place>,
    /// Its name.
    pub name: String,
    /// What became of it.
    pub outcome: Outcome,
}

/// What a runner says of where a test is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Place {
    /// In this file.
    File(String),
    /// In the Go package with this import path.
    GoPackage(String),
    /// In a Rust crate.
    Crate {
        /// Its name.
        name: String,
        /// Its first file, from its package's folder.
        root: String,
    },
    /// In the binary with this id of nextest's.
    Binary(String),
    /// In the comments of this file, from its workspace's folder.
    RustDoc(String),
}

impl Part {
    /// A part with no tests yet.
    pub fn new(runner: Runner) -> Self {
        Self { runner, ended: false, cases: Vec::new(), totals: None }
    }

    /// The parts on the last line that a probe wrote. Each line replaces those before it.
    pub fn from_probe(bytes: &[u8]) -> Vec<Self> {
        let mut lines = bytes.rsplit(|byte| *byte == b'\n');
        lines.find_map(|line| serde_json::from_slice(line).ok()).unwrap_or_default()
    }

    pub(super) fn add(&mut self, place: Option<Place>, name: &str, outcome: Outcome) {
        if self.cases.len() <= MOST_TESTS {
            self.cases.push(Case { place, name: shorten(name).into(), outcome });
        }
    }

    /// Its totals.
    pub fn counts(&self) -> TestCounts {
        let count =
            |of: &[Outcome]| self.cases.iter().filter(|it| of.contains(&it.outcome)).count() as u64;
        self.totals.unwrap_or_else(|| TestCounts {
            passed: count(&[Outcome::Passed]),
            failed: count(&[Outcome::Failed]),
            skipped: count(&[Outcome::Skipped, Outcome::ExpectedFailure]),
        })
    }

    /// Ends it with the runner's own totals.
    pub(super) fn end_with(&mut self, totals: TestCounts) {
        let all = totals.passed.saturating_add(totals.failed).saturating_add(totals.skipped);
        self.totals = (all != self.cases.len() as u64).then_some(totals);
        self.ended = true;
    }
}

pub(super) fn shorten(name: &str) -> &str {
    &name[..name.floor_char_boundary(NAME_BYTES)]
}

impl TestRun {
    /// The run that `parts` make up, if there are any. `identify` names each case of a part. Tests
    /// of one name are numbered within a part, and are the same test across parts.
    pub fn of(parts: &[Part], mut identify: impl FnMut(&Part) -> Vec<TestId>) -> Option<Self> {
        let mut run = Self { complete: true, ..Self::default() };
        for part in parts {
            run.runners.insert(part.runner);
            run.unfinished |= !part.ended;
            run.complete &= part.totals.is_none();
            let (counts, more) = (&mut run.counts, part.counts());
            counts.passed = counts.passed.saturating_add(more.passed);
            counts.failed = counts.failed.saturating_add(more.failed);
            counts.skipped = counts.skipped.saturating_add(more.skipped);
            let mut repeats = HashMap::<TestId, u32>::new();
            for (mut id, case) in identify(part).into_iter().zip(&part.cases) {
                if run.tests.len() >= MOST_TESTS {
                    run.complete = false;
                    continue;
                }
                id.name = shorten(&id.name).replace(char::is_control, " ");
                let repeat = *repeats.entry(id.clone()).and_modify(|it| *it += 1).or_insert(1);
                if repeat > 1 {
                    id.name = format!("{} #{repeat}", id.name);
                }
                let outcome = run.tests.entry(id).or_insert(case.outcome);
                *outcome = case.outcome.max(*outcome);
            }
        }
        (!parts.is_empty()).then_some(run)
    }
}
