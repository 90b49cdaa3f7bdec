//! Why an agent could not be run.

use std::io;
use std::path::{Path, PathBuf};

use crate::EngineError;
use crate::process::ProcessError;

/// Why an agent could not be run. It is a fault of the set-up, never a failed attempt.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// The config has no such agent, or gives it no program.
    #[error("agent `{0}` has no command. Give it one under `agents` in .omac/config.yaml")]
    Unknown(String),
    /// The program is not on `PATH`.
    #[error(
        "agent `{agent}` cannot start: `{program}` is not installed, or not on PATH. Install it, \
         or give its path as the agent's `command` in .omac/config.yaml"
    )]
    NotInstalled {
        /// The agent.
        agent: String,
        /// Its program.
        program: String,
    },
    /// The program fails when it is asked for its version.
    #[error("the program of agent `{agent}` does not run ({said}). Install it again")]
    Broken {
        /// The agent.
        agent: String,
        /// What the program said.
        said: String,
    },
    /// A relative program is not in the project.
    #[error(
        "agent `{agent}` cannot start: {} does not exist. A relative program is looked for in \
         the project's root; correct its `command` in .omac/config.yaml",
        path.display()
    )]
    NoProgram {
        /// The agent.
        agent: String,
        /// Where the program should be.
        path: PathBuf,
    },
    /// A prompt template is not valid.
    #[error("cannot use a prompt template: {0}. Correct it, or remove it to get the built-in one")]
    Template(String),
    /// A file could not be read or written.
    #[error("cannot {action} {}: {source}. Check the file, its permissions and the free space", path.display())]
    File {
        /// What was tried.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The program could not be started or supervised.
    #[error(transparent)]
    Process(#[from] ProcessError),
}

impl AgentError {
    pub(super) fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.to_owned(), source }
    }

    pub(super) fn template(error: minijinja::Error) -> Self {
        Self::Template(error.to_string())
    }
}

impl From<AgentError> for EngineError {
    fn from(error: AgentError) -> Self {
        Self::new(error)
    }
}
