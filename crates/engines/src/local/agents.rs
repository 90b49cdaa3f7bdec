//! Running an agent in a checkout, at most once for each job.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use omac_core::{AgentEnd, AgentJob, AgentRun, JobId, Role};
use omac_evidence::Oid;
use serde::{Deserialize, Serialize};

use super::claim::{self, Claim, Saved, Work};
use super::pool::{Pool, Slot, TREE};
use super::prepare::{Site, patterns};
use super::variables::variables;
use super::{LocalEngine, LocalError, Result, Shared, names, records, submodules};
use crate::agent::Place;
use crate::git::{Baseline, Lock, files};
use crate::process::{Ending, Recovered, Supervisor};
use crate::{Agents, EngineError, Stop};

/// The most of a change that a reviewer is handed. It has the checkout for the rest.
pub(super) const MAX_DIFF_BYTES: usize = 256 << 10;

/// In a job's record: its [`Start`], written before the agent starts.
const STARTED: &str = "checkout.json";
/// In a job's record: its whole outcome.
const FINISHED: &str = "run.json";

/// Where a run takes place, and from what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Start {
    slot: u32,
    pub base: Oid,
    /// What is checked out.
    pub commit: Oid,
    pub conflicts: Vec<String>,
}

#[async_trait]
impl Agents for LocalEngine {
    async fn run_agent(&self, job: &AgentJob, stop: &Stop) -> Result<AgentRun, EngineError> {
        let finished = self.0.records.job(job.id).join(FINISHED);
        let run = match records::read(&finished)? {
            Some(run) => run,
            None => {
                let run = match self.recover(job).await? {
                    Some(run) => run,
                    None => self.run_anew(job, stop).await?,
                };
                if run.end != AgentEnd::NotStarted {
                    records::write(&finished, &run)?;
                }
                run
            }
        };
        self.remove_scratch(job.id).await;
        Ok(run)
    }
}

impl LocalEngine {
    async fn remove_scratch(&self, job: JobId) {
        let scratch = self.0.scratch(job);
        // The run counts whatever becomes of its scratch folder, which cleaning finds later.
        let _ = self.work(move |_| Ok(files::remove(&scratch)?)).await;
    }

    /// What became of the run, if an earlier omac started it.
    async fn recover(&self, job: &AgentJob) -> Result<Option<AgentRun>, EngineError> {
        let record = self.0.records.job(job.id);
        let Some(start) = records::read::<Start>(&record.join(STARTED))? else { return Ok(None) };
        let (id, number) = (job.id, start.slot);
        if let Some(slot) = self.work(move |shared| shared.reclaim(id, number)).await? {
            self.settle(&Arc::new(slot)).await?;
        }
        let place = self.0.place(job.id, &start);
        let run = self.0.runner.recover(job, &place).await?;
        Ok(run.map(|run| self.complete(job, run)).transpose()?)
    }

    async fn run_anew(&self, job: &AgentJob, stop: &Stop) -> Result<AgentRun, EngineError> {
        if stop.is_cancelled() {
            return Ok(AgentEnd::NotStarted.into());
        }
        let slot = self.lease(Pool::Agents, job.id).await?;
        let run = match self.get_ready(job, &slot, stop).await {
            Ok(Some(place)) => self.0.runner.run(job, &place, stop).await.map_err(EngineError::new),
            Ok(None) => Ok(AgentEnd::NotStarted.into()),
            Err(error) => Err(error.into()),
        };
        self.settle(&slot).await?;
        let record = self.0.records.job(job.id);
        if run.is_err() && matches!(Supervisor::recover(&record).await, Ok(Recovered::NeverStarted))
        {
            self.remove_scratch(job.id).await;
        }
        Ok(self.complete(job, run?)?)
    }

    /// Prepares the checkout and writes down what recovery needs. Gives `None` if it was stopped.
    async fn get_ready(
        &self,
        job: &AgentJob,
        slot: &Arc<Slot>,
        stop: &Stop,
    ) -> Result<Option<Place>> {
        let (owned, number) = (job.clone(), slot.number);
        let start = self.work(move |shared| shared.start(&owned, number)).await?;
        let site = Site {
            slot: Arc::clone(slot),
            commit: start.commit.clone(),
            target: Some((job.target.branch.clone(), start.base.clone())),
            record: self.0.records.job(job.id),
            label: String::new(),
            limit: self.0.recipe.limit,
            stop: stop.clone(),
        };
        let failed = self.prepare(&site, &self.0.recipe.keep).await?;
        if stop.is_cancelled() {
            return Ok(None);
        }
        // If the node's own work broke setup, the agent is the one who can see to it.
        let has_work = job.candidate.as_ref().is_some_and(|work| !work.paths.is_empty());
        if let Some(step) = failed.filter(|step| !has_work && step.exit.ending != Ending::Stopped) {
            let (command, how) = (step.command.to_string(), step.exit.ending.to_string());
            return Err(LocalError::Setup { command, how, tail: step.tail() });
        }
        let job = job.clone();
        self.work(move |shared| shared.hand_over(&job, &site.slot, &start).map(Some)).await
    }

