//! Reading targets, making the commits that land, and moving targets to them.

use async_trait::async_trait;
use omac_core::{AdvanceJob, Advanced, MergeJob, Merged, ObserveJob, Observed};

use super::home::check_room;
use super::{LocalEngine, Result, Shared, names};
use crate::{EngineError, Landing};

#[async_trait]
impl Landing for LocalEngine {
    async fn observe(&self, job: &ObserveJob) -> Result<Observed, EngineError> {
        let ObserveJob { target, landed, .. } = job.clone();
        Ok(self.work(move |shared| Ok(shared.repository.observe(&target, &landed)?)).await?)
    }

    async fn merge(&self, job: &MergeJob) -> Result<Merged, EngineError> {
        let job = job.clone();
        Ok(self.work(move |shared| shared.merge(&job)).await?)
    }

    async fn advance(&self, job: &AdvanceJob) -> Result<Advanced, EngineError> {
        let job = job.clone();
        Ok(self.work(move |shared| shared.advance(&job)).await?)
    }
}

impl Shared {
    fn merge(&self, job: &MergeJob) -> Result<Merged> {
        let repository = &self.repository;
        check_room(repository.common_dir())?;
        let onto = job.after.clone().map_or_else(|| repository.head_of(&job.target), Ok)?;
        let merged = repository.merge(&onto, &job.candidate)?;
        if !merged.conflicts.is_empty() {
            return Ok(Merged::Conflict { paths: merged.conflicts });
        }
        let message = self.message(&job.node, job.summary.as_deref());
        let commit = repository.commit_to_land(&merged.tree, &onto, &message, self.home.path())?;
        Ok(Merged::Clean { commit, tree: merged.tree, onto })
    }

    fn advance(&self, job: &AdvanceJob) -> Result<Advanced> {
        // On a full disk a fast-forward would stop with some of the user's files written.
        check_room(self.repository.common_dir())?;
        let why = format!("omac: land {}", names::one_line(&job.node.id));
        let advanced = self.repository.advance(&job.target, &job.onto, &job.commit, &why);
        if !matches!(advanced, Ok(Advanced::Landed | Advanced::Moved)) {
            check_room(self.repository.common_dir())?;
        }
        Ok(advanced?)
    }
}
