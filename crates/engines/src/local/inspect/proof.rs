//! Running the change's tests on the base.

use std::sync::Arc;

use omac_evidence::integrity::is_inert;
use omac_evidence::report::Observation;
use omac_evidence::{Oid, Proof};

use super::{Gates, Halt, Seen, is_held_out};

impl Gates<'_> {
    /// Looks for something that the change turned green, in the cheapest places first. A test that
    /// failed on the base counts as it is only if the change is `clean` of findings.
    pub(super) async fn proof(&self, seen: &[Seen], clean: bool) -> Result<Proof, Halt> {
        if self.change.files().is_empty() {
            return Ok(Proof::Unproven);
        }
        let edits = self.change.with_new_tests();
        let turned = |red: &Observation| {
            let green = seen.iter().find(|it| *it.command() == red.result.command);
            green.map(|it| self.change.turned_green(red, &it.commit)).unwrap_or_default()
        };
        let first = |reds: &mut dyn Iterator<Item = &Observation>| {
            reds.map(turned).find(|tests| !tests.is_empty()).map(Proof::Proven)
        };
        if (clean || edits.is_empty())
            && let Some(proof) = first(&mut seen.iter().filter_map(|it| it.base.as_ref()))
        {
            return Ok(proof);
        }
        let tested = match edits.is_empty() {
            true => self.job.base.clone(),
            false => self.mix(&self.job.base, &edits).await?,
        };
        let names_tests = |command: &Arc<str>| {
            seen.iter().any(|it| it.command() == command && it.commit.tests.is_some())
        };
        let is_own = |command: &Arc<str>| {
            self.job.node.as_ref().is_none_or(|it| it.contract.commands().any(|it| it == command))
        };
        // The project's other checks were green before, or no change could have landed.
        let worth = |it: &&Arc<str>| !is_held_out(it) && (names_tests(it) || is_own(it));
        let (inert, rest): (Vec<_>, Vec<_>) =
            self.passed.iter().filter(worth).cloned().partition(|it| is_inert(it));
        let (tests, scripts): (Vec<_>, Vec<_>) = rest.into_iter().partition(names_tests);
        for (tree, commands) in [(&tested, tests), (&tested, scripts), (&self.job.base, inert)] {
            let reds = self.observe_some("new-tests", tree, &self.passed, &commands).await?;
            if let Some(proof) = first(&mut reds.iter()) {
                return Ok(proof);
            }
            let failed = reds.iter().filter(|it| !it.result.passed());
            let failed: Vec<_> = failed.map(|it| it.result.command.to_string()).collect();
            if !failed.is_empty() {
                return Ok(Proof::Proven(failed));
            }
        }
        // The node's own runner has had its say on the new tests.
        let ran_tests = seen.iter().any(|it| it.commit.tests.is_some());
        self.proof_by_project(if ran_tests { &self.job.base } else { &tested }).await
    }

    /// Tries the project's tests that were left for the merge queue. Changes share their run on the
    /// base, and only a known runner is worth another on `tested`.
    async fn proof_by_project(&self, tested: &Oid) -> Result<Proof, Halt> {
        let mut others = self.others();
        others.retain(|it| self.engine.0.checks.contains(it));
        let wanted: Vec<_> = others.iter().filter(|it| self.may_run_tests(it)).cloned().collect();
        let mut reds = self.observe_some("base", &self.job.base, &others, &wanted).await?;
        if *tested != self.job.base && reds.iter().all(|it| it.result.passed()) {
            let runners = reds.iter().filter(|it| it.tests.is_some());
            let runners: Vec<_> = runners.map(|it| it.result.command.clone()).collect();
            reds = self.observe_some("new-tests", tested, &others, &runners).await?;
        }
        reds.retain(|it| !it.result.passed());
        let failed: Vec<_> = reds.iter().map(|it| it.result.command.clone()).collect();
        let greens = self.observe_some("change", &self.job.commit, &others, &failed).await?;
        let turned = reds.iter().zip(&greens).find(|(_, green)| green.result.passed());
        Ok(turned.map_or(Proof::Unproven, |(red, green)| {
            let tests = self.change.turned_green(red, green);
            Proof::Proven(if tests.is_empty() {
                vec![red.result.command.to_string()]
            } else {
                tests
            })
        }))
    }
}
