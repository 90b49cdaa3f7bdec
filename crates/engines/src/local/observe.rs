//! Running commands for what they show, beyond their verdicts.

use std::collections::BTreeSet;
use std::sync::Arc;

use omac_core::{Check, CheckJob, JobId};
use omac_evidence::report::{self, Observation};
use omac_evidence::{Finding, Measured, Oid};
use omac_manifest::Contract;

use super::bench::Manner;
use super::{LocalEngine, Result};
use crate::Stop;

/// How [`LocalEngine::observe_commands`] runs its commands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct How {
    /// A word for the names of the logs, such as `base`.
    pub label: &'static str,
    /// How long one command may run.
    pub limit_ms: u64,
    /// Failures are expected: none gets a second try, and each stands for later calls like this.
    pub may_fail: bool,
}

impl How {
    /// For commands that are expected to pass.
    pub fn new(label: &'static str, limit_ms: u64) -> Self {
        Self { label, limit_ms, may_fail: false }
    }
}

impl LocalEngine {
    /// What each of `commands` does on a clean checkout of `commit`, or `None` after a stop. What
    /// has passed on that tree is not run again, nor is what another call is running there.
    pub async fn observe_commands(
        &self,
        job: JobId,
        commit: &Oid,
        commands: &[Arc<str>],
        how: How,
        stop: &Stop,
    ) -> Result<Option<Vec<Observation>>> {
        let checks = commands.iter().map(|it| Check::new(Arc::clone(it)));
        let job = CheckJob::new(job, commit.clone(), checks.collect(), how.limit_ms);
        let manner = if how.may_fail { Manner::MayFail } else { Manner::Thorough };
        let tree = self.tree_of(commit).await?;
        // Turns are taken in one order, so that no two calls wait for each other.
        let mut turns = Vec::new();
        for command in BTreeSet::from_iter(commands) {
            let turn = self.passes().turn(&tree, command);
            let Some(turn) = stop.run_until_cancelled(turn.lock_owned()).await else {
                return Ok(None);
            };
            if self.passes().get(&tree, command, how.may_fail).is_none() {
                turns.push(turn);
            }
        }
        let label = format!("{}-{}-", how.label, self.passes().next_number());
        self.run_job(&job, &tree, manner, label, stop).await
    }

    /// What the commands `seen` on `commit` show of the contract's coverage, metrics and artifacts,
    /// and which of those are unmet.
    pub async fn measure(
        &self,
        contract: &Contract,
        commit: &Oid,
        seen: &[Observation],
    ) -> Result<(Vec<Measured>, Vec<Finding>)> {
        let (mut tracked, commit) = (Vec::new(), commit.clone());
        if contract.integration_gates.iter().any(|gate| !gate.artifacts.is_empty()) {
            tracked = self.work(move |shared| Ok(shared.repository.every_path(&commit)?)).await?;
        }
        Ok(report::measure(contract, seen, &tracked))
    }
}
