//! A checkout in which one job's commands run in turn.

use std::path::PathBuf;
use std::sync::Arc;

use omac_core::Check;
use omac_evidence::report::{self, Observation, Runner, TestRun};
use omac_evidence::{CheckResult, CheckStatus, Oid};

use super::prepare::{Site, Step};
use super::{LocalEngine, LocalError, Result};
use crate::git::{Traces, files};
use crate::process::{Ending, Kind};

/// What follows a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manner {
    /// A second try.
    Thorough,
    /// Nothing: it ends the job.
    Hasty,
    /// The next command. The failure is remembered.
    MayFail,
}

/// Why a job's remaining commands are not run.
pub(super) enum Halt {
    Stopped,
    SetupFailed(Step),
    Fault(LocalError),
}

impl From<LocalError> for Halt {
    fn from(error: LocalError) -> Self {
        Self::Fault(error)
    }
}

pub(super) struct Bench<'a> {
    engine: &'a LocalEngine,
    site: Site,
    /// The state of the checkout, or `None` if it must be prepared before the next command.
    seen: Option<Traces>,
    /// The untracked paths that passing commands made. They stay for the commands after them.
    outputs: Vec<PathBuf>,
    /// No command comes after the present one.
    last: bool,
    manner: Manner,
}

impl<'a> Bench<'a> {
    pub(super) fn new(engine: &'a LocalEngine, site: Site, manner: Manner) -> Self {
        Self { engine, site, seen: None, outputs: Vec::new(), last: false, manner }
    }

    /// Fills each empty place of `results`.
    pub(super) async fn run_all(
        &mut self,
        tree: &Oid,
        checks: &[Check],
        results: &mut [Option<Observation>],
    ) -> Result<(), Halt> {
        let mut remaining = results.iter().filter(|result| result.is_none()).count();
        for ((number, check), place) in (1..).zip(checks).zip(results) {
            if place.is_none() {
                remaining -= 1;
                self.last = remaining == 0;
                let seen = self.judge(&format!("check-{number}"), check).await?;
                let left_files = seen.result.passed() && self.holds_files().await?;
                self.engine.passes().note(tree, &seen, left_files, self.manner == Manner::MayFail);
                if !place.insert(seen).result.passed() && self.manner == Manner::Hasty {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn judge(&mut self, name: &str, check: &Check) -> Result<Observation, Halt> {
        let first = self.run(name, &check.command, &[]).await?;
        if self.manner != Manner::Thorough || !first.deserves_another_try() {
            return Ok(observation(&first));
        }
        let second = self.run(&format!("{name}-again"), &check.command, &[]).await?;
        let mut seen = observation(&second);
        seen.result.flaky = second.exit.success();
        if check.earlier
            && second.deserves_another_try()
            && let Some(lifted) = report::lift_threshold(&check.command, &second.output)
        {
            let third = self.run(&format!("{name}-lifted"), &lifted.command, &lifted.env).await?;
            if third.exit.success() {
                seen.result.status = CheckStatus::BelowThreshold;
            }
        }
        Ok(seen)
    }

    /// Runs a command, and undoes what it must not leave for the next.
    async fn run(
        &mut self,
        name: &str,
        script: &str,
        options: &[(String, String)],
    ) -> Result<Step, Halt> {
        let before = match self.seen.take() {
            Some(seen) => seen,
            None => self.prepare().await?,
        };
        let step = self.engine.step(&self.site, Kind::Check, name, script, options).await?;
        if step.exit.ending == Ending::Stopped {
            return Err(Halt::Stopped);
        }
        let ends_the_job =
            if step.exit.success() { self.last } else { self.manner == Manner::Hasty };
        if ends_the_job {
            return Ok(step);
        }
        let mut after = self.traces().await?;
        let mut made = after.made_since(&before);
        made.retain(|path| !self.engine.0.recipe.keep.matches(path));
        if step.exit.success() {
            self.outputs.extend(made);
        } else if !made.is_empty() {
            // A command must not pass the second time on the strength of what it left the first.
            let tree = self.site.slot.tree();
            let remove = move || made.iter().try_for_each(|path| files::remove(&tree.join(path)));
            self.engine.work(move |_| Ok(remove()?)).await?;
            after = self.traces().await?;
        }
        self.seen = (!after.touched_since(&before)).then_some(after);
        Ok(step)
    }

    async fn prepare(&self) -> Result<Traces, Halt> {
        let recipe = &self.engine.0.recipe;
        let keep = recipe.keep.and(self.outputs.iter().cloned());
        match self.engine.prepare(&self.site, &keep).await? {
            Some(step) if step.exit.ending == Ending::Stopped => Err(Halt::Stopped),
            Some(step) => Err(Halt::SetupFailed(step)),
            None if recipe.setup.is_empty() && recipe.excluded.is_empty() && keep.is_empty() => {
                Ok(Traces::default())
            }
            None => Ok(self.traces().await?),
        }
    }

    async fn holds_files(&self) -> Result<bool> {
        if let Some(seen) = &self.seen {
            return Ok(seen.has_untracked());
        }
        let slot = Arc::clone(&self.site.slot);
        self.engine
            .work(move |shared| Ok(slot.checkout(&shared.repository).may_have_untracked()?))
            .await
    }

    async fn traces(&self) -> Result<Traces> {
        let slot = Arc::clone(&self.site.slot);
        self.engine.work(move |shared| Ok(slot.checkout(&shared.repository).traces()?)).await
    }
}

fn observation(step: &Step) -> Observation {
    let result = result(step);
    let tests = result.tests.map(|counts| Arc::new(TestRun::totals(Runner::Pytest, counts)));
    Observation { result, tests, reports: Arc::default() }
}

fn result(step: &Step) -> CheckResult {
    let (status, exit_code) = match step.exit.ending {
        Ending::Exited(0) => (CheckStatus::Passed, Some(0)),
        Ending::Exited(code) => (CheckStatus::Failed, Some(code)),
        Ending::TimedOut | Ending::Idle => (CheckStatus::TimedOut, None),
        Ending::Signalled(_) | Ending::Stopped => (CheckStatus::Failed, None),
    };
    CheckResult {
        command: Arc::clone(&step.command),
        status,
        exit_code,
        millis: u64::try_from(step.exit.duration.as_millis()).unwrap_or(u64::MAX),
        tail: step.tail(),
        log: step.log.clone(),
        tests: report::test_counts(&step.output),
        ..CheckResult::default()
    }
}

/// The result of a command whose checkout could not be set up.
pub(super) fn unprepared(check: &Check, setup: &Step) -> Observation {
    let (command, how) = (&setup.command, setup.exit.ending);
    let result = CheckResult {
        command: Arc::clone(&check.command),
        status: CheckStatus::Failed,
        tail: format!("The setup command `{command}` {how}:\n{}", setup.tail()),
        log: setup.log.clone(),
        ..CheckResult::default()
    };
    Observation { result, ..Observation::default() }
}