    /// Adds the log and a worker's saved work to what the runner knows.
    fn complete(&self, job: &AgentJob, mut run: AgentRun) -> Result<AgentRun> {
        let record = self.0.records.job(job.id);
        run.log = self.0.records.log(&record);
        // A failure on a full disk costs no rework. The next run's start reports the disk.
        if matches!(run.end, AgentEnd::Failed { .. } | AgentEnd::Malformed { .. })
            && matches!(self.0.check_room(), Err(LocalError::DiskFull { .. }))
        {
            run.end = AgentEnd::Interrupted;
        }
        if job.role == Role::Worker && run.end != AgentEnd::NotStarted {
            match records::read(&claim::saved_file(&record))? {
                Some(Saved { candidate, edited, in_submodules }) => {
                    (run.work, run.edited) = (Some(candidate), edited);
                    run.end = submodules::ending(run.end, &in_submodules);
                }
                // Someone deleted the checkout first. That is no fault of the worker's.
                None => run.end = AgentEnd::Interrupted,
            }
        }
        Ok(run)
    }
}

impl Shared {
    fn scratch(&self, job: JobId) -> PathBuf {
        self.home.scratch().join(&self.records.instance).join(job.to_string())
    }

    fn place(&self, job: JobId, start: &Start) -> Place {
        let checkout = Pool::Agents.folder(&self.home, start.slot).join(TREE);
        let (inherited, theirs) = (self.supervisor.environment(), self.repository.work_tree());
        Place {
            variables: Vec::from_iter(variables(inherited, theirs, &checkout)),
            checkout,
            scratch: self.scratch(job),
            record: self.records.job(job),
            base: start.base.clone(),
            conflicts: start.conflicts.clone(),
            ..Place::default()
        }
    }

    /// Finds the commit that the run starts from.
    pub(super) fn start(&self, job: &AgentJob, slot: u32) -> Result<Start> {
        let given = job.brief.as_ref().and_then(|brief| brief.commit.clone());
        let head = || given.map_or_else(|| self.repository.head_of(&job.target), Ok);
        let (base, earlier) = match (job.role, job.candidate.as_deref()) {
            (Role::Worker, earlier) => (head()?, earlier),
            (Role::Reviewer, Some(change)) => (change.base.clone(), Some(change)),
            (Role::Reviewer, None) if job.brief.is_none() => return Err(LocalError::NoCandidate),
            _ => (head()?, None),
        };
        let Some(earlier) = earlier else {
            return Ok(Start { slot, commit: base.clone(), base, conflicts: Vec::new() });
        };
        let mut conflicts: BTreeSet<String> = earlier.unresolved.iter().cloned().collect();
        let mut commit = earlier.commit.clone();
        if earlier.base != base {
            let merged = self.repository.merge(&base, earlier)?;
            conflicts.extend(merged.conflicts);
            let message = self.message(&job.node, None);
            commit = self.repository.commit(&merged.tree, &base, &message, None)?;
        }
        Ok(Start { slot, base, commit, conflicts: Vec::from_iter(conflicts) })
    }

    /// The last steps before the agent starts.
    fn hand_over(&self, job: &AgentJob, slot: &Slot, start: &Start) -> Result<Place> {
        let record = self.records.job(job.id);
        files::fresh_folder(&self.scratch(job.id))?;
        files::remove(&claim::saved_file(&record))?;
        records::write(&record.join(STARTED), start)?;
        let mut place = self.place(job.id, start);
        let changed = job.candidate.as_ref().map_or(&[][..], |change| &change.paths);
        if job.role != Role::Worker {
            if job.role == Role::Reviewer && job.candidate.is_some() {
                place.diff =
                    Some(self.repository.diff(&start.base, &start.commit, MAX_DIFF_BYTES)?);
            }
            place.documents = self.lay_documents(&place.checkout, changed)?.handouts;
            return Ok(place);
        }
        let (checkout, excluded) =
            (slot.checkout(&self.repository), patterns(&self.recipe.excluded)?);
        let mut baseline = Baseline::default();
        if !self.recipe.setup.is_empty() {
            baseline = checkout.baseline(&excluded)?;
        }
        let (laid, tree) = (
            self.lay_documents(&place.checkout, changed)?,
            self.repository.tree_of(&start.commit)?,
        );
        let snapshot = || checkout.snapshot(&tree, &baseline, &excluded, &mut Vec::new());
        let with_documents = laid.wrote.then(snapshot).transpose()?;
        place.documents = laid.handouts;
        let mut claim = Claim::new(&self.records, job.id);
        claim.work = Some(Work {
            base: start.base.clone(),
            start: tree,
            with_documents,
            taken_documents: laid.taken,
            conflicted: !start.conflicts.is_empty(),
            baseline,
            excluded: self.recipe.excluded.clone(),
            ref_name: names::work_ref(&self.key, &job.node.id, job.id),
            message: self.message(&job.node, None),
            seconds: gix::date::Time::now_utc().seconds,
        });
        claim.put(slot)?;
        Ok(place)
    }

    /// Takes back the slot that a job was using, unless someone else has settled it already.
    fn reclaim(&self, job: JobId, number: u32) -> Result<Option<Slot>> {
        let (ours, folder) =
            (Claim::new(&self.records, job), Pool::Agents.folder(&self.home, number));
        Lock::wait(&folder, || {
            let slot = Pool::Agents.try_take(&self.home, number)?;
            let still_ours = Claim::of(&folder)?.is_some_and(|claim| claim.is_for_same_job(&ours));
            Ok(if still_ours { slot.map(Some) } else { Some(None) })
        })
    }
}
