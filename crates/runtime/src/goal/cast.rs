//! Who works on a goal: agents of the config, or runtimes that need none.

use std::collections::BTreeMap;

use omac_manifest::{AgentConfig, EngineKind};
use serde::{Deserialize, Serialize};

use super::Choices;
use crate::agents::{self, Known};
use crate::{Error, Project, Result};

/// The agents of one goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cast {
    pub worker: String,
    /// Those who may review. None of them is the worker.
    pub reviewers: Vec<String>,
    pub planner: Option<String>,
    /// The agents that the config lacks.
    pub added: BTreeMap<String, AgentConfig>,
}

impl Cast {
    /// Everyone in it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.reviewers.iter().chain(&self.planner).chain([&self.worker]).map(String::as_str)
    }

    pub fn of(project: &Project, choices: &Choices) -> Result<Self> {
        let mut known = Known::of(project);
        let roles = &project.config.roles;
        let mut reviewers = match &choices.review_with {
            Some(named) => Vec::from_iter(known.find_optional("--review-with", named)?),
            None => roles.reviewers.clone(),
        };
        for reviewer in &reviewers {
            known.find("roles.reviewers", reviewer)?;
        }
        let worker = match &choices.agent {
            Some(named) => known.find("--agent", named)?,
            None => known.find("roles.workers", &default_worker(project, &reviewers)?)?,
        };
        if !reviewers.is_empty() {
            reviewers.retain(|reviewer| *reviewer != worker);
            if reviewers.is_empty() {
                reviewers.push(known.twin(&worker)?);
            }
        }
        let planner = choices.plan_with.as_ref().map(|it| known.find_optional("--plan-with", it));
        Ok(Self { worker, reviewers, planner: planner.transpose()?.flatten(), added: known.added })
    }
}

fn default_worker(project: &Project, reviewers: &[String]) -> Result<String> {
    let (workers, config) = (project.workers(), &project.config);
    let independent = workers.iter().find(|worker| reviewers != std::slice::from_ref(*worker));
    let only = || config.agents.keys().next().filter(|_| config.agents.len() == 1);
    if let Some(worker) = independent.or(workers.first()).or_else(only) {
        return Ok(worker.clone());
    }
    if config.engine == EngineKind::Multica {
        let how = "name an agent of the workspace with --agent, or `roles.workers`";
        return Err(Error::Request(format!("say who does the work: {how}")));
    }
    let installed = agents::installed(project).into_iter().next();
    installed.map(String::from).ok_or_else(|| {
        Error::Request(match Vec::from_iter(config.agents.keys().cloned()).join(", ") {
            none if none.is_empty() => agents::NONE_INSTALLED.into(),
            names => format!("say who does the work with --agent, or `roles.workers`: {names}"),
        })
    })
}
