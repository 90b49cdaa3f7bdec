//! Starting the Multica engine, and hearing it out.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use omac_core::State;
use omac_engines::agent;
use omac_engines::multica::{Client, Host, Login, MulticaEngine, MulticaError, Naming, Team};
use omac_manifest::{Manifest, build};
use tokio::sync::mpsc::UnboundedSender;

use crate::driver::Clock;
use crate::halt::Halt;
use crate::planning::Notes;
use crate::{Journal, Progress, Project, Result};

/// The programs for whose runs Multica is known to keep no cost.
const NO_COST: [&str; 2] = ["claude", "codex"];

/// The runtime, as the engine sees it.
pub(crate) struct Runtime {
    pub journal: PathBuf,
    pub key: String,
    pub progress: Arc<dyn Fn(agent::Progress) + Send + Sync>,
    pub tell: UnboundedSender<Progress>,
    pub halt: Halt,
}

impl Host for Runtime {
    /// The hash of the journal's first record, which holds the time. Work outside a delivery has no
    /// journal, and a folder of its own.
    fn delivery(&self) -> String {
        let mut first = None;
        // The driver meets a journal that cannot be read before it issues another job.
        let _ = Journal::follow(&self.journal, |entry, _| {
            first = Some(entry.head.hash());
            ControlFlow::Break(())
        });
        format!("{} {}", self.key, first.unwrap_or_else(|| self.journal.display().to_string()))
    }

    fn progress(&self, progress: agent::Progress) {
        (self.progress)(progress);
    }

    fn warn(&self, warning: String) {
        let _ = self.tell.send(Progress::warning("multica", Clock::after(0).now(), warning));
    }

    fn halt(&self, error: MulticaError) {
        self.halt.with(error.into());
    }
}

impl Project {
    /// Lets `named` or `OMAC_WORKSPACE_ID`, and `OMAC_PROJECT_ID`, replace what the config says.
    pub fn choose_workspace(&mut self, named: Option<String>) {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let config = &mut self.config;
        config.workspace = named.or(variable("OMAC_WORKSPACE_ID")).or(config.workspace.take());
        config.project = variable("OMAC_PROJECT_ID").or(config.project.take());
    }

    /// A client with the user's login.
    pub(crate) fn multica(&self) -> Result<Client, MulticaError> {
        Client::new(Login::find(&self.environment())?)
    }

    /// Logs in to Multica, and finds the project's workspace. From then on a manifest's agents are
    /// checked against it.
    pub(crate) async fn team(&self) -> Result<Team> {
        let team = Team::find(&self.multica()?, &self.config).await?;
        let agents = &team.roster.agents;
        self.workspace_agents.get_or_init(|| agents.iter().map(|it| it.name.clone()).collect());
        Ok(team)
    }

    /// Refuses agents that the workspace lacks, or that cannot be held to the cap on cost.
    pub(crate) fn check_team(
        &self,
        engine: &MulticaEngine,
        names: &BTreeSet<String>,
    ) -> Result<()> {
        engine.require(names.iter().map(String::as_str))?;
        let roster = engine.roster();
        for name in names {
            let runtime = roster.runtime(&roster.agent(name)?.runtime_id);
            let cost = runtime.is_none_or(|it| !NO_COST.contains(&&*it.provider))
                || self.config.agents.get(name).is_some_and(|it| it.prices.is_some());
            self.check_measures(name, build!(agent::Measures { cost, tokens: true }))?;
        }
        Ok(())
    }
}

/// The keys of oh-my-multica, for the issues of this delivery.
pub(crate) fn naming(manifest: &Manifest, state: &State) -> Naming {
    let planned = state.goal().and_then(|goal| Notes::of(goal).ok()).map(|notes| notes.plan_id);
    let stem = || manifest.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let plan = planned.or(manifest.meta.plan_id.clone()).unwrap_or_else(stem);
    build!(Naming { prefix: manifest.meta.dag_key.clone(), plan })
}
