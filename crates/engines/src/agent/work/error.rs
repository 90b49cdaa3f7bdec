//! Why a `work` command did nothing.

use std::io;
use std::path::PathBuf;

/// Why a `work` command did nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorkError {
    /// The caller is not an agent that omac started.
    #[error(
        "{0} is not set. `omac work` is for an agent that omac has started; \
         to look at a task, use `omac node show`"
    )]
    NotAnAgent(&'static str),
    /// `OMAC_TASK` names something other than a task file.
    #[error("{} is not a task file ({reason}). Leave OMAC_TASK as omac set it", path.display())]
    NotATask {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The caller named another task than its own.
    #[error("this agent's task is `{own}`, not `{named}`. Name that one, or none")]
    OtherTask {
        /// Its task.
        own: String,
        /// The one that it named.
        named: String,
    },
    /// The task has no such source, or that is a folder.
    #[error("this task has no source `{label}` that is a file. It has: {known}")]
    NoSource {
        /// The one that was named.
        label: String,
        /// Those that can be read.
        known: String,
    },
    /// The answer is not valid, in each of these ways.
    #[error("the answer was not taken. Correct it and try again:\n- {}", .0.join("\n- "))]
    Invalid(Vec<String>),
    /// The answer's file could not be read.
    #[error("cannot read {}: {source}. Check the path", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A file could not be written.
    #[error("cannot write {}: {source}. Check the path and the free space", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

impl WorkError {
    pub(super) fn invalid(error: impl Into<String>) -> Self {
        Self::Invalid(vec![error.into()])
    }
}
