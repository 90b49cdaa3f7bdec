//! What is made sure of, and said once, as a run starts.

use std::collections::BTreeSet;

use omac_core::{Assignment, Kind, Policy, State};
use omac_engines::agent;
use omac_engines::sandbox::Enforced;
use omac_manifest::{AgentConfig, EngineKind, Manifest};
use serde::Deserialize;

use crate::driver::Driver;
use crate::{Error, Progress, Project, Result};

impl Project {
    /// The agents that a run of `manifest` may start.
    pub(crate) fn may_run(
        &self,
        manifest: &Manifest,
        policy: &Policy,
        state: &State,
    ) -> BTreeSet<String> {
        let usual = Assignment::default();
        let mut names = BTreeSet::from_iter(policy.planner.as_deref());
        for node in manifest.plan.nodes() {
            names.extend(policy.cast_of_node(node));
            // A person may have handed the node to another worker.
            let task = state.find(&node.id).filter(|&task| !state[task].stage.is_final());
            names.extend(task.and_then(|task| state[task].chosen_worker()));
        }
        if let Some(acceptance) = &manifest.acceptance {
            let mut actions = acceptance.flows.iter().flat_map(|flow| &flow.actions);
            if actions.any(|action| action.run.is_none()) {
                names.extend(policy.cast_of_paper(Kind::FinalAcceptance, &usual, false));
            }
            names.extend(policy.cast_of_paper(Kind::Repair, &usual, false));
        }
        self.with_stand_ins(names.into_iter())
    }

    /// `names`, and the agents that they escalate or fall back to.
    pub(crate) fn with_stand_ins<'a>(
        &'a self,
        names: impl Iterator<Item = &'a str>,
    ) -> BTreeSet<String> {
        let (mut open, mut found) = (Vec::from_iter(names), BTreeSet::new());
        while let Some(name) = open.pop() {
            if found.insert(name.to_owned())
                && let Some(agent) = self.config.agents.get(name)
            {
                open.extend(agent.escalate_to.iter().chain(&agent.fallback).map(String::as_str));
            }
        }
        found
    }

    /// Refuses a cap that one of these agents could not be held to.
    pub(crate) fn check_caps(&self, names: &BTreeSet<String>) -> Result<()> {
        self.real(names).try_for_each(|(name, it)| self.check_measures(name, agent::measures(it)))
    }

    pub(crate) fn check_measures(&self, name: &str, measures: agent::Measures) -> Result<()> {
        let limits = &self.config.limits;
        let is_flag =
            self.goal.as_ref().is_some_and(|it| it.choices.max_cost_usd.flatten().is_some());
        let cost_cap = if is_flag { "--max-cost-usd" } else { "`limits.cost_usd`" };
        let refusal = if limits.cost_usd.is_some() && !measures.cost {
            format!(
                "{name} reports no cost, so {cost_cap} cannot be kept; give it `prices` under \
                     `agents` in .omac/config.yaml, or cap `limits.tokens` instead"
            )
        } else if limits.tokens.is_some() && !measures.tokens {
            format!(
                "{name} reports no count of tokens, so `limits.tokens` cannot be kept; remove \
                     that cap, or use another agent"
            )
        } else {
            return Ok(());
        };
        Err(Error::Request(refusal))
    }

    /// Those of the agents that this project's engine really runs on a runtime.
    fn real<'a>(
        &'a self,
        names: &'a BTreeSet<String>,
    ) -> impl Iterator<Item = (&'a String, &'a AgentConfig)> {
        let is_local = self.config.engine == EngineKind::Local;
        let agents = names.iter().filter_map(|name| self.config.agents.get_key_value(name));
        agents.filter(move |(_, agent)| is_local && agent.runtime.is_some())
    }

    /// Makes sure that a workspace has the agents. Says what they are charged to, and what confines
    /// them.
    pub(crate) fn announce(&self, driver: &mut Driver<'_>, names: &BTreeSet<String>) -> Result<()> {
        driver.multica.iter().try_for_each(|engine| self.check_team(engine, names))?;
        let (now, environment) =
            (driver.clock.now(), std::cell::LazyCell::new(|| self.environment()));
        for (name, it) in self.real(names) {
            let said = format!("{name} uses {}", agent::billing(it, &environment));
            driver.tell(Progress::info("billing", now, said));
        }
        if let Some(sandbox) = driver.sandbox.as_ref().and_then(|it| Enforced::deserialize(it).ok())
        {
            let tell = if sandbox.backend.is_some() { Progress::info } else { Progress::warning };
            driver.tell(tell("sandbox", now, format!("sandbox: {}", describe(&sandbox))));
        }
        driver.commit()
    }
}

/// The sandbox and its gaps, in a line.
pub(crate) fn describe(sandbox: &Enforced) -> String {
    let name = match sandbox.backend {
        Some(backend) => backend.to_string(),
        None => "off, so agents and checks can write wherever you can".into(),
    };
    sandbox.gaps.iter().fold(name, |line, gap| format!("{line}; {gap}"))
}
