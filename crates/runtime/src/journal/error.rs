//! Why a journal cannot be used.

use std::path::{Path, PathBuf};

use omac_core::RECORD_FORMAT;
use rusqlite::ErrorCode;

const AFRESH: &str = "restore it, or start afresh with `omac clean --force --forget MANIFEST`";

/// Why a journal cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("the journal {} {cause}", path.display())]
pub struct JournalError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("cannot be used ({0}); check the free space and its permissions, then run again")]
    Sqlite(rusqlite::Error),
    #[error("has format {0}, and this omac reads up to {RECORD_FORMAT}; upgrade omac")]
    Newer(u32),
    #[error("was not written by omac; move it away")]
    Foreign,
    #[error("is damaged at record {0} ({1}); {AFRESH}")]
    Damaged(u64, String),
    #[error("is damaged ({0}); {AFRESH}")]
    Corrupt(rusqlite::Error),
}

impl JournalError {
    /// Whether the file could be read, and does not hold what omac wrote.
    pub fn is_damage(&self) -> bool {
        matches!(self.cause, Cause::Foreign | Cause::Damaged(..) | Cause::Corrupt(_))
    }

    /// The number of the first bad record, if that is known.
    pub fn record(&self) -> Option<u64> {
        match self.cause {
            Cause::Damaged(seq, _) => Some(seq),
            _ => None,
        }
    }

    pub(super) fn at<C: Into<Cause>>(path: &Path) -> impl FnOnce(C) -> Self {
        |cause| Self { path: path.into(), cause: cause.into() }
    }
}

impl From<rusqlite::Error> for Cause {
    fn from(error: rusqlite::Error) -> Self {
        // SQLite has no code of its own for a missing table or column.
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            | None => Self::Corrupt(error),
            _ => Self::Sqlite(error),
        }
    }
}
