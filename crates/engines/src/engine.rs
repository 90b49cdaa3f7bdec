//! What an engine must be able to do.

use async_trait::async_trait;
use omac_core::{
    AdvanceJob, Advanced, AgentJob, AgentRun, CheckJob, Checked, InspectJob, Inspected, Job,
    MergeJob, Merged, ObserveJob, Observed, Outcome,
};
/// Asks a running job to stop. The job still returns, within three seconds and the time that it
/// takes to save the work.
pub use tokio_util::sync::CancellationToken as Stop;

/// Why an engine could not do a job. It is never held against the change.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct EngineError(Box<dyn std::error::Error + Send + Sync>);

impl EngineError {
    /// Wraps an engine's own error, whose message names the cause and the next step.
    pub fn new(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(error.into())
    }
}

/// Runs agents.
#[async_trait]
pub trait Agents: Send + Sync {
    /// Runs the agent, at most once for each job id, across crashes too. Asked again, it returns
    /// the finished run, or `Interrupted` with the work that a cut-off run left.
    async fn run_agent(&self, job: &AgentJob, stop: &Stop) -> Result<AgentRun, EngineError>;
}

/// Runs checks.
#[async_trait]
pub trait Checks: Send + Sync {
    /// Runs the commands on a clean checkout of the commit.
    async fn run_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError>;

    /// Puts a change whose commands have passed through the integrity gates.
    async fn inspect(&self, job: &InspectJob, stop: &Stop) -> Result<Inspected, EngineError>;

    /// Finds out cheaply whether the commands all pass. A failure need not be run again, and the
    /// results may end with it.
    async fn try_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        self.run_checks(job, stop).await
    }
}

/// Lands changes. These jobs are short and are never cancelled.
#[async_trait]
pub trait Landing: Send + Sync {
    /// Reads a target.
    async fn observe(&self, job: &ObserveJob) -> Result<Observed, EngineError>;
    /// Makes the commit that would land.
    async fn merge(&self, job: &MergeJob) -> Result<Merged, EngineError>;
    /// Moves a target, at most once however often it is asked.
    async fn advance(&self, job: &AdvanceJob) -> Result<Advanced, EngineError>;
}

/// Performs every kind of job.
#[async_trait]
pub trait Engine: Agents + Checks + Landing {
    /// Whether jobs change anything outside this process. If they do not, the driver need not
    /// wait for the journal before it starts one.
    fn has_side_effects(&self) -> bool {
        true
    }

    /// Says that no more outcomes will be recorded. From now on a stop leaves agents on other
    /// machines running, since their jobs will be issued again.
    fn let_go(&self) {}

    /// Performs `job` with the method for its kind.
    async fn perform(&self, job: &Job, stop: &Stop) -> Outcome {
        let outcome = match job {
            Job::Agent(job) => self.run_agent(job, stop).await.map(Box::new).map(Outcome::Ran),
            Job::Check(job) => self.run_checks(job, stop).await.map(Outcome::Checked),
            Job::Inspect(job) => self.inspect(job, stop).await.map(Outcome::Inspected),
            Job::Merge(job) => self.merge(job).await.map(Outcome::Merged),
            Job::Advance(job) => self.advance(job).await.map(Outcome::Advanced),
            Job::Observe(job) => self.observe(job).await.map(Outcome::Observed),
            Job::Request(_) => {
                Err(EngineError::new("pull requests are a forge's to handle, not an engine's"))
            }
            Job::Vet(_) | Job::Publish(_) => Err(EngineError::new(
                "documents are the host's to vet and publish, not an engine's",
            )),
            _ => Err(EngineError::new("this kind of job is unknown here; upgrade omac-engines")),
        };
        outcome.unwrap_or_else(|error| Outcome::Fault(error.to_string()))
    }
}
