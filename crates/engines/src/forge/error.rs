//! Why a forge cannot be used.

use crate::git::{self, RemoteError};
use crate::process::ProcessError;

pub(super) type Result<T, E = ForgeError> = std::result::Result<T, E>;

/// Why a forge cannot be used. No credentials are in it.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ForgeError {
    /// The remote is not known to be on GitHub, and the project has no commands for its forge.
    #[error(
        "omac cannot open pull requests on {0}; set `landing.open_command` and `merge.command`, or \
         `landing.via: push`. For GitHub Enterprise, log in with `gh auth login --hostname <host>`"
    )]
    Unknown(String),
    /// The project can open requests, and not merge them.
    #[error("`landing.open_command` needs `merge.command` beside it; set that too")]
    NoMergeCommand,
    /// `gh` is not installed.
    #[error(
        "pull requests on GitHub need `gh`, which is not on PATH; install it from \
         https://cli.github.com, or set `landing.via: push`"
    )]
    NoGh,
    /// A login is missing, wrong or not enough. The text names the cause and the next step.
    #[error("{0}")]
    Denied(String),
    /// The forge gave no answer, in several tries. The text names the cause and the next step.
    #[error("{0}")]
    Unreachable(String),
    /// The forge, or one of the project's commands, said no.
    #[error("{0}")]
    Refused(String),
    /// Something failed on this machine.
    #[error("{0}")]
    Local(String),
}

impl From<git::Error> for ForgeError {
    fn from(error: git::Error) -> Self {
        match error {
            git::Error::Remote(RemoteError::Denied { .. }) => Self::Denied(error.to_string()),
            git::Error::Remote(RemoteError::Unreachable { .. }) => {
                Self::Unreachable(error.to_string())
            }
            _ => Self::Local(error.to_string()),
        }
    }
}

impl From<ProcessError> for ForgeError {
    fn from(error: ProcessError) -> Self {
        Self::Local(error.to_string())
    }
}

impl From<tokio::task::JoinError> for ForgeError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Local(format!("internal error ({error}); this is a bug in omac, please report it"))
    }
}
