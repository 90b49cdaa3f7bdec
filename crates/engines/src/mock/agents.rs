//! The mock engine's agents.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use omac_core::{AgentEnd, AgentJob, AgentRun, Role, build};
use omac_evidence::{Candidate, Oid, Review};

use super::{Begun, MockEngine, State, history, require};
use crate::process::Ending;
use crate::{Agents, EngineError, Stop};

#[async_trait]
impl Agents for MockEngine {
    async fn run_agent(&self, job: &AgentJob, stop: &Stop) -> Result<AgentRun, EngineError> {
        check_contract(job)?;
        let limit = Duration::from_millis(job.limit_ms);
        let in_time = !self.settings.hang && self.settings.delay <= limit;
        let takes = if in_time { self.settings.delay } else { limit };
        let (mut run, first) = {
            let State { history, begun, .. } = &mut *self.state();
            match begun.entry(job.id) {
                Entry::Occupied(earlier) => (earlier.get().clone(), false),
                Entry::Vacant(_) if stop.is_cancelled() => return Ok(AgentEnd::NotStarted.into()),
                Entry::Vacant(entry) => {
                    let run = Begun { head: history.head(&job.target), finished: takes.is_zero() };
                    (entry.insert(run).clone(), true)
                }
            }
        };
        if first && !run.finished {
            run.finished = stop.run_until_cancelled(tokio::time::sleep(takes)).await.is_some();
            self.state().begun.insert(job.id, run.clone());
        }
        let failed = |reason| AgentEnd::Failed { reason, tail: String::new() };
        let end = match job.role {
            _ if !run.finished => AgentEnd::Interrupted,
            _ if !in_time => failed(Ending::TimedOut.to_string()),
            Role::Reviewer => {
                AgentEnd::Reviewed(Review::approving(&job.obligations, &job.open_blockers).into())
            }
            Role::Planner | Role::Orchestrator | Role::Acceptor => match &job.brief {
                Some(brief) => AgentEnd::Wrote(self.paper(job.id, brief).into()),
                None => AgentEnd::Planned(format!("A mock plan for {}.", job.node.id).into()),
            },
            Role::Worker if self.settings.fail.contains(&job.node.id) => {
                failed("failed, as OMAC_MOCK_FAIL_KEYS asks".into())
            }
            Role::Worker => return Ok(delivery(job, run.head)),
            _ => failed("the mock engine has no agent for this role".into()),
        };
        let work = job.candidate.clone().filter(|_| job.role == Role::Worker);
        Ok(build!(AgentRun { work, ..end.into() }))
    }
}

fn check_contract(job: &AgentJob) -> Result<(), EngineError> {
    require(job.attempt > 0, job.id, "attempts count from 1")?;
    if job.role == Role::Reviewer {
        require(job.worker.as_ref() != Some(&job.agent), job.id, "nobody reviews their own work")?;
        let changed = job.candidate.as_ref().is_some_and(|change| !change.paths.is_empty());
        let written = job.brief.as_ref().is_some_and(|brief| brief.draft.is_some());
        require(changed || written, job.id, "only a change or a document is reviewed")?;
        require(!job.obligations.is_empty(), job.id, "a review has obligations")?;
    }
    Ok(())
}

/// A change to one path, within the node's scope if it has one.
fn delivery(job: &AgentJob, base: Oid) -> AgentRun {
    let scope = job.node.contract.scope_paths.first();
    let path = scope.map_or(job.node.id.as_str(), |path| path.trim_start_matches("./"));
    let work = build!(Candidate {
        commit: history::work_name(job.id),
        tree: history::tree_name(job.id),
        base,
        paths: vec![path.trim_matches('/').into()],
        unresolved: Vec::new(),
    });
    let end = AgentEnd::Delivered { summary: None };
    build!(AgentRun { work: Some(Arc::new(work)), edited: true, ..end.into() })
}
