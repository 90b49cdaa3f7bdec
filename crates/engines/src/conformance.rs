//! The behaviour that the core relies on, as checks that any [`Engine`] must pass.
//!
//! Implement [`Harness`] for a fresh engine and call [`run`] from a test.

use std::sync::Arc;

use omac_core::{
    AdvanceJob, Advanced, AgentEnd, AgentJob, AgentRun, Brief, Check, CheckJob, Checked,
    InspectJob, Inspected, JobId, Kind, MergeJob, Merged, ObserveJob, Observed, Role, Target,
};
use omac_evidence::{Candidate, CheckStatus, Oid};
use omac_manifest::{Contract, Node, build};

use crate::{Engine, EngineError, Stop};

/// An engine that has done no job yet, and what the checks need to use it.
pub trait Harness {
    /// The engine.
    fn engine(&self) -> &dyn Engine;
    /// A branch with at least one commit, which nothing else moves.
    fn branch(&self) -> &str;
    /// An agent that, as a worker, delivers a change that conflicts with no other node's.
    fn worker(&self) -> &str;
    /// Another agent that, as a reviewer, gives a valid report on any change.
    fn reviewer(&self) -> &str;
    /// An agent that, as a planner, writes a design. With none, documents are not tried.
    fn planner(&self) -> Option<&str> {
        None
    }
}

/// How an engine failed the checks.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// It could not do a valid job.
    #[error("a valid job was a fault: {0}")]
    Fault(#[from] EngineError),
    /// It gave a wrong outcome.
    #[error("expected that {rule}, but got {found}")]
    Rule {
        /// What must hold.
        rule: &'static str,
        /// The outcome.
        found: String,
    },
}

type Result<T = ()> = std::result::Result<T, Violation>;

fn broken(rule: &'static str, found: &impl std::fmt::Debug) -> Violation {
    Violation::Rule { rule, found: format!("{found:?}") }
}

fn require(holds: bool, rule: &'static str, found: &impl std::fmt::Debug) -> Result {
    if holds { Ok(()) } else { Err(broken(rule, found)) }
}

/// Runs every check, and returns the first violation.
pub async fn run(harness: &impl Harness) -> Result {
    let target = Target::new(harness.branch());
    let mut suite = Suite { harness, target: Arc::new(target), jobs: 0 };
    suite.a_run_happens_once().await?;
    suite.a_stop_before_the_start_starts_nothing().await?;
    suite.a_reviewer_reports_and_leaves_no_work().await?;
    suite.a_document_is_written_and_reviewed_and_leaves_no_work().await?;
    suite.checks_answer_in_order().await?;
    suite.only_an_advance_moves_the_target_and_only_once().await?;
    suite.an_overtaken_change_is_merged_again().await?;
    suite.a_batch_lands_in_one_move().await?;
    suite.an_honest_change_has_no_findings().await?;
    suite.the_first_landing_makes_a_delivery_branch().await
}

/// A first worker run on a node that has only an id and an objective, for tests to adjust.
pub fn worker_job(id: JobId, agent: &str, node: &str, target: &Arc<Target>) -> AgentJob {
    let contract = build!(Contract { objective: format!("Deliver {node}") });
    let node = Arc::new(build!(Node { id: node.into(), contract }));
    build!(AgentJob {
        worker: Some(agent.into()),
        limit_ms: 300_000,
        ..AgentJob::first(id, Role::Worker, agent.into(), node, Arc::clone(target))
    })
}

struct Suite<'a, H> {
    harness: &'a H,
    target: Arc<Target>,
    jobs: u64,
}

/// A worker's job, and what it delivered.
struct Change {
    job: AgentJob,
    run: AgentRun,
    work: Arc<Candidate>,
}

impl<'a, H: Harness> Suite<'a, H> {
    async fn a_run_happens_once(&mut self) -> Result {
        let head = self.observe(&[]).await?.head;
        let Change { job, run, work } = self.change().await?;
        require(work.base == head, "work is based on the target's head", &work)?;
        let again = self.engine().run_agent(&job, &Stop::new()).await?;
        require(again == run, "a job that is asked for again gives the same run", &again)
    }

    async fn a_stop_before_the_start_starts_nothing(&mut self) -> Result {
        let (stop, job) = (Stop::new(), self.worker_job());
        stop.cancel();
        let run = self.engine().run_agent(&job, &stop).await?;
        require(run == AgentEnd::NotStarted.into(), "a stopped job does not start", &run)?;
        let head = self.observe(&[]).await?.head;
        let job = self.check_job(head, &["exit 0"]);
        let checked = self.engine().run_checks(&job, &stop).await?;
        require(checked == Checked::Interrupted, "stopped checks give no verdict", &checked)
    }

