//! Starting the engine that a project's config names.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use omac_core::State;
use omac_engines::Engine;
use omac_engines::agent::Progress;
use omac_engines::local::{HeldOutChecks, LocalEngine, LocalError, LocalOptions};
use omac_engines::mock::{MockEngine, MockSettings};
use omac_engines::process::{Environment, Supervisor};
use omac_manifest::EngineKind;
use tokio::sync::mpsc::{Receiver, channel};

use crate::halt::Halt;
use crate::{Error, Project, Result};

/// The least time between two lines about what agents are doing.
const ACTIVITY_GAP: Duration = Duration::from_secs(5);

/// An engine, and what it has to say between the start of a job and its end.
pub(crate) struct Started {
    pub engine: Arc<dyn Engine>,
    /// The same, if it works on this machine.
    pub local: Option<LocalEngine>,
    pub events: Receiver<Progress>,
    pub halt: Halt,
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
        let (sender, events) = channel(1024);
        let (mut sandbox, mut here) = (None, None);
        let engine: Arc<dyn Engine> = match self.config.engine {
            EngineKind::Multica => return Err(Error::NoMultica),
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
                self.require_held_out(self.config.all_checks().iter())?;

                let next = Mutex::new(Instant::now());
                let report = move |mut progress: Progress| {
                    let mut next = next.lock().unwrap_or_else(PoisonError::into_inner);
                    progress.activity.take_if(|_| Instant::now() < *next);
                    if progress.activity.is_some() {
                        *next = Instant::now() + ACTIVITY_GAP;
                    }
                    // Each report is a running total, so one that finds no room can be dropped.
                    if progress.usage.is_some()
                        || progress.activity.is_some()
                        || progress.note.is_some()
                    {
                        let _ = sender.try_send(progress);
                    }
                };
                let options = LocalOptions {
                    repository: self.targets()?,
                    config: Arc::new(self.config.clone()),
                    state_dir,
                    key: key.into(),
                    checkouts: self.checkouts.clone(),
                    supervisor: self.supervising()?,
                    hidden: key_folders().into_iter().chain(self.keys.clone()).collect(),
                    progress: Some(Arc::new(report)),
                };
                let local = LocalEngine::open(options).await?;
                sandbox = local.enforced().and_then(|it| serde_json::to_value(it).ok());
                Arc::new(here.insert(local).clone())
            }
        };
        Ok(Started { engine, local: here, events, halt: Halt::default(), sandbox })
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
