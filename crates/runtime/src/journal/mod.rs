//! The journal: a delivery's records, in order and hash-chained, in one SQLite file.

mod chain;
mod error;
mod read;
mod scan;
mod transfer;

use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_core::{Millis, RECORD_FORMAT, Record};
use rusqlite::Connection;

pub use self::chain::Head;
use self::error::Cause;
pub use self::error::JournalError;
pub(crate) use self::read::Entry;
use self::scan::{APPLICATION_ID, CHAINED, Scan};
pub(crate) use self::transfer::Row;

use crate::mirror::Feed;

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
    /// Up to the last record of the open transaction.
    head: Head,
    /// What shows its records on the delivery's issues.
    pub(crate) feed: Option<Feed>,
}

impl Journal {
    /// Opens the journal at `path` for appending, and creates it if there is none. One of an earlier
    /// format is brought up to date, and one whose chain is broken is refused and left as it is.
    pub fn open(path: &Path) -> Result<Self, JournalError> {
        let open = || -> Result<_, Cause> {
            let db = Connection::open(path)?;
            db.busy_timeout(PATIENCE)?;
            let mut scan = Scan::new(&db, true)?;
            while scan.page(|_, _, _| Ok(()))? {}
            let Scan { format, head, .. } = scan;
            db.pragma_update(None, "journal_mode", "wal")?;
            db.pragma_update(None, "synchronous", "full")?;
            // On macOS a plain fsync does not reach the disk.
            db.pragma_update(None, "fullfsync", true)?;
            let journal = Self { db, path: path.into(), json: Vec::new(), head, feed: None };
            if format < RECORD_FORMAT {
                journal.upgrade(format)?;
            }
            Ok(journal)
        };
        open().map_err(JournalError::at(path))
    }

    /// Takes the file from `format` to the present one, in one transaction.
    fn upgrade(&self, format: u32) -> Result<(), Cause> {
        let (db, mut scan) = (&self.db, Scan::new(&self.db, true)?);
        db.execute_batch("BEGIN IMMEDIATE")?;
        if format == 0 {
            db.execute_batch(
                "CREATE TABLE records (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, fact TEXT NOT NULL)",
            )?;
        }
        if format < CHAINED {
            db.execute_batch(
                "ALTER TABLE records ADD COLUMN hash BLOB;
                 CREATE TABLE head (records INTEGER NOT NULL, hash BLOB NOT NULL)",
            )?;
            let mut update = db.prepare("UPDATE records SET hash = ?2 WHERE seq = ?1")?;
            let mut page = Vec::new();
            while scan.page(|head, _, _| {
                page.push((head.records.cast_signed(), head.hash));
                Ok(())
            })? {
                page.drain(..).try_for_each(|row| update.execute(row).map(drop))?;
            }
            scan.head.store(db)?;
        }
        Ok(db.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {RECORD_FORMAT}; COMMIT"
        ))?)
    }

    /// Adds records. They are stored, all or none, by the next [`commit`](Self::commit).
    pub fn append(&mut self, records: &[Record]) -> Result<(), JournalError> {
        self.feed.iter_mut().for_each(|feed| feed.appended(records));
        let append = |Record { at, fact, .. }: &Record| {
            self.json.clear();
            serde_json::to_writer(&mut self.json, fact)
                .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
            self.insert(*at)
        };
        records.iter().try_for_each(append).map_err(JournalError::at(&self.path))
    }

    /// Adds the record whose fact is in `self.json`.
    fn insert(&mut self, at: Millis) -> rusqlite::Result<()> {
        if self.db.is_autocommit() {
            self.db.execute_batch("BEGIN IMMEDIATE")?;
            // The last transaction may have been rolled back.
            self.head = Head::stored(&self.db)?;
        }
        let head = self.head.then(at, &self.json);
        let sql = "INSERT INTO records VALUES (?1, ?2, CAST(?3 AS TEXT), ?4)";
        let row = (head.records.cast_signed(), at.cast_signed(), &self.json, head.hash);
        self.db.prepare_cached(sql)?.execute(row)?;
        self.head = head;
        Ok(())
    }

    /// How many records it has, with those that are not committed yet.
    pub(crate) fn records(&self) -> u64 {
        self.head.records
    }

    /// Makes what has been appended survive a crash or a power cut.
    pub fn commit(&mut self) -> Result<(), JournalError> {
        if self.db.is_autocommit() {
            return Ok(());
        }
        let stored = self.head.store(&self.db);
        stored
            .and_then(|()| self.db.execute_batch("COMMIT"))
            .map_err(JournalError::at(&self.path))?;
        self.feed.iter_mut().for_each(Feed::committed);
        Ok(())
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
