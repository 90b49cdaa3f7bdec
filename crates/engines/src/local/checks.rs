//! Running a job's commands on a clean checkout of its commit.

use std::path::PathBuf;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use omac_core::{Check, CheckJob, Checked, InspectJob, Inspected};
use omac_evidence::{CheckResult, CheckStatus, Oid, report};

use super::passes::Passes;
use super::pool::Pool;
use super::prepare::{Site, Step};
use super::{LocalEngine, LocalError, Result};
use crate::git::{Traces, files};
use crate::process::{Ending, Kind};
use crate::{Checks, EngineError, Stop};

/// Why a job's remaining commands are not run.
enum Halt {
    Stopped,
    SetupFailed(Step),
    Fault(LocalError),
}

impl From<LocalError> for Halt {
    fn from(error: LocalError) -> Self {
        Self::Fault(error)
    }
}

#[async_trait]
impl Checks for LocalEngine {
    async fn run_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        self.check(job, stop, false).await
    }

    async fn inspect(&self, job: &InspectJob, stop: &Stop) -> Result<Inspected, EngineError> {
        Ok(self.run_gates(job, stop).await?)
    }

    async fn try_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        self.check(job, stop, true).await
    }
}

impl LocalEngine {
    async fn check(
        &self,
        job: &CheckJob,
        stop: &Stop,
        hasty: bool,
    ) -> Result<Checked, EngineError> {
        let commit = job.commit.clone();
        let tree = self.work(move |shared| Ok(shared.repository.tree_of(&commit)?)).await?;
        let mut results = self.reusable(&tree, &job.checks);
        if job.fresh {
            results.fill(None);
        }
        if results.iter().any(Option::is_none) {
            if stop.is_cancelled() {
                return Ok(Checked::Interrupted);
            }
            let site = Site {
                slot: self.lease(Pool::Checks, job.id).await?,
                commit: job.commit.clone(),
                target: None,
                record: self.0.records.job(job.id),
                limit: Duration::from_millis(job.limit_ms),
                stop: stop.clone(),
            };
            let mut bench =
                Bench { engine: self, site, seen: None, outputs: Vec::new(), last: false, hasty };
            let ended = bench.run_all(&tree, &job.checks, &mut results).await;
            self.settle(&bench.site.slot).await?;
            match ended {
                Ok(()) => {}
                Err(Halt::Stopped) => return Ok(Checked::Interrupted),
                Err(Halt::Fault(error)) => return Err(error.into()),
                Err(Halt::SetupFailed(step)) => {
                    results =
                        job.checks.iter().map(|check| Some(unprepared(check, &step))).collect();
                }
            }
        }
        Ok(Checked::Results(results.into_iter().flatten().collect()))
    }

    /// The earlier passes that stand. One that left files is run again if a command after it must
    /// run, since that may test what it built.
    fn reusable(&self, tree: &Oid, checks: &[Check]) -> Vec<Option<CheckResult>> {
        let passes = self.passes();
        let known: Vec<_> = checks.iter().map(|check| passes.get(tree, &check.command)).collect();
        let last_to_run = known.iter().rposition(Option::is_none);
        let stands = |at, left_files: bool| !left_files || Some(at) > last_to_run;
        (known.into_iter().enumerate())
            .map(|(at, pass)| Some(pass.filter(|pass| stands(at, pass.left_files))?.result))
            .collect()
    }

    fn passes(&self) -> MutexGuard<'_, Passes> {
        self.0.passes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A checkout in which one job's commands run in turn.
struct Bench<'a> {
    engine: &'a LocalEngine,
    site: Site,
    /// The state of the checkout, or `None` if it must be prepared before the next command.
    seen: Option<Traces>,
    /// The untracked paths that passing commands made. They stay for the commands after them.
    outputs: Vec<PathBuf>,
    /// No command comes after the present one.
    last: bool,
    /// The first failure is final, and ends the job.
    hasty: bool,
}

impl Bench<'_> {
    async fn run_all(
        &mut self,
        tree: &Oid,
        checks: &[Check],
        results: &mut [Option<CheckResult>],
    ) -> Result<(), Halt> {
        let mut remaining = results.iter().filter(|result| result.is_none()).count();
        for ((number, check), place) in (1..).zip(checks).zip(results) {
            if place.is_none() {
                remaining -= 1;
                self.last = remaining == 0;
                let result = self.judge(&format!("check-{number}"), check).await?;
                let left_files = result.passed() && self.holds_files().await?;
                self.engine.passes().note(tree, &result, left_files);
                if !place.insert(result).passed() && self.hasty {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn judge(&mut self, name: &str, check: &Check) -> Result<CheckResult, Halt> {
        let first = self.run(name, &check.command, &[]).await?;
        if self.hasty || !first.deserves_another_try() {
            return Ok(result(&first));
        }
        let second = self.run(&format!("{name}-again"), &check.command, &[]).await?;
        let mut result = CheckResult { flaky: second.exit.success(), ..result(&second) };
        if check.earlier
            && second.deserves_another_try()
            && let Some(lifted) = report::lift_threshold(&check.command, &second.output)
        {
            let third = self.run(&format!("{name}-lifted"), &lifted.command, &lifted.env).await?;
            if third.exit.success() {
                result.status = CheckStatus::BelowThreshold;
            }
        }
        Ok(result)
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
        let ends_the_job = if step.exit.success() { self.last } else { self.hasty };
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
fn unprepared(check: &Check, setup: &Step) -> CheckResult {
    let (command, how) = (&setup.command, setup.exit.ending);
    CheckResult {
        command: Arc::clone(&check.command),
        status: CheckStatus::Failed,
        tail: format!("The setup command `{command}` {how}:\n{}", setup.tail()),
        log: setup.log.clone(),
        ..CheckResult::default()
    }
}
