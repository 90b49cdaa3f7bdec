//! Changing the store, by the rules of trust.

use std::collections::HashMap;
use std::ops::Deref;

use serde::Serialize;

use super::index::{Key, Terms, paths};
use crate::{Cite, Error, Files, Origin, Record, Result, Store, secrets};

/// Changes that are stored together. It can be read as the store that it will leave.
#[derive(Debug)]
pub struct Batch<'a> {
    store: &'a Store,
    /// By how much each term's count of records changes.
    counts: HashMap<String, i64>,
}

/// What became of a record that was put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Put {
    /// It is new.
    Added,
    /// It replaced the record with its id.
    Updated,
    /// The store had it already.
    Unchanged,
    /// A person has forgotten its id, so it was left out.
    Forgotten,
    /// It would have replaced trusted words with others, so it was left out.
    Protected,
}

impl Deref for Batch<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

impl<'a> Batch<'a> {
    pub(super) fn new(store: &'a Store) -> Self {
        Self { store, counts: HashMap::new() }
    }

    /// Adds `record`, less its secrets, or replaces the one with its id.
    ///
    /// Only a person brings a forgotten record back. An agent or an import never replaces a trusted
    /// author's record, nor an import an approved one. Approval lasts while the text is the same.
    pub fn put(&mut self, mut record: Record) -> Result<Put> {
        record.check()?;
        secrets::mask(&mut record);
        record.approved = false;
        if record.origin == Origin::Person {
            self.execute("DELETE FROM forgotten WHERE id = ?1", [&record.id])?;
        } else if self.is_forgotten(&record.id)? {
            return Ok(Put::Forgotten);
        }
        let Some(old) = self.get(&record.id)? else {
            return self.insert(&record).map(|()| Put::Added);
        };
        let same = old.reads_like(&record);
        let outranked = match record.origin {
            Origin::Import => old.is_trusted() || (same && old.origin != Origin::Import),
            Origin::Agent => old.origin.is_trusted() || (same && old.approved),
            _ => false,
        };
        if outranked {
            return Ok(if same { Put::Unchanged } else { Put::Protected });
        }
        record.created_at = record.created_at.min(old.created_at);
        if record == (Record { updated_at: record.updated_at, ..old }) {
            return Ok(Put::Unchanged);
        }
        self.replace(&record).map(|()| Put::Updated)
    }

    /// A person says that the record is true of `files`: it is trusted, and no longer stale.
    pub fn approve(&mut self, id: &str, files: &dyn Files) -> Result<Record> {
        let mut record = self.get(id)?.ok_or_else(|| Error::Unknown(id.into()))?;
        (record.approved, record.outdated) = (!record.origin.is_trusted(), false);
        for cite in record.files.iter_mut().filter(|it| it.freshness(files).is_stale()) {
            *cite = Cite::now(&cite.path, files);
        }
        self.replace(&record).map(|()| record)
    }

    /// Removes a record for good: reading its source again does not bring it back.
    pub fn forget(&mut self, id: &str) -> Result<Record> {
        let record = self.get(id)?.ok_or_else(|| Error::Unknown(id.into()))?;
        self.remove(id)?;
        self.execute("INSERT OR IGNORE INTO forgotten VALUES (?1)", [id]).map(|_| record)
    }

    /// Removes a record that its source no longer holds, and says whether there was one.
    pub fn remove(&mut self, id: &str) -> Result<bool> {
        let sql = "DELETE FROM records WHERE id = ?1 RETURNING key, head, body";
        let gone = self.select(sql, [id], |row| <(i64, String, String)>::try_from(row))?.pop();
        let Some((key, head, body)) = gone else { return Ok(false) };
        let sql = "INSERT INTO words (words, rowid, head, body) VALUES ('delete', ?1, ?2, ?3)";
        self.execute(sql, (key, &head, &body))?;
        self.execute("DELETE FROM paths WHERE key = ?1", [key])?;
        self.recount(&Terms { head, body }, -1);
        Ok(true)
    }

    /// Stores `value` under `name`, for [`Store::mark`].
    pub fn set_mark(&mut self, name: &str, value: &str) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO marks VALUES (?1, ?2)", [name, value]).map(drop)
    }

    /// Removes the mark `name`, if there is one.
    pub fn remove_mark(&mut self, name: &str) -> Result<()> {
        self.execute("DELETE FROM marks WHERE name = ?1", [name]).map(drop)
    }

    fn replace(&mut self, record: &Record) -> Result<()> {
        self.remove(&record.id)?;
        self.insert(record)
    }

    fn insert(&mut self, record: &Record) -> Result<()> {
        let sql = "SELECT key FROM records ORDER BY key LIMIT 1";
        let newest = self.select(sql, [], |row| row.get(0).map(Key))?.pop();
        let json = serde_json::to_string(record).map_err(|it| Error::Invalid(it.to_string()))?;
        let source = format!("{}:{}", record.source.kind, record.source.reference);
        let terms = Terms::of(record);
        let Key(key) = newest.unwrap_or(Key::FIRST).next(record, &terms);
        let sql = "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        self.execute(sql, (key, &record.id, source, &terms.head, &terms.body, json))?;
        let sql = "INSERT INTO words (rowid, head, body) VALUES (?1, ?2, ?3)";
        self.execute(sql, (key, &terms.head, &terms.body))?;
        for path in paths(record) {
            self.execute("INSERT INTO paths VALUES (?1, ?2)", (path, key))?;
        }
        self.recount(&terms, 1);
        Ok(())
    }

    fn recount(&mut self, terms: &Terms, by: i64) {
        for term in terms.distinct() {
            match self.counts.get_mut(term) {
                Some(count) => *count += by,
                None => drop(self.counts.insert(term.into(), by)),
            }
        }
    }

    pub(super) fn commit(self) -> Result<()> {
        let mut counts: Vec<_> = self.counts.iter().filter(|(_, by)| **by != 0).collect();
        counts.sort_unstable();
        for (term, by) in counts {
            let sql = "INSERT INTO terms VALUES (?1, ?2) ON CONFLICT DO UPDATE SET records = records + ?2";
            self.execute(sql, (term, by))?;
            if *by < 0 {
                self.execute("DELETE FROM terms WHERE term = ?1 AND records <= 0", [term])?;
            }
        }
        self.run("COMMIT")
    }
}