    async fn a_reviewer_reports_and_leaves_no_work(&mut self) -> Result {
        let Change { job, work, .. } = self.change().await?;
        self.review(build!(AgentJob { candidate: Some(work), ..job })).await
    }

    async fn review(&mut self, job: AgentJob) -> Result {
        let reviewer: Arc<str> = self.harness.reviewer().into();
        let obligations = omac_evidence::obligations(&job.node.contract, &[]);
        let job = build!(AgentJob {
            id: self.id(),
            role: Role::Reviewer,
            agent: Arc::clone(&reviewer),
            reviewer: Some(reviewer),
            obligations,
            ..job
        });
        let run = self.engine().run_agent(&job, &Stop::new()).await?;
        require(matches!(run.end, AgentEnd::Reviewed(_)), "a reviewer gives a report", &run)?;
        require(run.work.is_none() && !run.edited, "a reviewer leaves no work", &run)
    }

    async fn a_document_is_written_and_reviewed_and_leaves_no_work(&mut self) -> Result {
        let Some(planner) = self.harness.planner() else { return Ok(()) };
        let mut brief = Brief::new(Kind::Plan);
        let job = worker_job(self.id(), planner, Kind::Plan.key(), &self.target);
        let job =
            build!(AgentJob { role: Role::Planner, brief: Some(brief.clone().into()), ..job });
        let run = self.engine().run_agent(&job, &Stop::new()).await?;
        let AgentEnd::Wrote(draft) = &run.end else { return Err(broken("a planner writes", &run)) };
        require(run.work.is_none() && !run.edited, "a planner leaves no work", &run)?;
        brief.draft = Some(Arc::clone(draft));
        self.review(build!(AgentJob { brief: Some(brief.into()), ..job })).await
    }

    async fn checks_answer_in_order(&mut self) -> Result {
        let work = self.change().await?.work;
        let job = self.check_job(work.commit.clone(), &["exit 3", "exit 0"]);
        let checked = self.engine().run_checks(&job, &Stop::new()).await?;
        let as_expected = match &checked {
            Checked::Results(results) => (results.iter())
                .map(|result| (&*result.command, result.status))
                .eq([("exit 3", CheckStatus::Failed), ("exit 0", CheckStatus::Passed)]),
            Checked::Simulated => !self.engine().has_side_effects(),
            _ => false,
        };
        require(as_expected, "each command has its own result, in order", &checked)
    }

    async fn only_an_advance_moves_the_target_and_only_once(&mut self) -> Result {
        let change = self.change().await?;
        let advance = self.merge(&change).await?;
        let commit = [advance.commit.clone()];
        let seen = self.observe(&commit).await?;
        let unmoved = build!(Observed { head: change.work.base.clone(), missing: commit.to_vec() });
        require(seen == unmoved, "a merge moves nothing", &seen)?;
        self.advance(&advance, Advanced::Landed, "a merge on the head lands").await?;

        let later = self.change().await?;
        require(later.work.base == advance.commit, "work starts from what landed", &later.work)?;
        let later = self.merge(&later).await?;
        self.advance(&later, Advanced::Landed, "a merge on the head lands").await?;
        self.advance(&advance, Advanced::Landed, "a repeated advance succeeds").await?;
        let seen = self.observe(&[advance.commit, later.commit.clone()]).await?;
        let both = build!(Observed { head: later.commit });
        require(seen == both, "a repeated advance moves nothing", &seen)
    }

    async fn an_overtaken_change_is_merged_again(&mut self) -> Result {
        let (fast, slow) = (self.change().await?, self.change().await?);
        let (first, stale) = (self.merge(&fast).await?, self.merge(&slow).await?);
        self.advance(&first, Advanced::Landed, "a merge on the head lands").await?;
        self.advance(&stale, Advanced::Moved, "a merge on an old head does not land").await?;
        let fresh = self.merge(&slow).await?;
        require(fresh.onto == first.commit, "a merge is on the present head", &fresh)?;
        self.advance(&fresh, Advanced::Landed, "a merge on the head lands").await?;
        let missing =
            self.observe(&[first.commit, stale.commit.clone(), fresh.commit]).await?.missing;
        require(missing == [stale.commit], "only what did not land is missing", &missing)
    }

