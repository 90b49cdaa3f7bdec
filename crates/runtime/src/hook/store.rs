//! The hooks' own SQLite file: their decisions, and what they remember from one call to the next.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_core::Millis;
use omac_engines::git::Repository;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Project, Result};

/// The version of the file, and of [`Log`] as JSON.
const VERSION: u32 = 1;
const KEPT_DECISIONS: i64 = 10_000;
/// How many notes of each kind are kept.
const KEPT_NOTES: i64 = 200;
const PATIENCE: Duration = Duration::from_secs(5);

const TABLES: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS decisions (
        seq INTEGER PRIMARY KEY, session TEXT NOT NULL, decision TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS notes (
        seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, note TEXT NOT NULL,
        UNIQUE (kind, key));
    CREATE INDEX IF NOT EXISTS newest ON notes (kind, seq);
    PRAGMA user_version = 1;
    COMMIT";

/// The hooks' latest decisions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Log {
    /// The version of this format.
    pub version: u32,
    /// The decisions, oldest first.
    pub decisions: Vec<Decision>,
}

/// What one call of a hook came to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Decision {
    /// When, in milliseconds since 1970.
    pub at: Millis,
    /// The coding agent.
    pub agent: String,
    /// Its session's id, if it gave one.
    pub session: String,
    /// `prompt`, `pre-tool` or `stop`.
    pub event: String,
    /// What was decided, in a word.
    pub decision: String,
    /// The MCP tool that was asked about, as `mcp__server__tool`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The tree that was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    /// Why, in a line.
    pub detail: String,
}

/// Something that is kept by key, and forgotten when enough newer ones are.
pub(super) trait Note: Serialize + DeserializeOwned {
    const KIND: &str;
}

pub(super) struct Store {
    db: Connection,
    path: PathBuf,
}

impl Store {
    /// Creates the file if need be. A damaged one is set aside.
    pub fn open(repository: &Repository) -> Result<Self> {
        let path = place(repository);
        let folder = path.parent().unwrap_or(&path);
        let private = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        private.map_err(Error::at(folder))?;
        let (db, version) = connect(&path)
            .or_else(|error| if set_aside(&path, &error) { connect(&path) } else { Err(error) })
            .map_err(|error| unusable(&path, error))?;
        if version > VERSION {
            return Err(Error::Request(format!(
                "{} was written by a later omac; upgrade, or delete that file",
                path.display()
            )));
        }
        Ok(Self { db, path })
    }

    /// `None` if no hook has run in this repository.
    pub fn existing(repository: &Repository) -> Result<Option<Self>> {
        place(repository).exists().then(|| Self::open(repository)).transpose()
    }

    pub fn get<T: Note>(&self, key: &str) -> Result<Option<T>> {
        let query = "SELECT note FROM notes WHERE kind = ?1 AND key = ?2";
        let text = self.with(|db| {
            db.query_row(query, [T::KIND, key], |row| row.get::<_, String>(0)).optional()
        })?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub fn put<T: Note>(&self, key: &str, note: &T) -> Result<()> {
        let text = serde_json::to_string(note).unwrap_or_default();
        self.with(|db| {
            db.execute("REPLACE INTO notes VALUES (NULL, ?1, ?2, ?3)", [T::KIND, key, &text])?;
            db.execute(
                "DELETE FROM notes WHERE kind = ?1 AND seq <=
                 (SELECT seq FROM notes WHERE kind = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)",
                params![T::KIND, KEPT_NOTES],
            )
        })
        .map(drop)
    }

    pub fn forget<T: Note>(&self, key: &str) -> Result<()> {
        let delete = "DELETE FROM notes WHERE kind = ?1 AND key = ?2";
        self.with(|db| db.execute(delete, [T::KIND, key])).map(drop)
    }

    pub fn record(&self, decision: &Decision) -> Result<()> {
        let text = serde_json::to_string(decision).unwrap_or_default();
        self.with(|db| {
            db.execute("INSERT INTO decisions VALUES (NULL, ?1, ?2)", [&decision.session, &text])?;
            let oldest = db.last_insert_rowid() - KEPT_DECISIONS;
            db.execute("DELETE FROM decisions WHERE seq <= ?1", [oldest])
        })
        .map(drop)
    }

    fn latest(&self, session: &str, most: u32) -> Result<Vec<Decision>> {
        let query = "SELECT decision FROM decisions WHERE substr(session, 1, length(?1)) = ?1
                     ORDER BY seq DESC LIMIT ?2";
        let texts: Vec<String> = self.with(|db| {
            db.prepare(query)?.query_map(params![session, most], |row| row.get(0))?.collect()
        })?;
        Ok(texts.iter().rev().filter_map(|text| serde_json::from_str(text).ok()).collect())
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.db).map_err(|error| {
            set_aside(&self.path, &error);
            unusable(&self.path, error)
        })
    }
}

impl Project {
    /// The hooks' latest `most` decisions in the sessions whose ids start with `session`.
    pub fn hook_log(&self, session: &str, most: u32) -> Result<Log> {
        let store = Store::existing(self.repository()?)?;
        let decisions = store.map_or(Ok(Vec::new()), |store| store.latest(session, most))?;
        Ok(Log { version: VERSION, decisions })
    }
}

/// Every delivery's folder ends in a digest, so none has this name.
fn place(repository: &Repository) -> PathBuf {
    repository.common_dir().join("omac/hooks/hooks.db")
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let db = Connection::open(path)?;
    db.busy_timeout(PATIENCE)?;
    // Waiting for the disk would take longer than all else that a hook does.
    db.execute_batch("PRAGMA synchronous = off; PRAGMA journal_mode = persist")?;
    let version = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version == 0 {
        db.execute_batch(TABLES)?;
    }
    Ok((db, version))
}

/// Moves the file out of the way if `error` says that it is damaged.
fn set_aside(path: &Path, error: &rusqlite::Error) -> bool {
    let code = error.sqlite_error_code();
    matches!(code, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
        && fs::rename(path, path.with_extension("damaged")).is_ok()
}

fn unusable(path: &Path, error: rusqlite::Error) -> Error {
    Error::at(path)(std::io::Error::other(error))
}
