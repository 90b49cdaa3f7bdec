//! Why a process could not be run.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Why a process could not be run. A process that ran and failed is not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProcessError {
    /// The program could not be started.
    #[error("cannot start `{program}`: {source}. {}", fix(source))]
    Spawn {
        /// The program as it was named.
        program: String,
        /// What the system said.
        source: io::Error,
    },
    /// The folder to run in is missing.
    #[error("cannot run a command in {}: no such folder. Create it and run again", .0.display())]
    NoFolder(PathBuf),
    /// A record could not be read or written.
    #[error("cannot use {}: {source}. Check its permissions and the free space", path.display())]
    Record {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The supervisor failed or was killed. What it left running has been ended.
    #[error("the supervisor of `{program}` ended early: {reason}. Run the command again")]
    Supervisor {
        /// The supervised program.
        program: String,
        /// What is known of the cause.
        reason: String,
    },
    /// The sandbox worked when it was tried, but failed to start for this command.
    #[error("the sandbox did not start: {0}. Check `sandbox.writable`, or run `omac doctor`")]
    Sandbox(String),
    /// A [`Plain`](super::Plain) child ran past its limit and was ended.
    #[error("`{program}` did not finish in {limit:?} and was ended. Run it by hand to see why")]
    TimedOut {
        /// The program.
        program: String,
        /// Its limit.
        limit: Duration,
    },
    /// A [`Plain`](super::Plain) child was ended by its stop.
    #[error("`{0}` was stopped before it finished. Run the command again")]
    Stopped(String),
    /// The system refused a pipe or a similar resource.
    #[error("cannot set up a process: {0}. Check the limits that `ulimit -a` shows")]
    System(#[from] io::Error),
}

impl ProcessError {
    pub(super) fn record(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Record { path: path.to_owned(), source }
    }
}

fn fix(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::NotFound => {
            "Install it, put it on PATH or give its full path; if it is a script, check its #! line"
        }
        io::ErrorKind::PermissionDenied => "Make it executable with `chmod +x`",
        io::ErrorKind::ArgumentListTooLong => "Put the long text in a file and name the file",
        io::ErrorKind::InvalidInput => "Remove any NUL byte from the command and its variables",
        _ => "Check that it runs by hand",
    }
}
