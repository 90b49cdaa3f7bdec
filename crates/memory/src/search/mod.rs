//! Finding the records that bear on a text.

use crate::store::{Key, record};
use crate::words::terms;
use crate::{Files, Freshness, Kind, Record, Result, Store};

/// What to look for.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Query<'a> {
    /// A task, an error or a question. Any text will do.
    pub text: &'a str,
    /// Only records of these kinds, if any are named.
    pub kinds: &'a [Kind],
    /// Only records about this file or folder, from the top of the repository.
    pub path: Option<&'a str>,
    /// The most results. Default: 10.
    pub limit: usize,
    /// What tells whether a record is stale. Without it, every record counts as unanchored.
    pub files: Option<&'a dyn Files>,
    /// Only what may enter a prompt: records that are trusted and not stale.
    pub for_prompt: bool,
}

impl<'a> Query<'a> {
    /// A search of all records for `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, kinds: &[], path: None, limit: 10, files: None, for_prompt: false }
    }

    fn admits(&self, key: Key) -> bool {
        (key.is_trusted() || !self.for_prompt)
            && (self.kinds.is_empty() || self.kinds.iter().any(|kind| key.is_of(*kind)))
    }
}

/// A record that a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The record.
    pub record: Record,
    /// Higher is better. Only the scores of one search can be compared.
    pub score: f64,
    /// Whether the code that it cites is still as it was.
    pub freshness: Freshness,
}

impl Store {
    /// The records that bear on `query`, best first. There are none if nothing is relevant.
    pub fn search(&self, query: &Query<'_>) -> Result<Vec<Hit>> {
        let terms: std::collections::BTreeSet<_> = terms(query.text).into_iter().take(64).collect();
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let any = terms.iter().map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(" OR ");
        let sql = "SELECT json, key, head || ' ' || body FROM records
                   WHERE key IN (SELECT rowid FROM words(?1))";
        let rows = self.select(sql, [any], |row| {
            Ok((record(row)?, Key(row.get(1)?), row.get::<_, String>(2)?))
        })?;
        let mut hits = Vec::new();
        for (record, key, text) in rows {
            let shared = terms.iter().filter(|term| text.split(' ').any(|it| it == *term)).count();
            let freshness = query.files.map_or(Freshness::Unanchored, |it| record.freshness(it));
            if shared >= terms.len().div_ceil(2).min(3)
                && query.admits(key)
                && !(query.for_prompt && freshness.is_stale())
                && query.path.is_none_or(|path| record.paths().any(|it| it.starts_with(path)))
            {
                hits.push(Hit { record, score: shared as f64, freshness });
            }
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(query.limit);
        Ok(hits)
    }
}
