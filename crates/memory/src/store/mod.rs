//! The store: records and their index, in one SQLite file.

mod batch;
mod index;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};

pub use self::batch::{Batch, Put};
pub(crate) use self::index::Key;
use crate::{Error, Record, Result};

/// The format of the stores that this version writes.
pub const FORMAT: u32 = 1;

/// "omem".
const APPLICATION_ID: u32 = 0x6f6d_656d;

/// `words` finds records by their terms, and `terms` counts the records that have each. The count
/// of the empty term is that of all records.
const SCHEMA: &str = "
    CREATE TABLE records (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, source TEXT NOT NULL,
        head TEXT NOT NULL, body TEXT NOT NULL, json TEXT NOT NULL);
    CREATE INDEX sources ON records (source);
    CREATE VIRTUAL TABLE words USING fts5
        (head, body, content = '', detail = column, columnsize = 0, tokenize = ascii);
    CREATE TABLE terms (term TEXT PRIMARY KEY, records INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE paths (path TEXT, key INTEGER, PRIMARY KEY (path, key)) WITHOUT ROWID;
    CREATE INDEX paths_by_key ON paths (key);
    CREATE TABLE forgotten (id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL);";

/// A repository's records. Any number of processes may read and write at once.
///
/// The file is never in WAL mode, in which even a reader creates files. A writer keeps its changes
/// in memory, so readers wait only while it commits.
#[derive(Debug)]
pub struct Store {
    pub(crate) db: Connection,
    pub(crate) path: PathBuf,
}

impl Store {
    /// How long a call waits for another process, unless told otherwise.
    pub const PATIENCE: Duration = Duration::from_secs(60);

    /// Opens the store at `path` for writing, and creates it and its folder if need be.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_within(path, Self::PATIENCE)
    }

    /// The same, but a call fails with [`Error::Busy`] once it has waited so long for another process.
    pub fn open_within(path: &Path, patience: Duration) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::at(folder))?;
        let store = Self::connect(path, OpenFlags::default())?;
        store.wait_at_most(patience)?;
        if store.format()? == 0 {
            store.run("BEGIN IMMEDIATE")?;
            // Another process may have come first.
            if store.format()? == 0 {
                store.run(SCHEMA)?;
                store.run(&format!(
                    "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}"
                ))?;
            }
            store.run("COMMIT")?;
        }
        store.run("PRAGMA cache_spill = off; PRAGMA secure_delete = on")?;
        Ok(store)
    }

    /// Opens the store at `path` for reading. Nothing is written, and a missing store is an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        // Not read-only, since only a writer may roll back what a crash left half done.
        let found = path.exists().then(|| Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE));
        let store = match found.transpose()? {
            Some(store) if store.format()? > 0 => store,
            _ => {
                let db = Connection::open_in_memory().map_err(Error::of_store(path))?;
                let empty = Self { db, path: path.into() };
                empty.run(SCHEMA)?;
                empty
            }
        };
        store.run("PRAGMA query_only = on")?;
        Ok(store)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        let db = Connection::open_with_flags(path, flags).map_err(Error::of_store(path))?;
        let store = Self { db, path: path.into() };
        store.wait_at_most(Self::PATIENCE)?;
        Ok(store)
    }

    /// Sets how long a call waits for another process before it fails with [`Error::Busy`].
    pub fn wait_at_most(&self, patience: Duration) -> Result<()> {
        self.sql(|db| db.busy_timeout(patience))
    }

    /// 0 for an empty file.
    fn format(&self) -> Result<u32> {
        let sql = "SELECT *, (SELECT count(*) FROM sqlite_schema)
                   FROM pragma_application_id, pragma_user_version";
        let path = self.path.clone();
        match self.sql(|db| db.query_one(sql, [], |row| <(i64, i64, i64)>::try_from(row)))? {
            (0, 0, 0) => Ok(0),
            (id, format @ 1.., _) if id == i64::from(APPLICATION_ID) => match format as u32 {
                found if found > FORMAT => Err(Error::Newer { path, found }),
                found => Ok(found),
            },
            _ => Err(Error::Damaged { path, reason: "another program made it".into() }),
        }
    }

    /// Makes the changes of `change`, all or none.
    pub fn write<T, E: From<Error>>(
        &mut self,
        change: impl FnOnce(&mut Batch<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.run("BEGIN IMMEDIATE")?;
        let mut batch = Batch::new(self);
        let done = change(&mut batch).and_then(|made| Ok(batch.commit().map(|()| made)?));
        if done.is_err() {
            let _ = self.run("ROLLBACK");
        }
        done
    }

    /// The record with this id.
    pub fn get(&self, id: &str) -> Result<Option<Record>> {
        Ok(self.select("SELECT json FROM records WHERE id = ?1", [id], record)?.pop())
    }

    /// Every record, by id.
    pub fn all(&self) -> Result<Vec<Record>> {
        self.select("SELECT json FROM records ORDER BY id", [], record)
    }

    /// The ids of the records of this kind of source whose reference begins with `prefix`.
    pub fn ids_from(&self, kind: &str, prefix: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM records WHERE source >= ?1 AND source < ?1 || char(1114111)";
        self.select(sql, [format!("{kind}:{prefix}")], |row| row.get(0))
    }

    /// Whether a person has forgotten the record with this id.
    pub(crate) fn is_forgotten(&self, id: &str) -> Result<bool> {
        self.sql(|db| db.prepare_cached("SELECT 1 FROM forgotten WHERE id = ?1")?.exists([id]))
    }

    /// How many records there are.
    pub fn count(&self) -> Result<u64> {
        self.records_with("")
    }

    /// How many records have `term`.
    pub(crate) fn records_with(&self, term: &str) -> Result<u64> {
        let sql = "SELECT records FROM terms WHERE term = ?1";
        let count =
            self.sql(|db| db.prepare_cached(sql)?.query_one([term], |row| row.get(0)).optional());
        Ok(count?.map_or(0, i64::unsigned_abs))
    }

    /// What [`Batch::set_mark`] stored under `name`, such as how far a source has been read.
    pub fn mark(&self, name: &str) -> Result<Option<String>> {
        Ok(self.select("SELECT value FROM marks WHERE name = ?1", [name], |row| row.get(0))?.pop())
    }

    /// The marks whose names begin with `prefix`, by name.
    pub fn marks(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT name, value FROM marks
                   WHERE name >= ?1 AND name < ?1 || char(1114111) ORDER BY name";
        self.select(sql, [prefix], |row| row.try_into())
    }

    pub(crate) fn select<T>(
        &self,
        sql: &str,
        params: impl Params,
        each: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.sql(|db| db.prepare_cached(sql)?.query_map(params, each)?.collect())
    }

    /// Shows `visit` the keys that `sql` selects, until it says to stop.
    pub(crate) fn each_key(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(Key) -> Result<bool>,
    ) -> Result<()> {
        let mut select = self.sql(|db| db.prepare_cached(sql))?;
        let keys = self.sql(|_| select.query_map(params, |row| row.get(0).map(Key)))?;
        for key in keys {
            if !visit(self.sql(|_| key)?)? {
                break;
            }
        }
        Ok(())
    }

    pub(crate) fn sql<'a, T>(
        &'a self,
        call: impl FnOnce(&'a Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        call(&self.db).map_err(Error::of_store(&self.path))
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.sql(|db| db.prepare_cached(sql)?.execute(params))
    }

    fn run(&self, sql: &str) -> Result<()> {
        self.sql(|db| db.execute_batch(sql))
    }
}

/// The record in a row's first column.
pub(crate) fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    serde_json::from_str(row.get_ref(0)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}
