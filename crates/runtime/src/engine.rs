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
}

impl Project {
    /// Starts the engine for the delivery `key`, whose records are in `state_dir`.
    pub(crate) async fn engine(
        &self,
        key: &str,
        state_dir: PathBuf,
        state: &State,
    ) -> Result<Started> {
        let environment = || Environment::inherit(&self.config.env);
        let (sender, events) = channel(1024);
        let engine: Arc<dyn Engine> = match self.config.engine {
            EngineKind::Multica => return Err(Error::NoMultica),
            EngineKind::Mock => {
                let mock =
                    MockEngine::new(MockSettings::read(&self.config.engine_extra, &environment())?);
                Arc::new(state.branches().fold(mock, |mock, (_, branch)| {
                    mock.with_landed(
                        &branch.target.branch,
                        branch.standing(0).map(|it| &it.1.commit),
                    )
                }))
            }
            EngineKind::Local => {
                let own = || Supervisor::current_exe().map(|it| it.with_environment(environment()));
                let supervisor = self.supervisor.clone().map_or_else(own, Ok);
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
                    progress: Some(Arc::new(report)),
                };
                Arc::new(LocalEngine::open(options).await?)
            }
        };
        Ok(Started { engine, events })
    }
}
