//! A whole engine, in memory, and the conformance suite that every engine must pass.
//!
//! Its agents are scripted, its commits are sets of file names, and its one command is `exit N`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use omac_core::evidence::{Candidate, CheckResult, CheckStatus, Oid, Review};
use omac_core::{
    AdvanceJob, Advanced, AgentEnd, AgentJob, AgentRun, CheckJob, Checked, InspectJob, Inspected,
    JobId, MergeJob, Merged, ObserveJob, Observed, Role, Target, build,
};
use omac_engines::conformance::{self, Harness, Violation};
use omac_engines::{Agents, Checks, Engine, EngineError, Landing, Stop};
use tokio::sync::Mutex;

#[derive(Default)]
struct Toy {
    repository: Mutex<Repository>,
    /// A real engine keeps these on disk, so that a crash repeats no run.
    runs: Mutex<HashMap<JobId, AgentRun>>,
}

/// The empty name is the first commit, where every branch starts.
#[derive(Default)]
struct Repository {
    /// Each commit's parent and files.
    commits: HashMap<Oid, (Oid, BTreeSet<String>)>,
    branches: HashMap<String, Oid>,
}

impl Repository {
    fn head(&self, target: &Target) -> Oid {
        let origin = || self.branches.get(target.cut_from.as_ref()?.strip_prefix("refs/heads/")?);
        self.branches.get(&target.branch).or_else(origin).cloned().unwrap_or_default()
    }

    fn has(&self, target: &Target, commit: &Oid) -> bool {
        let parent = |child: &Oid| self.commits.get(child).map(|it| it.0.clone());
        std::iter::successors(Some(self.head(target)), parent).any(|it| it == *commit)
    }

    /// Makes a commit that adds `paths` to `parent`, and gives it with its tree.
    fn commit(&mut self, job: JobId, parent: &Oid, paths: &[String]) -> (Oid, Oid) {
        let mut files = self.commits.get(parent).map(|it| it.1.clone()).unwrap_or_default();
        files.extend(paths.iter().cloned());
        let (commit, tree) = (Oid::from(job.to_string()), format!("{files:?}").into());
        self.commits.insert(commit.clone(), (parent.clone(), files));
        (commit, tree)
    }
}

#[async_trait]
impl Agents for Toy {
    async fn run_agent(&self, job: &AgentJob, stop: &Stop) -> Result<AgentRun, EngineError> {
        let mut runs = self.runs.lock().await;
        let run = match (runs.get(&job.id), job.role) {
            (Some(earlier), _) => return Ok(earlier.clone()),
            _ if stop.is_cancelled() => return Ok(AgentEnd::NotStarted.into()),
            (_, Role::Worker) => {
                let mut repository = self.repository.lock().await;
                let (base, paths) = (repository.head(&job.target), vec![job.node.id.clone()]);
                let (commit, tree) = repository.commit(job.id, &base, &paths);
                let work = Some(Arc::new(build!(Candidate { commit, tree, base, paths })));
                let delivered = AgentEnd::Delivered { summary: None };
                build!(AgentRun { work, edited: true, ..delivered.into() })
            }
            (_, Role::Reviewer) => {
                let review = Review::approving(&job.obligations, &job.open_blockers);
                AgentEnd::Reviewed(review.into()).into()
            }
            _ => return Err(EngineError::new("this engine has only workers and reviewers")),
        };
        runs.insert(job.id, run.clone());
        Ok(run)
    }
}

#[async_trait]
impl Checks for Toy {
    async fn run_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        if stop.is_cancelled() {
            return Ok(Checked::Interrupted);
        }
        let results = job.checks.iter().map(|check| {
            let exit_code = check.command.strip_prefix("exit ").and_then(|it| it.parse().ok());
            let status =
                if exit_code == Some(0) { CheckStatus::Passed } else { CheckStatus::Failed };
            build!(CheckResult { command: check.command.clone(), status, exit_code })
        });
        Ok(Checked::Results(results.collect()))
    }

    /// A change here can only add files, so it cannot tamper with a test.
    async fn inspect(&self, _: &InspectJob, _: &Stop) -> Result<Inspected, EngineError> {
        Ok(Inspected::Seen(Arc::default()))
    }
}

#[async_trait]
impl Landing for Toy {
    async fn observe(&self, job: &ObserveJob) -> Result<Observed, EngineError> {
        let repository = self.repository.lock().await;
        let missing = job.landed.iter().filter(|it| !repository.has(&job.target, it)).cloned();
        Ok(build!(Observed { head: repository.head(&job.target), missing: missing.collect() }))
    }

    async fn merge(&self, job: &MergeJob) -> Result<Merged, EngineError> {
        let mut repository = self.repository.lock().await;
        let onto = job.after.clone().unwrap_or_else(|| repository.head(&job.target));
        let (commit, tree) = repository.commit(job.id, &onto, &job.candidate.paths);
        Ok(Merged::Clean { commit, tree, onto })
    }

    /// A compare-and-swap that is safe to repeat.
    async fn advance(&self, job: &AdvanceJob) -> Result<Advanced, EngineError> {
        let mut repository = self.repository.lock().await;
        if repository.head(&job.target) == job.onto {
            repository.branches.insert(job.target.branch.clone(), job.commit.clone());
        }
        Ok(if repository.has(&job.target, &job.commit) {
            Advanced::Landed
        } else {
            Advanced::Moved
        })
    }
}

impl Engine for Toy {}

impl Harness for Toy {
    fn engine(&self) -> &dyn Engine {
        self
    }

    fn branch(&self) -> &str {
        "main"
    }

    fn worker(&self) -> &str {
        "ada"
    }

    fn reviewer(&self) -> &str {
        "bob"
    }
}

#[tokio::main]
async fn main() -> Result<(), Violation> {
    conformance::run(&Toy::default()).await?;
    println!("it conforms");
    Ok(())
}
