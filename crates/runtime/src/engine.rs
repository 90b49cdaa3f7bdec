//! Starting the engine that a project's config names.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use omac_core::State;
use omac_engines::agent::Progress;
use omac_engines::local::{HeldOutChecks, LocalEngine, LocalError, LocalOptions};
use omac_engines::mock::{MockEngine, MockSettings};
use omac_engines::multica::mirror::Mirror;
use omac_engines::multica::{Login, MulticaEngine, MulticaOptions};
use omac_engines::process::{Environment, Supervisor};
use omac_engines::{Engine, Stop};
use omac_manifest::{EngineKind, build};
use tokio::sync::mpsc::{
    Receiver, Sender, UnboundedReceiver, UnboundedSender, channel, unbounded_channel,
};

use crate::folder::JOURNAL;
use crate::halt::Halt;
use crate::{Project, Result, multica};

/// The least time between two lines about what agents are doing.
const ACTIVITY_GAP: Duration = Duration::from_secs(5);

/// An engine, and what it has to say between the start of a job and its end.
pub(crate) struct Started {
    pub engine: Arc<dyn Engine>,
    /// What does its work on this machine.
    pub local: Option<LocalEngine>,
    pub multica: Option<MulticaEngine>,
    pub events: Receiver<Progress>,
    /// What is told without being recorded.
    pub told: (UnboundedSender<crate::Progress>, UnboundedReceiver<crate::Progress>),
    pub halt: Halt,
    /// Ends its fetches and pushes of targets, which no job's own stop does.
    pub hang_up: Stop,
    /// What it enforces on agents and checks.
    pub sandbox: Option<serde_json::Value>,
}

impl Project {
    /// What runs its processes.
    pub(crate) fn supervising(&self) -> Result<Supervisor> {
        let supervisor = self.supervisor.clone().map_or_else(Supervisor::current_exe, Ok);
        Ok(supervisor.map_err(LocalError::from)?)
    }

    /// Fails unless those of `commands` that stand for held-out checks can be run, and hidden.
    pub(crate) fn require_held_out<'a>(
        &self,
        commands: impl IntoIterator<Item = &'a Arc<str>>,
    ) -> Result<()> {
        let environment = self
            .supervisor
            .as_ref()
            .map_or_else(|| self.environment(), |it| it.environment().clone());
        Ok(HeldOutChecks::new(self.repository()?, &self.config, &environment).require(commands)?)
    }

    /// Starts the engine for the delivery `key`, whose records are in `state_dir`.
    pub(crate) async fn engine(
        &self,
        key: &str,
        state_dir: PathBuf,
        state: &State,
    ) -> Result<Started> {
        self.engine_showing(key, state_dir, state, Mirror::default()).await
    }

    /// The same, with what the issues that it starts runs on should show.
    pub(crate) async fn engine_showing(
        &self,
        key: &str,
        state_dir: PathBuf,
        state: &State,
        mirror: Mirror,
    ) -> Result<Started> {
        let (sender, events) = channel(1024);
        let (progress, told) = (Arc::new(thinned(sender)), unbounded_channel());
        let (halt, hang_up) = (Halt::default(), Stop::new());
        let (mut local, mut remote) = (None, None);
        let engine: Arc<dyn Engine> = match self.config.engine {
            EngineKind::Mock => {
                let mock = MockEngine::new(MockSettings::read(
                    &self.config.engine_extra,
                    &Environment::inherit(&[]),
                )?);
                Arc::new(state.branches().fold(mock, |mock, (_, branch)| {
                    mock.with_landed(
                        &branch.target.branch,
                        branch.standing(0).map(|it| &it.1.commit),
                    )
                }))
            }
            EngineKind::Local => {
                let here = self.local_engine(key, state_dir, progress, &hang_up).await?;
                Arc::new(local.insert(here).clone())
            }
            EngineKind::Multica => {
                let team = self.team().await?;
                let journal = state_dir.join(JOURNAL);
                let here = self.local_engine(key, state_dir, progress.clone(), &hang_up).await?;
                let here = local.insert(here);
                let (key, tell, halt) = (key.into(), told.0.clone(), halt.clone());
                let options = build!(MulticaOptions {
                    open: state.open_jobs().keys().copied().collect(),
                    ..MulticaOptions::new(
                        team,
                        here.clone(),
                        Arc::new(self.config.clone()),
                        mirror,
                        Arc::new(multica::Runtime { journal, key, progress, tell, halt })
                    )
                });
                Arc::new(remote.insert(MulticaEngine::open(options).await?).clone())
            }
            _ => {
                return Err(crate::Error::Request(
                    "this engine is unknown here; upgrade omac-runtime".into(),
                ));
            }
        };
        let sandbox = local.as_ref().and_then(|it| serde_json::to_value(it.enforced()?).ok());
        Ok(Started { engine, local, multica: remote, events, told, halt, hang_up, sandbox })
    }

    async fn local_engine(
        &self,
        key: &str,
        state_dir: PathBuf,
        progress: Arc<dyn Fn(Progress) + Send + Sync>,
        hang_up: &Stop,
    ) -> Result<LocalEngine> {
        self.require_held_out(self.config.all_checks().iter())?;
        let mut config = self.config.clone();
        let mut hidden = Vec::from_iter(key_folders().into_iter().chain(self.keys.clone()));
        // Checks run what agents wrote, so they get no login to Multica, whatever the config says.
        if self.has_multica() {
            config.env.retain(|name| name != "MULTICA_TOKEN");
            hidden.extend(Login::places(&self.environment()));
        }
        let options = build!(LocalOptions {
            checkouts: self.checkouts.clone(),
            hidden,
            progress: Some(progress),
            ..LocalOptions::new(
                self.targets()?.until(hang_up),
                Arc::new(config),
                state_dir,
                key.into(),
                self.supervising()?
            )
        });
        Ok(LocalEngine::open(options).await?)
    }
}

/// Passes news of agents on, with few lines about what they are doing.
fn thinned(sender: Sender<Progress>) -> impl Fn(Progress) + Send + Sync {
    let next = Mutex::new(Instant::now());
    move |mut progress| {
        let mut next = next.lock().unwrap_or_else(PoisonError::into_inner);
        progress.activity.take_if(|_| Instant::now() < *next);
        if progress.activity.is_some() {
            *next = Instant::now() + ACTIVITY_GAP;
        }
        // Each report is a running total, so one that finds no room can be dropped.
        if progress.usage.is_some() || progress.activity.is_some() || progress.note.is_some() {
            let _ = sender.try_send(progress);
        }
    }
}

/// Where omac's keys may be, which no agent or check may read. The variable may be set in one
/// shell and not in another.
pub(crate) fn key_folders() -> Vec<PathBuf> {
    let config =
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let usual = std::env::home_dir().map(|home| home.join(".config"));
    config.into_iter().chain(usual).map(|folder| folder.join("omac/keys")).collect()
}
