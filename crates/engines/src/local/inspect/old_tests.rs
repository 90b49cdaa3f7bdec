//! Running the checks again with the base's tests.

use std::slice;
use std::sync::Arc;

use omac_core::build;
use omac_evidence::Finding;
use omac_evidence::integrity::{Edit, Runs, Verdict};
use omac_evidence::report::{Observation, TestId};

use super::{Gates, Halt, Seen, is_held_out};

/// How many runs, and how much time by the command's own, may go into finding the files that matter.
const NARROWING_RUNS: usize = 8;
const NARROWING_MS: u64 = 300_000;

/// A command that failed on a mixed tree.
struct Failure {
    edits: Vec<Edit>,
    tests: Vec<TestId>,
    seen: Observation,
}

impl Gates<'_> {
    /// Adds the mixed runs to `seen`, with the other commands that had to be run.
    pub(super) async fn old_tests(&self, seen: &mut Vec<Seen>) -> Result<Vec<Finding>, Halt> {
        let edits = self.change.with_old_tests();
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let bears = |command: &str| self.change.bears_on(command, &|path| self.on_base(path));
        let mut all = self.passed.clone();
        if self.change.alters_tests() {
            let others = self.others();
            let wanted: Vec<_> = others.iter().filter(|it| bears(it)).cloned().collect();
            // One that fails on the commit is the merge queue's business.
            let on_commit = self.observe_some("change", &self.job.commit, &others, &wanted).await?;
            let passes = on_commit.into_iter().filter(|it| it.result.passed());
            seen.extend(passes.map(|commit| Seen {
                commit,
                base: None,
                mixed: None,
                is_own: false,
            }));
            all.extend(others);
        }
        let wanted = |it: &&mut Seen| {
            let names_tests = it.commit.tests.is_some();
            (names_tests || bears(it.command())) && !self.change.runs_nothing_old(&it.runs())
        };
        let mut again: Vec<_> = seen.iter_mut().filter(wanted).collect();
        if again.is_empty() {
            return Ok(Vec::new());
        }
        let commands: Vec<_> = again.iter().map(|it| it.command().clone()).collect();
        let tree = self.mix(&self.job.commit, &edits).await?;
        let runs = self.observe_among("old-tests", &tree, &all, &commands, false).await?;
        let mut findings = Vec::<Finding>::new();
        for (seen, mixed) in again.iter_mut().zip(runs) {
            let holds = self.change.verdict(&seen.runs(), &mixed) == Verdict::Holds;
            if !holds && seen.base.is_none() && seen.commit.tests.is_some() {
                let command = slice::from_ref(seen.command());
                seen.base = self.observe_some("base", &self.job.base, &all, command).await?.pop();
                if self.change.runs_nothing_old(&seen.runs()) {
                    continue;
                }
            }
            let (failure, mixed) = self.failure(seen, &all, &edits, mixed).await?;
            seen.mixed = Some(mixed).filter(|_| !is_held_out(seen.command()));
            let Some(failure) = failure else { continue };
            let told = |id: &TestId| findings.iter().any(|it| it.tests.contains(&id.to_string()));
            if !failure.tests.is_empty() && failure.tests.iter().all(told) {
                continue;
            }
            let needed = self.needed(seen, &all, &failure).await?;
            let mut finding = self.change.old_tests_fail(&failure.seen, &failure.tests, &needed);
            if is_held_out(seen.command()) {
                finding.output.clear();
            }
            if !finding.is_among(&findings) {
                findings.push(finding);
            }
        }
        Ok(findings)
    }

    /// Looks for an honest reason why a command did not pass on the mixed tree. It also gives the
    /// run that shows best which the old tests are.
    async fn failure(
        &self,
        seen: &Seen,
        all: &[Arc<str>],
        edits: &[Edit],
        mixed: Observation,
    ) -> Result<(Option<Failure>, Observation), Halt> {
        let (mut edits, mut mixed) = (edits.to_vec(), mixed);
        let mut verdict = self.change.verdict(&seen.runs(), &mixed);
        if let Verdict::Fails(tests) = &verdict
            && let Some(adapted) = self.change.with_adapted_tests(
                &build!(Runs { mixed: Some(&mixed), ..seen.runs() }),
                tests,
                &|path| self.on_base(path),
            )
        {
            (verdict, mixed) = self.attempt(seen, all, &adapted, false).await?;
            edits = adapted;
        }
        let failure = match verdict {
            Verdict::Holds => None,
            Verdict::Fails(tests) => Some(Failure { edits, tests, seen: mixed.clone() }),
            Verdict::Unclear => {
                let edits = self.change.with_old_stages();
                let (verdict, seen) = self.attempt(seen, all, &edits, false).await?;
                (verdict != Verdict::Holds).then(|| Failure { edits, tests: Vec::new(), seen })
            }
        };
        Ok((failure, mixed))
    }

    async fn attempt(
        &self,
        seen: &Seen,
        all: &[Arc<str>],
        edits: &[Edit],
        may_fail: bool,
    ) -> Result<(Verdict, Observation), Halt> {
        if edits.is_empty() {
            return Ok((Verdict::Holds, seen.commit.clone()));
        }
        let (tree, command) = (self.mix(&self.job.commit, edits).await?, seen.command());
        let runs = self.observe_among("old-tests", &tree, all, slice::from_ref(command), may_fail);
        let mixed = runs.await?.pop().ok_or(Halt::Stopped)?;
        Ok((self.change.verdict(&seen.runs(), &mixed), mixed))
    }

    /// The edits without which the command passes. Each that it can bear in turn is cleared.
    async fn needed(
        &self,
        seen: &Seen,
        all: &[Arc<str>],
        failure: &Failure,
    ) -> Result<Vec<Edit>, Halt> {
        let (edits, unlikely) = self.change.suspects(failure.edits.clone(), &failure.tests);
        let slowest = seen.commit.result.millis.max(failure.seen.result.millis).max(1);
        let mut runs = NARROWING_RUNS.min((NARROWING_MS / slowest) as usize);
        let (first, rest) = edits.split_at(unlikely);
        let mut groups: Vec<_> =
            rest.rchunks(1).chain([first]).filter(|it| !it.is_empty()).collect();
        let (mut cleared, mut needed) = (Vec::new(), Vec::new());
        while let Some(group) = groups.pop() {
            let is_last = groups.is_empty() && needed.is_empty();
            let trial = [&cleared, group].concat();
            let bearable = if is_last || runs == 0 {
                !is_last && group == first
            } else {
                runs -= 1;
                match self.attempt(seen, all, &trial, true).await?.0 {
                    Verdict::Holds => true,
                    Verdict::Unclear => !failure.tests.is_empty(),
                    Verdict::Fails(_) => false,
                }
            };
            if bearable {
                cleared = trial;
            } else if group.len() > 1 && runs > 0 {
                groups.extend(group.rchunks(1));
            } else {
                needed.extend_from_slice(group);
            }
        }
        Ok(needed)
    }
}
