//! Checking an agent's program and login without calling a model.

use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_manifest::{AgentConfig, Runtime};

use super::{Billing, billing, driver, host, launch};
use crate::agent::{AgentError, text};
use crate::process::{Environment, Plain};

/// For each of at most two runs of the program.
const LIMIT: Duration = Duration::from_secs(15);

/// The state of an agent whose program is installed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// Its program.
    pub program: PathBuf,
    /// What it gives as its version. A `command` or `acp` agent is not run, and has none.
    pub version: Option<String>,
    /// Whether it has a login.
    pub login: Login,
}

/// Whether an agent has a login. Only its provider can tell whether that is still good.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Login {
    /// It has a key or a saved login.
    Present,
    /// It has neither.
    Missing {
        /// What to do, as words that can follow "To log in,".
        fix: &'static str,
    },
    /// omac cannot tell.
    Unknown,
}

/// Checks the agent called `name` of the project at `project`, an absolute path. It blocks for at
/// most 30 seconds. An error says that the program is missing or does not run, and what to do.
pub fn health(
    name: &str,
    agent: &AgentConfig,
    project: &Path,
    environment: &Environment,
) -> Result<Health, AgentError> {
    let argv = launch::program(name, agent, project, environment)?;
    let program = PathBuf::from(argv.first().cloned().unwrap_or_default());
    let run = |args: &[&str]| {
        // Away from the project, whose own agent configuration the program might load.
        let plain = Plain::new(&program, environment).cwd("/").limit(LIMIT);
        plain.args(argv.iter().skip(1)).args(args).run()
    };
    let is_run = agent.runtime.is_some_and(|runtime| runtime != Runtime::Acp);
    let mut version = None;
    if is_run {
        let output = run(&["--version"])?;
        let said = |bytes| text::line(&String::from_utf8_lossy(bytes), environment, 300);
        if !output.status.success() {
            return Err(AgentError::Broken { agent: name.into(), said: said(&output.stderr) });
        }
        version = Some(said(&output.stdout));
    }
    let ask = |args: &[&str]| Some(is_run.then(|| run(args))?.ok()?.status.success());
    let login = match (billing(agent, environment), host(agent).map(driver)) {
        (Billing::ApiKey(_) | Billing::Subscription(_), _) => Login::Present,
        (Billing::Cloud(_), _) | (_, None) => Login::Unknown,
        (_, Some(driver)) => match driver.logged_in(agent, environment, &ask) {
            Some(true) => Login::Present,
            Some(false) => Login::Missing { fix: driver.how_to_log_in() },
            None => Login::Unknown,
        },
    };
    Ok(Health { program, version, login })
}
