//! The engine: its agents are Multica's, and all else is the local engine's.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use omac_core::{
    AdvanceJob, Advanced, AgentJob, AgentRun, CheckJob, Checked, InspectJob, Inspected, JobId,
    MergeJob, Merged, ObserveJob, Observed,
};
use omac_manifest::Config;
use tokio::task::JoinSet;

use super::mirror::Mirror;
use super::watch::Watch;
use super::{Agent, Exchange, MulticaError, Naming, Result, Roster, Team};
use crate::agent::Progress;
use crate::local::LocalEngine;
use crate::{Agents, Checks, Engine, EngineError, Landing, Stop, locked};

/// How long a server may fail in the middle of a run, unless `engine_extra` says otherwise.
const PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE_KEY: &str = "patience_seconds";

/// What a [`MulticaEngine`] needs of the program that drives it. No call may block for long.
pub trait Host: Send + Sync {
    /// A text that is this delivery's alone, and the same on any machine that drives it. It is
    /// asked for once a job has been issued.
    fn delivery(&self) -> String;
    /// Takes news of a running agent.
    fn progress(&self, progress: Progress);
    /// Takes something that a person should know.
    fn warn(&self, warning: String);
    /// The run must end, with no further outcome recorded, so that the next finds its agents.
    fn halt(&self, error: MulticaError);
}

/// What a [`MulticaEngine`] needs.
#[non_exhaustive]
pub struct MulticaOptions {
    /// The workspace.
    pub team: Team,
    /// What runs checks and lands changes. Its targets are on the remote that the agents use.
    pub local: LocalEngine,
    /// The project's config.
    pub config: Arc<Config>,
    /// The jobs that an earlier omac may have started a run for.
    pub open: Vec<JobId>,
    /// What the issues show.
    pub mirror: Mirror,
    /// Who drives it.
    pub host: Arc<dyn Host>,
}

impl MulticaOptions {
    /// With no job left open by an earlier omac.
    pub fn new(
        team: Team,
        local: LocalEngine,
        config: Arc<Config>,
        mirror: Mirror,
        host: Arc<dyn Host>,
    ) -> Self {
        Self { team, local, config, open: Vec::new(), mirror, host }
    }
}

/// Performs one delivery's jobs, with its agents on Multica. Clones share their state.
#[derive(Clone)]
pub struct MulticaEngine(Arc<Shared>);

pub(super) struct Shared {
    pub team: Team,
    pub local: LocalEngine,
    pub config: Arc<Config>,
    pub exchange: Exchange,
    pub mirror: Mirror,
    pub host: Arc<dyn Host>,
    pub watch: Arc<Watch>,
    pub naming: OnceLock<Naming>,
    pub delivery: OnceLock<String>,
    seen: Mutex<Seen>,
    /// It is cancelled once no more outcomes are recorded.
    left: Stop,
    _watching: JoinSet<()>,
}

#[derive(Default)]
struct Seen {
    jobs: HashSet<JobId>,
    deleted_issues: HashSet<String>,
    /// The runtimes that a person has been told are offline.
    offline: HashSet<String>,
}

impl MulticaEngine {
    /// Starts to watch the workspace.
    pub async fn open(options: MulticaOptions) -> Result<Self> {
        let MulticaOptions { mut team, local, config, open, mirror, host } = options;
        team.client = team.client.waiting(patience(&config)?);
        let interval =
            Duration::try_from_secs_f64(config.defaults.poll_interval).unwrap_or_default();
        let (client, roster) = (team.client.clone(), team.roster.clone());
        let (watch, tasks) = Watch::start(client.clone(), roster, interval, host.clone()).await;
        let project = team.project.as_ref().map(|project| project.id.clone());
        Ok(Self(Arc::new(Shared {
            exchange: Exchange::new(client, local.clone(), project),
            naming: OnceLock::new(),
            delivery: OnceLock::new(),
            seen: Mutex::new(Seen { jobs: HashSet::from_iter(open), ..Seen::default() }),
            left: Stop::new(),
            _watching: tasks,
            team,
            local,
            config,
            mirror,
            host,
            watch,
        })))
    }

