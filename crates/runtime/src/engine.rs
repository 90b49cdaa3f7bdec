//! Starting the engine that a project's config names.

use std::path::PathBuf;
use std::sync::Arc;

use omac_core::{Event, State};
use omac_engines::Engine;
use omac_engines::agent::Progress;
use omac_engines::local::{LocalEngine, LocalError, LocalOptions};
use omac_engines::mock::{MockEngine, MockSettings};
use omac_engines::process::{Environment, Supervisor};
use omac_manifest::EngineKind;
use tokio::sync::mpsc::{Receiver, channel};

use crate::{Error, Project, Result};

/// An engine, and what it has to say between the start of a job and its end.
pub(crate) struct Started {
    pub engine: Arc<dyn Engine>,
    pub events: Receiver<Event>,
    /// What it enforces on agents and checks.
    pub sandbox: Option<serde_json::Value>,
}

impl Project {
    /// Starts the engine for the delivery `key`, whose records are in `state_dir`.
    pub(crate) async fn engine(
        &self,
        key: &str,
        state_dir: PathBuf,
        state: &State,
    ) -> Result<Started> {
        let (sender, events) = channel(1024);
        let mut sandbox = None;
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
                let supervisor = self.supervisor.clone().map_or_else(Supervisor::current_exe, Ok);
                let report = move |progress: Progress| {
                    // Each report is a running total, so one that finds no room can be dropped.
                    if let Some(usage) = progress.usage {
                        let _ = sender.try_send(Event::Spending(progress.job, usage));
                    }
                };
                let options = LocalOptions {
                    repository: self.repository()?.clone(),
                    config: Arc::new(self.config.clone()),
                    state_dir,
                    key: key.into(),
                    checkouts: self.checkouts.clone(),
                    supervisor: supervisor.map_err(LocalError::from)?,
                    hidden: Vec::from_iter(key_folder()),
                    progress: Some(Arc::new(report)),
                };
                let local = LocalEngine::open(options).await?;
                sandbox = local.enforced().and_then(|it| serde_json::to_value(it).ok());
                Arc::new(local)
            }
        };
        Ok(Started { engine, events, sandbox })
    }
}

/// The folder for omac's keys, which no agent or check may read.
fn key_folder() -> Option<PathBuf> {
    let config =
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(config.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("omac/keys"))
}
