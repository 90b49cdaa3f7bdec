//! Why the local engine could not do something.

use std::path::PathBuf;

use crate::agent::AgentError;
use crate::process::ProcessError;
use crate::sandbox::SandboxError;
use crate::{EngineError, git};

pub(super) type Result<T, E = LocalError> = std::result::Result<T, E>;

/// Why the local engine could not open, do a job or clean up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LocalError {
    /// The repository is not supported, or an operation on it or on a checkout failed.
    #[error(transparent)]
    Git(#[from] git::Error),
    /// A command could not be run.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// There is no sandbox, or its settings cannot be used.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// Agents cannot be briefed.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// The delivery's key cannot be part of a ref's name.
    #[error("{0:?} cannot be part of a git ref; name the delivery with letters, digits and dashes")]
    Key(String),
    /// An entry of `checkout.copy` or `checkout.keep` cannot be used.
    #[error("{0} in checkout.copy or checkout.keep; give a path inside the repository")]
    Path(String),
    /// There is no default place for checkouts.
    #[error("there is no folder for omac's checkouts; set HOME or XDG_STATE_HOME")]
    NoHome,
    /// The place for checkouts is in the repository, where git would take one for the other.
    #[error(
        "omac's checkouts would be in {0}, inside the repository; set XDG_STATE_HOME to a folder \
         outside it"
    )]
    HomeInside(PathBuf),
    /// A disk has too little room to start a job.
    #[error(
        "the disk that holds {path} has only {free_mib} MiB free, and omac needs {needed_mib}; \
         make room, for example with `omac clean`, and run again"
    )]
    DiskFull {
        /// A folder on that disk.
        path: PathBuf,
        /// What is free.
        free_mib: u64,
        /// The least that must be.
        needed_mib: u64,
    },
    /// Setup failed on the target itself, which no agent had changed.
    #[error(
        "the setup command `{command}` {how} in a fresh checkout; correct checkout.setup or \
         checkout.copy and run again. Its output ends:\n{tail}"
    )]
    Setup {
        /// The command.
        command: String,
        /// How it ended.
        how: String,
        /// The useful end of its output.
        tail: String,
    },
    /// A held-out check cannot be run.
    #[error(transparent)]
    HeldOut(#[from] super::HeldOutError),
    /// The commit that a remote agent starts from could not be pushed.
    #[error(
        "`{remote}` refused the branch {branch}, which agents start from; let omac and its agents \
         push branches under omac-work/, and run again. It said:\n{said}"
    )]
    Unpublished {
        /// The remote's name.
        remote: String,
        /// The branch.
        branch: String,
        /// Why.
        said: String,
    },
    /// A reviewer's job names no change.
    #[error("there is no change to review; this is a bug in omac, please report it")]
    NoCandidate,
    /// What was to be removed is in use, or has come to hold work since it was listed.
    #[error("{0} is in use or holds unsaved work; let the run finish, then clean again")]
    InUse(String),
    /// A blocking task panicked.
    #[error("internal error ({0}); this is a bug in omac, please report it")]
    Internal(#[from] tokio::task::JoinError),
}

impl From<LocalError> for EngineError {
    fn from(error: LocalError) -> Self {
        Self::new(error)
    }
}