    /// Says how issues are to be titled, before the first job.
    pub fn name_issues(&self, naming: Naming) {
        self.0.naming.get_or_init(|| naming);
    }

    /// Its workspace, with a client that rides out a short outage.
    pub fn team(&self) -> &Team {
        &self.0.team
    }

    /// What hands tasks to runs and takes their answers in.
    pub fn exchange(&self) -> &Exchange {
        &self.0.exchange
    }

    /// The workspace's agents and runtimes, as last seen.
    pub fn roster(&self) -> Arc<Roster> {
        self.0.watch.roster()
    }

    /// Fails unless these agents exist, and warns of each runtime of theirs that is offline.
    pub fn require<'a>(&self, agents: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let roster = self.roster();
        for name in agents {
            self.0.offline(&roster.agent(name)?.runtime_id);
        }
        Ok(())
    }
}

fn patience(config: &Config) -> Result<Duration> {
    let Some(seconds) = config.engine_extra.get(PATIENCE_KEY) else { return Ok(PATIENCE) };
    let seconds = seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok());
    seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).ok_or_else(|| {
        MulticaError::Setup(format!("`engine_extra.{PATIENCE_KEY}` must be a number of seconds"))
    })
}

impl Shared {
    fn seen<T>(&self, look: impl FnOnce(&mut Seen) -> T) -> T {
        look(&mut locked(&self.seen))
    }

    pub(super) fn first_time(&self, job: JobId) -> bool {
        self.seen(|seen| seen.jobs.insert(job))
    }

    pub(super) fn forget(&self, issue: &str) {
        self.seen(|seen| seen.deleted_issues.insert(issue.into()));
    }

    pub(super) fn is_forgotten(&self, issue: &str) -> bool {
        self.seen(|seen| seen.deleted_issues.contains(issue))
    }

    pub(super) async fn agent(&self, name: &str) -> Result<Agent> {
        if self.watch.roster().agent(name).is_err() {
            self.watch.refresh().await?;
        }
        self.watch.roster().agent(name).cloned()
    }

    /// If the runtime is offline, a sentence that says so. A person is told once each time.
    pub(super) fn offline(&self, runtime: &str) -> Option<String> {
        let why = self.watch.roster().offline(runtime).map(|why| self.team.client.line(&why));
        match &why {
            Some(why) if self.seen(|seen| seen.offline.insert(runtime.into())) => {
                self.host.warn(why.clone());
            }
            Some(_) => {}
            None => drop(self.seen(|seen| seen.offline.remove(runtime))),
        }
        why
    }
}

#[async_trait]
impl Agents for MulticaEngine {
    async fn run_agent(&self, job: &AgentJob, stop: &Stop) -> Result<AgentRun, EngineError> {
        tokio::select! {
            biased;
            () = self.0.left.cancelled() => Err(EngineError::new("omac has left the run to Multica")),
            run = self.0.attempt(job, stop) => run,
        }
    }
}

#[async_trait]
impl Checks for MulticaEngine {
    async fn run_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        self.0.local.run_checks(job, stop).await
    }

    async fn inspect(&self, job: &InspectJob, stop: &Stop) -> Result<Inspected, EngineError> {
        self.0.local.inspect(job, stop).await
    }

    async fn try_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        self.0.local.try_checks(job, stop).await
    }
}

#[async_trait]
impl Landing for MulticaEngine {
    async fn observe(&self, job: &ObserveJob) -> Result<Observed, EngineError> {
        self.0.local.observe(job).await
    }

    async fn merge(&self, job: &MergeJob) -> Result<Merged, EngineError> {
        self.0.local.merge(job).await
    }

    async fn advance(&self, job: &AdvanceJob) -> Result<Advanced, EngineError> {
        self.0.local.advance(job).await
    }
}

impl Engine for MulticaEngine {
    fn let_go(&self) {
        self.0.left.cancel();
    }
}

impl std::fmt::Debug for MulticaEngine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("MulticaEngine").field(&self.0.team.workspace.slug).finish()
    }
}
