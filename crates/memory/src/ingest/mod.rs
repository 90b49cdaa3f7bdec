//! Records from what a repository already has: docs, rule files, history and transcripts.
//!
//! Each reader leaves marks in the store, in the transaction that holds its records, and goes on
//! from them the next time.

mod commits;
mod docs;
mod habits;
mod history;
mod prose;
mod sections;
mod transcripts;

use std::collections::HashSet;

use serde::Serialize;

pub use self::docs::docs;
pub use self::history::{Commits, history, last_tip};
pub use self::transcripts::Transcripts;
use crate::{Batch, Put, Record, Result};

/// What an ingest did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ingested {
    /// The docs and rule files that were new or had changed.
    pub docs: usize,
    /// The commits that were new.
    pub commits: usize,
    /// The transcripts that were new or had grown.
    pub transcripts: usize,
    /// The records that were added.
    pub added: usize,
    /// Those that changed.
    pub updated: usize,
    /// Those whose source is gone.
    pub removed: usize,
    /// The files in the code index.
    pub files: usize,
    /// The clone lacks the start of its history.
    pub shallow: bool,
    /// What could not be read.
    pub skipped: Vec<Skipped>,
}

/// A file that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its path.
    pub path: String,
    /// Why not.
    pub reason: String,
}

impl Ingested {
    fn put(&mut self, batch: &mut Batch<'_>, record: Record) -> Result<()> {
        match batch.put(record)? {
            Put::Added => self.added += 1,
            Put::Updated => self.updated += 1,
            _ => {}
        }
        Ok(())
    }

    /// Makes `records` all that there are from the places in the source `kind` that begin with
    /// `prefix`. An import's records, which may name the same places, stay.
    fn replace(
        &mut self,
        batch: &mut Batch<'_>,
        (kind, prefix): (&str, &str),
        records: Vec<Record>,
    ) -> Result<()> {
        let kept: HashSet<&str> = records.iter().map(|record| record.id.as_str()).collect();
        for id in batch.ids_from(kind, prefix)?.iter().filter(|id| !kept.contains(id.as_str())) {
            if batch.get(id)?.is_some_and(|record| record.origin != crate::Origin::Import) {
                self.removed += usize::from(batch.remove(id)?);
            }
        }
        records.into_iter().try_for_each(|record| self.put(batch, record))
    }

    fn skip(&mut self, path: impl Into<String>, reason: impl Into<String>) {
        self.skipped.push(Skipped { path: path.into(), reason: reason.into() });
    }
}
