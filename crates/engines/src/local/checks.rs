//! Running a job's commands on a clean checkout of its commit.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use omac_core::{Check, CheckJob, Checked, InspectJob, Inspected};
use omac_evidence::Oid;
use omac_evidence::report::Observation;

use super::bench::{Bench, Halt, Manner, unprepared};
use super::passes::Passes;
use super::pool::Pool;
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
        if results.iter().any(Option::is_none) {
            if stop.is_cancelled() {
                return Ok(None);
            }
            let slot = self.lease(Pool::Checks, job.id).await?;
            let site = Site {
                slot: Arc::clone(&slot),
                commit: job.commit.clone(),
                target: None,
                record: self.0.records.job(job.id),
                label,
                limit: Duration::from_millis(job.limit_ms),
                stop: stop.clone(),
            };
            let ended =
                Bench::new(self, site, manner).run_all(tree, &job.checks, &mut results).await;
            self.settle(&slot).await?;
            match ended {
                Ok(()) => {}
                Err(Halt::Stopped) => return Ok(None),
                Err(Halt::Fault(error)) => return Err(error),
                Err(Halt::SetupFailed(step)) => {
                    results =
                        job.checks.iter().map(|check| Some(unprepared(check, &step))).collect();
                }
            }
        }
        Ok(Some(results.into_iter().flatten().collect()))
    }

    /// The earlier runs that stand. One that left files is run again if a command after it must
    /// run, since that may test what it built.
    fn reusable(&self, tree: &Oid, checks: &[Check], manner: Manner) -> Vec<Option<Observation>> {
        let passes = self.passes();
        let earlier = |check: &Check| passes.get(tree, &check.command, manner == Manner::MayFail);
        let known: Vec<_> = checks.iter().map(earlier).collect();
        let last_to_run = known.iter().rposition(Option::is_none);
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
