//! What can be told of an agent without running anything.

use std::fmt;
use std::path::PathBuf;

use omac_manifest::{AgentConfig, Runtime};

use super::{PROGRAMS, driver, host, opencode};
use crate::process::Environment;

/// Which caps an agent can be held to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measures {
    /// Whether its runs have a cost.
    pub cost: bool,
    /// Whether its runs have a full count of tokens.
    pub tokens: bool,
}

/// What `agent` can measure at all. A `command` agent is presumed to report both, and OpenCode
/// and an ACP agent a cost; a run that then gives none has none.
pub fn measures(agent: &AgentConfig) -> Measures {
    let states_cost = !matches!(host(agent), Some(Runtime::Codex | Runtime::Gemini));
    // ACP leaves open what a count of tokens covers: OpenCode's is of the last request alone.
    let tokens = agent.runtime != Some(Runtime::Acp) || host(agent) == Some(Runtime::Gemini);
    Measures { cost: states_cost || agent.prices.is_some(), tokens }
}

/// The name that agents with one login share. A `command` agent has none.
pub fn provider(agent: &AgentConfig) -> Option<String> {
    let runtime = host(agent)?;
    let part = match runtime {
        Runtime::Opencode => opencode::provider(agent).map(str::to_owned),
        // A launcher such as `npx` starts different agents.
        Runtime::Acp => Some(agent.command.join(" ")),
        _ => None,
    };
    let name = driver(runtime).name();
    Some(part.map_or_else(|| name.into(), |part| format!("{name}/{part}")))
}

/// What an agent's runs are charged to. Its `Display` can follow "uses".
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Billing {
    /// The API key in the variable of this name.
    ApiKey(String),
    /// The subscription whose token is in the variable of this name.
    Subscription(String),
    /// The cloud account that the variable of this name selects.
    Cloud(String),
    /// The login or key that the program itself has saved.
    SavedLogin,
    /// The program decides in a way that omac cannot see.
    Unknown,
}

impl fmt::Display for Billing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ApiKey(name) => write!(f, "the API key in {name}"),
            Self::Subscription(name) => write!(f, "the subscription token in {name}"),
            Self::Cloud(name) => write!(f, "the cloud account that {name} selects"),
            Self::SavedLogin => f.write_str("its saved login"),
            Self::Unknown => f.write_str("the login that its own settings choose"),
        }
    }
}

/// What `agent` will be charged to, given omac's own variables and the user's settings for the
/// program. A project's `.env` is never read.
pub fn billing(agent: &AgentConfig, environment: &Environment) -> Billing {
    host(agent).map_or(Billing::Unknown, |runtime| driver(runtime).billing(agent, environment))
}

/// The runtimes whose programs are on the `PATH` of `environment`, in order of preference.
pub fn installed(environment: &Environment) -> Vec<(Runtime, PathBuf)> {
    let found = |runtime| Some((runtime, environment.find_program(driver(runtime).name())?));
    PROGRAMS.into_iter().filter_map(found).collect()
}
