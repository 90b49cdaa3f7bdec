//! One review of a manifest itself, outside any delivery.

use std::sync::Arc;

use omac_core::evidence::{Candidate, Obligation, Review};
use omac_core::manifest::{Contract, Node};
use omac_core::{AgentEnd, AgentJob, Job, JobId, ObserveJob, Outcome, Role, Setback, State};
use omac_engines::Stop;
use omac_engines::multica::mirror::Mirror;
use omac_manifest::{EngineKind, Manifest, build};

use crate::engine::Started;
use crate::folder::Folder;
use crate::{Error, Project, Result};

/// More than any model can take in at once.
const LONGEST_PLAN: usize = 2 << 20;

const OBLIGATIONS: [(&str, &str); 4] = [
    ("dimension:authority", "The nodes together deliver what the plan sets out to, and no more."),
    ("dimension:structure", "Each node can be built once its prerequisites have landed."),
    ("dimension:ownership", "Nodes that may run at the same time do not need the same files."),
    ("dimension:evidence", "Each node's commands would fail if its objective were not met."),
];

/// What became of a manifest's review.
#[derive(Clone, Debug)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum PlanReview {
    /// There was none, for this reason.
    Skipped(&'static str),
    /// The reviewer's report.
    Given(Arc<Review>),
    /// The reviewer gave no valid report, for this reason.
    Missing(String),
}

impl Project {
    /// Has the first of `roles.reviewers` judge a manifest, in a throwaway checkout.
    pub async fn review_plan(&self, manifest: &Manifest, stop: &Stop) -> Result<PlanReview> {
        let policy = self.policy(manifest);
        let text = std::fs::read_to_string(&manifest.path).map_err(Error::at(&manifest.path))?;
        let reviewer = match (policy.reviewers.first(), self.config.engine) {
            (None, _) => return Ok(PlanReview::Skipped("`roles.reviewers` is empty")),
            (Some(reviewer), EngineKind::Mock) => reviewer.clone(),
            _ if self.repository().is_err() => {
                return Ok(PlanReview::Skipped("this is not a git repository"));
            }
            _ if text.len() > LONGEST_PLAN => {
                return Ok(PlanReview::Skipped("the manifest is over 2 MiB"));
            }
            (Some(reviewer), _) => reviewer.clone(),
        };
        let Folder { key, .. } = Folder::of(self, &manifest.path)?;
        let home = self.repository().map_or(std::env::temp_dir(), |it| it.common_dir().into());
        let records = tempfile::tempdir_in(&home).map_err(Error::at(&home))?;
        let (state, mirror) = (State::default(), Mirror::default());
        let Started { engine, multica, halt, .. } =
            self.engine_showing(&key, records.path().into(), &state, mirror.clone()).await?;
        if let Some(multica) = multica {
            self.check_team(&multica, &self.may_run(manifest, &policy, &state))?;
            let roster = multica.roster();
            if let Some(why) = roster.offline(&roster.agent(&reviewer)?.runtime_id) {
                return Ok(PlanReview::Missing(why));
            }
        }
        let target = Arc::new(self.default_target(manifest, &state)?);
        let look = ObserveJob::new(JobId(1), target.clone(), Vec::new());
        let head = engine.observe(&look).await.map_err(|it| Error::Engine(it.to_string()))?.head;

        let objective = "Judge the plan in the description, against the repository as it is. \
                         Nothing has been built yet, so there is no diff.";
        let node = build!(Node {
            id: "plan-check".into(),
            title: Some("Review a plan".into()),
            description: Some(text),
            contract: build!(Contract { objective: objective.into() })
        });
        let paths = vec![manifest.path.display().to_string()];
        let candidate = build!(Candidate { commit: head.clone(), base: head, paths });
        let obligation = |(id, requirement): (&'static str, &'static str)| {
            build!(Obligation {
                obligation_id: id.into(),
                category: "dimension".into(),
                requirement: requirement.into(),
                subject: None,
            })
        };
        let mut job = build!(AgentJob {
            reviewer: Some(reviewer),
            candidate: Some(Arc::new(candidate)),
            obligations: OBLIGATIONS.map(obligation).into(),
            allowance: policy.caps,
            limit_ms: policy.agent_ms,
            ..AgentJob::first(JobId(2), Role::Reviewer, reviewer.clone(), Arc::new(node), target)
        });
        let review = loop {
            let outcome = engine.perform(&Job::Agent(Box::new(job.clone())), stop).await;
            halt.check()?;
            let end = match outcome {
                Outcome::Ran(run) => run.end,
                Outcome::Fault(why) => return Err(Error::Engine(why)),
                _ => AgentEnd::NotStarted,
            };
            let setback = match end {
                AgentEnd::Reviewed(review) => break PlanReview::Given(review),
                AgentEnd::Malformed { errors } => Setback::Malformed { errors },
                AgentEnd::Failed { reason, tail } => Setback::RunFailed { reason, tail },
                AgentEnd::Outage { reason, .. } | AgentEnd::Denied { reason } => {
                    break PlanReview::Missing(reason);
                }
                _ => break PlanReview::Missing("it was stopped".into()),
            };
            if job.attempt >= policy.silent_reviews {
                break PlanReview::Missing(setback.to_string());
            }
            (job.id, job.attempt) = (JobId(job.id.0 + 1), job.attempt + 1);
            job.setback = Some(Arc::new(setback));
        };
        self.close_issue(mirror, &job.node.id, records.path());
        Ok(review)
    }
}
