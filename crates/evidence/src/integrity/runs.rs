//! What one command did on each tree.

use std::collections::{BTreeMap, BTreeSet};

use super::bodies::bodies;
use super::reach::Read;
use super::shell::selects_tests;
use crate::report::{Observation, Outcome, TestId, WHOLE_FILE, pattern};

/// What one command did on the trees that it was run on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Runs<'a> {
    /// With the change, where it passed.
    pub commit: &'a Observation,
    /// Without it.
    pub base: Option<&'a Observation>,
    /// With the change and the base's tests.
    pub mixed: Option<&'a Observation>,
    /// It was written for this change, so it is meant to run tests whatever it did before.
    pub is_own: bool,
}

pub(super) fn cases(seen: &Observation) -> impl Iterator<Item = (&TestId, Outcome)> {
    seen.tests.iter().flat_map(|run| &run.tests).map(|(id, outcome)| (id, *outcome))
}

pub(super) fn has_no_cases(seen: &Observation) -> bool {
    seen.tests.as_ref().is_none_or(|run| run.tests.is_empty() && run.counts == Default::default())
}

/// Whether a compiler stopped the command before its tests could run.
pub(super) fn did_not_build(seen: &Observation) -> bool {
    let marks = [
        "could not compile",
        "failed to run custom build",
        "[build failed]",
        "[setup failed]",
        "error TS",
    ];
    !seen.result.passed() && marks.iter().any(|mark| seen.result.tail.contains(mark))
}

pub(super) fn ran(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Passed | Outcome::Failed)
}

pub(super) fn count(seen: &Observation) -> u64 {
    seen.tests.as_ref().map_or(0, |run| run.counts.passed.saturating_add(run.counts.failed))
}

impl<'a> Runs<'a> {
    /// Another change's command, which was run only with this change.
    pub fn new(commit: &'a Observation) -> Self {
        Self { commit, base: None, mixed: None, is_own: false }
    }

    /// The tests that ran without the change. Where the base could not load some, the mixed tree
    /// tells which those are.
    pub(super) fn before(&self) -> BTreeSet<&'a TestId> {
        let is_whole = self.base.is_some_and(|base| base.result.passed());
        let [mut files, mixed] = [self.base, self.mixed.filter(|_| !is_whole)].map(|seen| {
            let mut files = BTreeMap::<_, Vec<_>>::new();
            for (id, outcome) in seen.into_iter().flat_map(cases) {
                if ran(outcome) && !is_whole_file(id) {
                    files.entry(&id.file).or_default().push(id);
                }
            }
            files
        });
        // Names may differ from run to run, so each file's come from one of them.
        for (file, tests) in mixed {
            if files.get(file).is_none_or(|known| known.len() < tests.len()) {
                files.insert(file, tests);
            }
        }
        files.into_values().flatten().collect()
    }

    pub(super) fn is_complete(&self) -> bool {
        let is_partial = |seen: &Observation| {
            seen.tests.as_ref().is_some_and(|run| !run.complete && !run.unfinished)
        };
        // Anything can print a summary, so one with no names cannot stand for a run that had them.
        !self.base.is_some_and(is_partial)
            && (!is_partial(self.commit) || cases(self.commit).next().is_none())
    }

    /// The files with tests that the base could not load or compile, and that do not ask to be
    /// skipped.
    fn unloaded(&self, base: Read<'_>) -> BTreeSet<&'a str> {
        let failed = self.base.into_iter().flat_map(cases).filter(|it| it.1 == Outcome::Failed);
        let files =
            failed.filter(|(id, _)| is_whole_file(id)).filter_map(|(id, _)| id.file.as_deref());
        let errors = self.base.filter(|base| did_not_build(base)).into_iter().flat_map(|base| {
            let places = pattern!(r"(?m)^(?:error.*\n +--> |\./)?([^ \n:]+\.(?:rs|go)):[0-9]");
            places.captures_iter(&base.result.tail).map(|place| place.extract::<1>().1[0])
        });
        let must_run = |file: &&str| {
            let marks = ["skip", "xfail", "expectedfailure", "todo", "xit(", "mark.", "#[ignore"];
            base(file).is_some_and(|text| {
                let lower = text.to_ascii_lowercase();
                !bodies(file, &text).is_empty() && !marks.iter().any(|mark| lower.contains(mark))
            })
        };
        files.chain(errors).collect::<BTreeSet<_>>().into_iter().filter(must_run).collect()
    }

    /// The tests that are skipped in files which the base could not load.
    pub(super) fn unloaded_and_skipped(&self, base: Read<'_>) -> Vec<&'a TestId> {
        let files = self.unloaded(base);
        // Node passes a file that exits 0 before it has defined a test.
        let idle = cases(self.commit).filter(|(id, outcome)| !ran(*outcome) || is_whole_file(id));
        idle.map(|(id, _)| id)
            .filter(|id| id.file.as_deref().is_some_and(|it| files.contains(it)))
            .collect()
    }

    /// The files which the base could not load, and of which no test is heard now.
    pub(super) fn unloaded_and_gone(&self, base: Read<'_>) -> Vec<&'a str> {
        if selects_tests(&self.commit.result.command) || cases(self.commit).next().is_none() {
            return Vec::new();
        }
        let is_gone = |file: &&str| {
            let written = bodies(file, &base(file).unwrap_or_default());
            let is_its = |id: &TestId| {
                id.file.as_deref() == Some(file) || written.iter().any(|it| it.is_called(&id.name))
            };
            !cases(self.commit).any(|(id, _)| is_its(id))
        };
        self.unloaded(base).into_iter().filter(is_gone).collect()
    }
}

/// Whether it stands for a file or a package, and is no test.
pub(super) fn is_whole_file(id: &TestId) -> bool {
    id.name.ends_with(WHOLE_FILE)
}
