//! The journal: a delivery's records, in order, in one SQLite file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_core::{RECORD_FORMAT, Record, ReplayError, State};
use rusqlite::{Connection, ErrorCode, OpenFlags};

/// Marks the file as omac's: "omac" in ASCII.
const APPLICATION_ID: u32 = 0x6f6d_6163;
/// How long a reader and a writer wait for each other when the writer opens the file.
const PATIENCE: Duration = Duration::from_secs(30);

/// A journal that is open for appending. Only one process may have it so.
///
/// While it is open the file is in WAL mode, so readers do not wait. When it is dropped the file
/// leaves that mode, so that reading a journal at rest writes nothing at all.
#[derive(Debug)]
pub struct Journal {
    db: Connection,
    path: PathBuf,
    json: Vec<u8>,
}

/// Why a journal cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("the journal {} {cause}", path.display())]
pub struct JournalError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("cannot be used ({0}); check the free space and its permissions, then run again")]
    Sqlite(rusqlite::Error),
    #[error("has format {0}, and this omac reads up to {RECORD_FORMAT}; upgrade omac")]
    Newer(u32),
    #[error("was not written by omac; move it away")]
    Foreign,
    #[error("is damaged at record {0} ({1}); {AFRESH}")]
    Damaged(i64, String),
    #[error("is damaged ({0}); {AFRESH}")]
    Corrupt(rusqlite::Error),
}

const AFRESH: &str = "restore it, or start afresh with `omac clean --force --forget MANIFEST`";

impl From<rusqlite::Error> for Cause {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Corrupt(error),
            _ => Self::Sqlite(error),
        }
    }
}

impl Journal {
    /// Opens the journal at `path` for appending, and creates it if there is none.
    pub fn open(path: &Path) -> Result<Self, JournalError> {
        let open = || {
            let db = Connection::open(path)?;
            db.busy_timeout(PATIENCE)?;
            let fresh = !has_records(&db)?;
            db.pragma_update(None, "journal_mode", "wal")?;
            db.pragma_update(None, "synchronous", "full")?;
            // On macOS a plain fsync does not reach the disk.
            db.pragma_update(None, "fullfsync", true)?;
            if fresh {
                db.execute_batch(&format!(
                    "BEGIN;
                     CREATE TABLE records (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, fact TEXT NOT NULL);
                     PRAGMA application_id = {APPLICATION_ID};
                     PRAGMA user_version = {RECORD_FORMAT};
                     COMMIT;"
                ))?;
            }
            Ok(db)
        };
        let db = open().map_err(|cause| JournalError { path: path.into(), cause })?;
        Ok(Self { db, path: path.into(), json: Vec::new() })
    }

    /// Replays the journal at `path`, and shows each record to `visit` once the state has taken it
    /// in. A missing journal is an empty one. Nothing is written, and a run may be going on.
    pub fn replay(
        path: &Path,
        mut visit: impl FnMut(Record, &State),
    ) -> Result<State, JournalError> {
        let mut state = State::default();
        let mut read = || {
            // Not read-only, since only a writer may roll back what a crash left half done.
            let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            db.busy_timeout(PATIENCE)?;
            db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            if !has_records(&db)? {
                return Ok(());
            }
            let mut query = db.prepare("SELECT seq, at, fact FROM records ORDER BY seq")?;
            let mut rows = query.query([])?;
            let mut expected = 1;
            while let Some(row) = rows.next()? {
                let damaged = |why: &dyn ToString| Cause::Damaged(expected, why.to_string());
                if row.get::<_, i64>(0)? != expected {
                    return Err(damaged(&"it is missing"));
                }
                let json = row.get_ref(2)?.as_str().map_err(|error| damaged(&error))?;
                let fact = serde_json::from_str(json).map_err(|error| damaged(&error))?;
                let record = Record { at: row.get::<_, i64>(1)?.cast_unsigned(), fact };
                state.replay(&record).map_err(|error: ReplayError| damaged(&error))?;
                visit(record, &state);
                expected += 1;
            }
            Ok(())
        };
        if path.exists() {
            read().map_err(|cause| JournalError { path: path.into(), cause })?;
        }
        Ok(state)
    }

    /// Adds records. They are stored, all or none, by the next [`commit`](Self::commit).
    pub fn append(&mut self, records: &[Record]) -> Result<(), JournalError> {
        if records.is_empty() {
            return Ok(());
        }
        let mut append = || {
            if self.db.is_autocommit() {
                self.db.execute_batch("BEGIN IMMEDIATE")?;
            }
            let sql = "INSERT INTO records (at, fact) VALUES (?1, CAST(?2 AS TEXT))";
            let mut insert = self.db.prepare_cached(sql)?;
            for record in records {
                self.json.clear();
                serde_json::to_writer(&mut self.json, &record.fact)
                    .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
                insert.execute((record.at.cast_signed(), &self.json))?;
            }
            Ok(())
        };
        append().map_err(|error| self.error(error))
    }

    /// Makes what has been appended survive a crash or a power cut.
    pub fn commit(&mut self) -> Result<(), JournalError> {
        if self.db.is_autocommit() {
            return Ok(());
        }
        self.db.execute_batch("COMMIT").map_err(|error| self.error(error))
    }

    fn error(&self, error: rusqlite::Error) -> JournalError {
        JournalError { path: self.path.clone(), cause: error.into() }
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // This fails if a reader has the file open. It then stays in WAL mode, which is as safe.
        let _ = self.db.execute_batch("ROLLBACK");
        let _ = self.db.busy_timeout(Duration::ZERO);
        let _ = self.db.pragma_update(None, "journal_mode", "delete");
    }
}

/// Whether the file has been set up as a journal that this version can read.
fn has_records(db: &Connection) -> Result<bool, Cause> {
    let sql = "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
    match db.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))? {
        (0, 0) => Ok(false),
        (APPLICATION_ID, format) if format <= RECORD_FORMAT => Ok(true),
        (APPLICATION_ID, format) => Err(Cause::Newer(format)),
        _ => Err(Cause::Foreign),
    }
}
