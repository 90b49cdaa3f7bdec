//! The index's file. Nothing depends on it, so its faults are never errors.

use std::collections::HashMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

use super::content::hash;

/// A cache of any other format is begun again. Words may be split otherwise in another release.
const FORMAT: &str = concat!("1 ", env!("CARGO_PKG_VERSION"));

/// How long to wait for another process, which holds the file only while it writes.
const PATIENCE: Duration = Duration::from_secs(2);

/// A kind of entry.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shelf {
    Contents,
    Commits,
    Symbols,
}

#[derive(Debug)]
pub(super) struct Cache {
    /// None once it has failed.
    db: Option<Connection>,
    path: PathBuf,
}

impl Cache {
    pub fn open(path: &Path) -> Self {
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path));
        let mut cache = Self { db: Connection::open(path).ok(), path: path.into() };
        cache.attempt(|db| {
            db.busy_timeout(PATIENCE)?;
            db.execute_batch("PRAGMA synchronous = off; PRAGMA page_size = 16384")?;
            let format = hash(FORMAT.as_bytes()).cast_signed();
            let is_current = |db: &Connection| {
                db.query_one("PRAGMA user_version", [], |row| row.get(0))
                    .map(|it: i32| it == format)
            };
            if is_current(db)? {
                return Ok(());
            }
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Another process may have come first.
            if !is_current(&change)? {
                for shelf in [Shelf::Contents, Shelf::Commits, Shelf::Symbols] {
                    change.execute_batch(&format!(
                        "DROP TABLE IF EXISTS {shelf:?};
                         CREATE TABLE {shelf:?} (key TEXT NOT NULL UNIQUE, data BLOB NOT NULL)"
                    ))?;
                }
                change.pragma_update(None, "user_version", format)?;
            }
            change.commit()
        });
        cache
    }

    /// Every entry that `read` can make sense of.
    pub fn all<T>(
        &mut self,
        shelf: Shelf,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> HashMap<String, T> {
        let mut all = HashMap::new();
        self.attempt(|db| {
            let mut select = db.prepare(&format!("SELECT key, data FROM {shelf:?}"))?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                if let Some(entry) = read(row.get_ref(1)?.as_blob()?) {
                    all.insert(row.get(0)?, entry);
                }
            }
            Ok(())
        });
        all
    }

    pub fn get(&mut self, shelf: Shelf, key: &str) -> Option<Vec<u8>> {
        let sql = format!("SELECT data FROM {shelf:?} WHERE key = ?1");
        self.attempt(|db| db.query_one(&sql, [key], |row| row.get(0)).optional())?
    }

    pub fn put<'a>(
        &mut self,
        shelf: Shelf,
        entries: impl Iterator<Item = (&'a str, impl AsRef<[u8]>)>,
    ) {
        let mut entries = entries.peekable();
        if entries.peek().is_none() {
            return;
        }
        self.attempt(|db| {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let sql = format!("INSERT OR REPLACE INTO {shelf:?} VALUES (?1, ?2)");
            for (key, data) in entries {
                change.prepare_cached(&sql)?.execute((key, data.as_ref()))?;
            }
            change.commit()
        });
    }

    /// Removes the entries whose keys are not `wanted`.
    pub fn keep(&mut self, shelf: Shelf, wanted: impl Fn(&str) -> bool) {
        self.attempt(|db| {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let keys: Vec<String> = (change.prepare(&format!("SELECT key FROM {shelf:?}"))?)
                .query_map([], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            let sql = format!("DELETE FROM {shelf:?} WHERE key = ?1");
            for key in keys.iter().filter(|key| !wanted(key)) {
                change.prepare_cached(&sql)?.execute([key])?;
            }
            change.commit()
        });
    }

    /// After a failure the file is left alone, or removed for the next process if it is damaged.
    fn attempt<T>(
        &mut self,
        call: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Option<T> {
        let error = match call(self.db.as_mut()?) {
            Ok(made) => return Some(made),
            Err(error) => error,
        };
        self.db = None;
        if let Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) =
            error.sqlite_error_code()
        {
            let _ = std::fs::remove_file(&self.path);
        }
        None
    }
}
