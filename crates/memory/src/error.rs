//! What can go wrong with memory.

use std::io;
use std::path::{Path, PathBuf};

/// The result of a call to memory.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why memory could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store is of a later format.
    #[error(
        "{} has format {found}, and this omac knows formats up to {}; upgrade omac",
        path.display(), crate::FORMAT
    )]
    Newer {
        /// The store.
        path: PathBuf,
        /// Its format.
        found: u32,
    },
    /// The file is not a store, or is damaged.
    #[error(
        "{} is not a sound memory store ({reason}); move it away, and omac starts a new one",
        path.display()
    )]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// SQLite could not use the store.
    #[error("cannot use {}: {source}; check its permissions and the free space", path.display())]
    Database {
        /// The store.
        path: PathBuf,
        /// What SQLite said.
        source: rusqlite::Error,
    },
    /// Another process kept the store for too long.
    #[error("another omac is writing to {}; try again when it has finished", .0.display())]
    Busy(PathBuf),
    /// A file cannot be read or written.
    #[error("cannot use {}: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// git could not say what some commits changed.
    #[error("cannot read the history: {0}")]
    History(String),
    /// No record has this id.
    #[error("no record has the id `{0}`; `omac memory search` shows ids")]
    Unknown(String),
    /// What was given is not valid. The text names the cause and the next step.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether the cause is in what the user gave.
    pub fn is_validation(&self) -> bool {
        matches!(self, Self::Unknown(_) | Self::Invalid(_))
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.to_owned(), source }
    }

    pub(crate) fn of_store(path: &Path) -> impl FnOnce(rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, NotADatabase};
        |source| {
            let path = path.to_owned();
            let unreadable = matches!(source, rusqlite::Error::FromSqlConversionFailure(..));
            match source.sqlite_error_code() {
                Some(DatabaseBusy) => Self::Busy(path),
                code if unreadable || matches!(code, Some(DatabaseCorrupt | NotADatabase)) => {
                    Self::Damaged { path, reason: source.to_string() }
                }
                _ => Self::Database { path, source },
            }
        }
    }
}
