//! A checkout in which one job's commands run in turn.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use omac_core::Check;
use omac_evidence::report::{self, Observation};
use omac_evidence::{CheckResult, CheckStatus, Oid, integrity};
use omac_manifest::{Flow, build};

use super::prepare::{Site, Step};
use super::probe::Probe;
use super::{LocalEngine, LocalError, Result, Shared};
use crate::git::{Traces, files};
use crate::process::{Ending, Kind, Record};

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

impl Halt {
    /// Halts if a setup command `failed`.
    pub(super) fn unless_prepared(failed: Option<Step>) -> Result<(), Self> {
        match failed {
            Some(step) if step.exit.ending == Ending::Stopped => Err(Self::Stopped),
            Some(step) => Err(Self::SetupFailed(step)),
            None => Ok(()),
        }
    }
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

    /// Runs each numbered command, and puts what is seen in its place. Breaks if that ends the job.
    pub(super) async fn run_all(
        &mut self,
        tree: &Oid,
        checks: Vec<(u32, &Check, &mut Option<Observation>)>,
    ) -> Result<ControlFlow<()>, Halt> {
        let mut checks = checks.into_iter();
        while let Some((number, check, place)) = checks.next() {
            self.last = checks.len() == 0;
            let seen = self.judge(&format!("check-{number}"), check).await?;
            let left_files = seen.result.passed() && self.holds_files().await?;
            self.engine.passes().note(tree, &seen, left_files, self.manner != Manner::Thorough);
            if !place.insert(seen).result.passed() && self.manner == Manner::Hasty {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn judge(&mut self, name: &str, check: &Check) -> Result<Observation, Halt> {
        let (first, seen) = self.run(name, &check.command, &[]).await?;
        if self.manner != Manner::Thorough || !first.deserves_another_try() {
            return Ok(seen);
        }
        let (second, mut seen) = self.run(&format!("{name}-again"), &check.command, &[]).await?;
        seen.result.flaky = second.exit.success();
        if check.earlier
            && second.deserves_another_try()
            && let Some(lifted) = report::lift_threshold(&check.command, &second.output)
        {
            let third = self.run(&format!("{name}-lifted"), &lifted.command, &lifted.env).await?;
            if third.0.exit.success() {
                seen.result.status = CheckStatus::BelowThreshold;
            }
        }
        Ok(seen)
    }

    /// Runs a command with the probes in place.
    async fn watch(
        &self,
        name: &str,
        script: &str,
        options: &[(String, String)],
    ) -> Result<(Step, Observation), Halt> {
        let (slot, mut set) =
            (Arc::clone(&self.site.slot), self.engine.variables(&self.site, options));
        let lay =
            move |shared: &Shared| Ok((Probe::lay(&slot, &shared.supervisor, &mut set)?, set));
        let (probe, set) = self.engine.work(lay).await?;
        let (slot, record) = (Arc::clone(&self.site.slot), self.site.record_of(name));
        let command = self.site.command(Kind::Check, script, &record, set).writable(probe.out());
        let step = self.engine.step(&self.site, command, script).await?;
        if step.exit.ending == Ending::Stopped {
            return Err(Halt::Stopped);
        }
        let runs_code = !integrity::is_inert(script);
        let collect = move |shared: &Shared| {
            let checkout = slot.checkout(&shared.repository);
            let touched = runs_code.then(|| checkout.touched(integrity::belongs_to_tests));
            let touched = Arc::new(touched.transpose()?.unwrap_or_default());
            Ok((probe.collect(&Record::new(record).log(), &checkout.untracked()?), touched))
        };
        let ((tests, reports), touched) = self.engine.work(collect).await?;
        let result =
            build!(CheckResult { tests: tests.as_ref().map(|run| run.counts), ..result(&step) });
        Ok((
            step,
            build!(Observation {
                result,
                tests: tests.map(Arc::new),
                reports: Arc::new(reports),
                touched
            }),
        ))
    }

    /// Runs a command, and undoes what it must not leave for the next.
    async fn run(
        &mut self,
        name: &str,
        script: &str,
        options: &[(String, String)],
    ) -> Result<(Step, Observation), Halt> {
        if Flow::label_of(script).is_some() {
            return self.run_alone(name, script).await;
        }
        let before = match self.seen.take() {
            Some(seen) => seen,
            None => self.prepare().await?,
        };
        let (step, observed) = self.watch(name, script, options).await?;
        let ends_the_job =
            if step.exit.success() { self.last } else { self.manner == Manner::Hasty };
        if ends_the_job {
            return Ok((step, observed));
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
        Ok((step, observed))
    }

    /// Runs a command that must find nothing that an earlier one left, in files or temp files.
    async fn run_alone(&mut self, name: &str, script: &str) -> Result<(Step, Observation), Halt> {
        (self.seen, self.outputs) = (None, Vec::new());
        let temp = self.site.slot.temp();
        self.engine.work(move |_| Ok(files::remove(&temp)?)).await?;
        self.prepare().await?;
        self.watch(name, script, &[]).await
    }

    async fn prepare(&self) -> Result<Traces, Halt> {
        let recipe = &self.engine.0.recipe;
        let keep = recipe.keep.and(self.outputs.iter().cloned());
        Halt::unless_prepared(self.engine.prepare(&self.site, &keep).await?)?;
        if recipe.setup.is_empty() && recipe.excluded.is_empty() && keep.is_empty() {
            return Ok(Traces::default());
        }
        Ok(self.traces().await?)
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

/// How a step ended.
pub(super) fn result(step: &Step) -> CheckResult {
    let (status, exit_code) = match step.exit.ending {
        Ending::Exited(0) => (CheckStatus::Passed, Some(0)),
        Ending::Exited(code) => (CheckStatus::Failed, Some(code)),
        Ending::TimedOut | Ending::Idle => (CheckStatus::TimedOut, None),
        Ending::Signalled(_) | Ending::Stopped => (CheckStatus::Failed, None),
    };
    build!(CheckResult {
        command: Arc::clone(&step.command),
        status,
        exit_code,
        millis: u64::try_from(step.exit.duration.as_millis()).unwrap_or(u64::MAX),
        tail: step.tail(),
        log: step.log.clone()
    })
}

/// The result of a command whose checkout could not be set up.
pub(super) fn unprepared(check: &Check, setup: &Step) -> Observation {
    let (command, how) = (&setup.command, setup.exit.ending);
    let result = build!(CheckResult {
        command: Arc::clone(&check.command),
        status: CheckStatus::Failed,
        tail: format!("The setup command `{command}` {how}:\n{}", setup.tail()),
        log: setup.log.clone()
    });
    build!(Observation { result })
}