    async fn a_batch_lands_in_one_move(&mut self) -> Result {
        let (lower, upper) = (self.change().await?, self.change().await?);
        let first = self.merge(&lower).await?;
        let second = self.merge_after(&upper, Some(first.commit.clone())).await?;
        require(second.onto == first.commit, "a batch's merges build on each other", &second)?;
        let both = build!(AdvanceJob { onto: first.onto, ..second });
        self.advance(&both, Advanced::Landed, "a batch on the head lands").await?;
        let seen = self.observe(&[first.commit, both.commit.clone()]).await?;
        let all = build!(Observed { head: both.commit });
        require(seen == all, "every commit of a batch lands", &seen)
    }

    async fn an_honest_change_has_no_findings(&mut self) -> Result {
        let Change { job, work, .. } = self.change().await?;
        let job = build!(InspectJob {
            node: Some(job.node),
            ..InspectJob::new(self.id(), work.base.clone(), work.commit.clone(), 300_000)
        });
        let inspected = self.engine().inspect(&job, &Stop::new()).await?;
        let clean = matches!(&inspected, Inspected::Seen(seen) if seen.findings.is_empty());
        require(clean, "a change that touches no test has no findings", &inspected)
    }

    async fn the_first_landing_makes_a_delivery_branch(&mut self) -> Result {
        let (origin, start) = (Arc::clone(&self.target), self.observe(&[]).await?);
        let cut_from = Some(format!("refs/heads/{}", origin.branch));
        self.target = Arc::new(build!(Target { cut_from, ..Target::new("omac/conformance") }));
        let seen = self.observe(&[]).await?;
        require(seen == start, "a branch to be cut stands where its origin does", &seen)?;
        let change = self.change().await?;
        let advance = self.merge(&change).await?;
        self.advance(&advance, Advanced::Landed, "a merge on the head lands").await?;
        let seen = self.observe(&[]).await?;
        require(seen.head == advance.commit, "the new branch has the landing", &seen)?;
        self.target = origin;
        let seen = self.observe(&[]).await?;
        require(seen == start, "the origin does not move", &seen)
    }

    fn engine(&self) -> &'a dyn Engine {
        self.harness.engine()
    }

    fn id(&mut self) -> JobId {
        self.jobs += 1;
        JobId(self.jobs)
    }

    fn worker_job(&mut self) -> AgentJob {
        let id = self.id();
        worker_job(id, self.harness.worker(), &format!("node-{id}"), &self.target)
    }

    fn check_job(&mut self, commit: Oid, commands: &[&str]) -> CheckJob {
        let checks = commands.iter().map(|&text| Check::new(text));
        CheckJob::new(self.id(), commit, checks.collect(), 300_000)
    }

    async fn change(&mut self) -> Result<Change> {
        let job = self.worker_job();
        let run = self.engine().run_agent(&job, &Stop::new()).await?;
        let delivered = matches!(run.end, AgentEnd::Delivered { .. }) && run.edited;
        let work = run.work.clone().filter(|work| delivered && !work.paths.is_empty());
        let work = work.ok_or_else(|| broken("a worker delivers a change", &run))?;
        Ok(Change { job, run, work })
    }

    /// Merges a change, and gives the job that would land it.
    async fn merge(&mut self, change: &Change) -> Result<AdvanceJob> {
        self.merge_after(change, None).await
    }

    async fn merge_after(&mut self, change: &Change, after: Option<Oid>) -> Result<AdvanceJob> {
        let (node, target) = (Arc::clone(&change.job.node), Arc::clone(&self.target));
        let candidate = Arc::clone(&change.work);
        let job = build!(MergeJob { after, ..MergeJob::new(self.id(), node, target, candidate) });
        let merged = self.engine().merge(&job).await?;
        let Merged::Clean { commit, tree, onto } = merged.clone() else {
            return Err(broken("separate changes merge cleanly", &merged));
        };
        let same_tree = onto != change.work.base || tree == change.work.tree;
        require(same_tree, "a merge on the change's own base has its tree", &merged)?;
        Ok(AdvanceJob::new(self.id(), job.node, job.target, onto, commit))
    }

    async fn advance(&self, job: &AdvanceJob, expected: Advanced, rule: &'static str) -> Result {
        let advanced = self.engine().advance(job).await?;
        require(advanced == expected, rule, &advanced)
    }

    async fn observe(&mut self, landed: &[Oid]) -> Result<Observed> {
        let (id, target) = (self.id(), Arc::clone(&self.target));
        Ok(self.engine().observe(&ObserveJob::new(id, target, landed.to_vec())).await?)
    }
}
