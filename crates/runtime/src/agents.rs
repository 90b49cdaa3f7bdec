//! From the names that people type to agents: those of the config, and installed runtimes.

use std::collections::BTreeMap;

use omac_engines::process::Environment;
use omac_manifest::{AgentConfig, EngineKind, Runtime, build};

use crate::{Error, Project, Result};

/// The runtimes that need no settings.
const RUNTIMES: [(&str, Runtime); 4] = [
    ("claude", Runtime::Claude),
    ("codex", Runtime::Codex),
    ("opencode", Runtime::Opencode),
    ("gemini", Runtime::Gemini),
];

pub(crate) const NONE_INSTALLED: &str = "no coding agent is on PATH; install claude, codex, \
    opencode or gemini, or add your own under `agents` in .omac/config.yaml";

/// The runtimes on the project's `PATH`, in order of preference.
pub(crate) fn installed(project: &Project) -> Vec<&'static str> {
    let found = omac_engines::agent::installed(&project.environment()).into_iter();
    found.filter_map(|(runtime, _)| Some(RUNTIMES.iter().find(|it| it.1 == runtime)?.0)).collect()
}

impl Project {
    /// The variables that its commands get.
    pub(crate) fn environment(&self) -> Environment {
        match &self.supervisor {
            Some(supervisor) => supervisor.environment().also_passing(&self.config.env),
            None => Environment::inherit(&self.config.env),
        }
    }
}

/// A project's agents, and those that naming a runtime has added.
pub(crate) struct Known<'a> {
    project: &'a Project,
    configured: Vec<String>,
    pub added: BTreeMap<String, AgentConfig>,
}

impl<'a> Known<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self { project, configured: project.agents().unwrap_or_default(), added: BTreeMap::new() }
    }

    /// The agent that `named` stands for: a configured name, a runtime or `runtime:model`. `place`
    /// is the flag or key that holds it.
    pub fn find(&mut self, place: &str, named: &str) -> Result<String> {
        // A workspace is asked about its agents when the run starts.
        if self.is_remote() || self.configured.iter().any(|name| name == named) {
            return Ok(named.into());
        }
        let refuse = |why: String| Err(Error::Request(format!("{place} names `{named}`, {why}")));
        let (kind, model) = named.split_once(':').map_or((named, None), |it| (it.0, Some(it.1)));
        let Some(&(kind, runtime)) = RUNTIMES.iter().find(|it| it.0.eq_ignore_ascii_case(kind))
        else {
            let mut names: Vec<_> = self.configured.iter().map(String::as_str).collect();
            names.extend(RUNTIMES.map(|it| it.0));
            let mut seen = std::collections::HashSet::new();
            names.retain(|name| seen.insert(*name));
            return refuse(format!(
                "which is no agent or runtime; use one of {}",
                names.join(", ")
            ));
        };
        if model.is_some_and(|it| it.trim().is_empty() || it.starts_with('-')) {
            return refuse(format!("which lacks a model; write `{kind}` or `{kind}:<model>`"));
        }
        let is_run = self.project.config.engine == EngineKind::Local;
        if is_run && !installed(self.project).contains(&kind) {
            return refuse(format!("but `{kind}` is not on PATH; install it, or name another"));
        }
        let name = model.map_or(kind.into(), |model| format!("{kind}:{model}"));
        let model = model.map(String::from);
        if !self.configured.contains(&name) {
            let agent = build!(AgentConfig { runtime: Some(runtime), model });
            self.added.insert(name.clone(), agent);
        }
        Ok(name)
    }

    /// The same, for a role that `none` leaves empty.
    pub fn find_optional(&mut self, place: &str, named: &str) -> Result<Option<String>> {
        (!self.is_nobody(named)).then(|| self.find(place, named)).transpose()
    }

    fn is_remote(&self) -> bool {
        self.project.config.engine == EngineKind::Multica
    }

    pub fn is_nobody(&self, named: &str) -> bool {
        named == "none" && !self.configured.iter().any(|name| name == named)
    }

    /// A second agent on the runtime and model of `worker`, to review its work.
    pub fn twin(&mut self, worker: &str) -> Result<String> {
        let config = &self.project.config;
        let agent = config.agents.get(worker).or(self.added.get(worker)).cloned();
        let agent = agent.filter(|agent| agent.runtime.is_some() && !self.is_remote()).ok_or_else(
            || {
                Error::Request(format!(
                    "{worker} cannot review its own work; name another reviewer"
                ))
            },
        )?;
        let name = format!("{worker}-reviewer");
        if !self.configured.contains(&name) {
            self.added.insert(name.clone(), build!(AgentConfig { escalate_to: None, ..agent }));
        }
        Ok(name)
    }
}
