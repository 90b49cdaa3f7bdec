//! Running a job's commands on a clean checkout of its commit.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use omac_core::{Check, CheckJob, Checked, InspectJob, Inspected};
use omac_evidence::Oid;
use omac_evidence::report::Observation;
use omac_manifest::HeldOut;

use super::bench::{Bench, Halt, Manner, unprepared};
use super::passes::Passes;
use super::pool::{Pool, Slot};
use super::prepare::Site;
use super::{LocalEngine, Result};
use crate::{Checks, EngineError, Stop};

#[async_trait]
impl Checks for LocalEngine {
    async fn run_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        Ok(self.check(job, stop, Manner::Thorough).await?)
    }

    async fn inspect(&self, job: &InspectJob, stop: &Stop) -> Result<Inspected, EngineError> {
        Ok(self.run_gates(job, stop).await?)
    }

    async fn try_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        Ok(self.check(job, stop, Manner::Hasty).await?)
    }
}

impl LocalEngine {
    async fn check(&self, job: &CheckJob, stop: &Stop, manner: Manner) -> Result<Checked> {
        let tree = self.tree_of(&job.commit).await?;
        Ok(match self.run_job(job, &tree, manner, String::new(), stop).await? {
            Some(seen) => Checked::Results(seen.into_iter().map(|it| it.result).collect()),
            None => Checked::Interrupted,
        })
    }

    /// Runs those of the job's commands that no earlier run on `tree` stands for. The names of the
    /// records start with `label`. After a stop there is no answer.
    pub(super) async fn run_job(
        &self,
        job: &CheckJob,
        tree: &Oid,
        manner: Manner,
        label: String,
        stop: &Stop,
    ) -> Result<Option<Vec<Observation>>> {
        let mut results = self.reusable(tree, &job.checks, manner);
        if job.fresh {
            results.fill(None);
        }
        match self.fill(job, tree, manner, (label, stop), &mut results).await {
            Ok(()) => {}
            Err(Halt::Stopped) => return Ok(None),
            Err(Halt::Fault(error)) => return Err(error),
            Err(Halt::SetupFailed(step)) => {
                results = job.checks.iter().map(|check| Some(unprepared(check, &step))).collect();
            }
        }
        Ok(Some(results.into_iter().flatten().collect()))
    }

    /// Runs the commands that have no result, the held-out ones last.
    async fn fill(
        &self,
        job: &CheckJob,
        tree: &Oid,
        manner: Manner,
        (label, stop): (String, &Stop),
        results: &mut [Option<Observation>],
    ) -> Result<(), Halt> {
        let places = (1..).zip(&job.checks).zip(results).filter(|(_, place)| place.is_none());
        let (held_out, ordinary): (Vec<_>, Vec<_>) = places
            .map(|((number, check), place)| (number, check, place))
            .partition(|it| HeldOut::named_by(&it.1.command).is_some());
        if stop.is_cancelled() && held_out.len() + ordinary.len() > 0 {
            return Err(Halt::Stopped);
        }
        if !ordinary.is_empty() {
            let slot = self.lease(Pool::Checks, job.id).await?;
            let site = self.site(job, &slot, label.clone(), stop);
            let ended = Bench::new(self, site, manner).run_all(tree, ordinary).await;
            self.settle(&slot).await?;
            if ended?.is_break() {
                return Ok(());
            }
        }
        for (_, check, place) in held_out {
            let name = HeldOut::named_by(&check.command).unwrap_or_default();
            let seen = self.run_held_out(job, (check, name), manner, &label, stop).await?;
            self.passes().note(tree, place.insert(seen), false, manner == Manner::MayFail);
        }
        Ok(())
    }

    pub(super) fn site(
        &self,
        job: &CheckJob,
        slot: &Arc<Slot>,
        label: String,
        stop: &Stop,
    ) -> Site {
        Site {
            slot: Arc::clone(slot),
            commit: job.commit.clone(),
            target: None,
            record: self.0.records.job(job.id),
            label,
            limit: Duration::from_millis(job.limit_ms),
            stop: stop.clone(),
        }
    }

    /// The earlier runs that stand. One that left files is run again if a command after it must
    /// run, since that may test what it built.
    fn reusable(&self, tree: &Oid, checks: &[Check], manner: Manner) -> Vec<Option<Observation>> {
        let passes = self.passes();
        let earlier = |check: &Check| passes.get(tree, &check.command, manner == Manner::MayFail);
        let known: Vec<_> = checks.iter().map(earlier).collect();
        let must_run = |(run, check): (&Option<_>, &Check)| {
            run.is_none() && HeldOut::named_by(&check.command).is_none()
        };
        let last_to_run = known.iter().zip(checks).rposition(must_run);
        let stands = |at, left_files: bool| !left_files || Some(at) > last_to_run;
        (known.into_iter().enumerate())
            .map(|(at, run)| Some(run.filter(|run| stands(at, run.left_files))?.seen))
            .collect()
    }

    pub(super) async fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        let commit = commit.clone();
        self.work(move |shared| Ok(shared.repository.tree_of(&commit)?)).await
    }

    pub(super) fn passes(&self) -> MutexGuard<'_, Passes> {
        self.0.passes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
