//! Finding the records that bear on a text, and none if none does.

mod ask;
mod gather;
mod judge;
mod rarity;
mod scope;

use self::ask::Ask;

use self::judge::{Judge, Verdict, corroborate};
use self::scope::Scope;
use crate::store::{Key, record};
use crate::{Files, Freshness, Kind, Record, Result, Store};

/// How many records are judged, beyond those that are asked for.
const SPARE: usize = 40;
/// Once the store is known to bear on a query, a record is listed from this score up.
const NEARLY: f64 = -0.5;
/// Beside a far better record, one that falls short of the bar is not listed.
const OUTSHONE: f64 = 1.5;
/// What being stale takes off a record's score.
const STALE: f64 = 0.3;

/// What to look for.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Query<'a> {
    /// A task, an error or a question. Any text will do. If it is blank, the newest records that
    /// the filters pick are listed.
    pub text: &'a str,
    /// Only records of these kinds, if any are named.
    pub kinds: &'a [Kind],
    /// Only records about this file or folder, from the top of the repository.
    pub path: Option<&'a str>,
    /// The most results. Default: 10.
    pub limit: usize,
    /// What tells whether a record is stale. Without it, every record counts as unanchored.
    pub files: Option<&'a dyn Files>,
    /// Only what may enter a prompt: records that are trusted, not stale, and relevant each by
    /// itself.
    pub for_prompt: bool,
    /// Only records that wait for a person's approval.
    pub unapproved: bool,
}

impl<'a> Query<'a> {
    /// A search of all records for `text`.
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            kinds: &[],
            path: None,
            limit: 10,
            files: None,
            for_prompt: false,
            unapproved: false,
        }
    }
}

/// A record that a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The record.
    pub record: Record,
    /// Its evidence, as a multiple of what makes a record relevant by itself.
    pub score: f64,
    /// Whether the code that it cites is still as it was.
    pub freshness: Freshness,
}

impl Store {
    /// The records that bear on `query`, best first. There are none if nothing is relevant.
    pub fn search(&self, query: &Query<'_>) -> Result<Vec<Hit>> {
        // One moment of the store, and one lock for all that is read.
        let _moment = self
            .db
            .is_autocommit()
            .then(|| self.sql(|db| db.unchecked_transaction()))
            .transpose()?;
        let ask = Ask::new(query.text, self)?;
        let scope = Scope::new(self, query)?;
        let most = query.limit.saturating_add(SPARE).min(usize::MAX / 16);
        let lists = match query.path {
            Some(_) => ask.has_no_subject(),
            None => query.text.trim().is_empty() && (query.unapproved || !query.kinds.is_empty()),
        };
        let found: Vec<_> = if lists {
            scope.newest(most)?.into_iter().map(|key| (key, 0.0)).collect()
        } else {
            let keys = match scope.listed.as_ref().filter(|keys| keys.len() <= 4 * SPARE) {
                Some(few) => few.iter().copied().filter(|key| scope.may_have(*key)).collect(),
                None => self.gather(&ask, &scope, most)?,
            };
            let rivals = scope.listed.as_ref().map_or(ask.records, |keys| keys.len() as u64);
            let judged = self.judge(&ask, keys, rivals)?;
            relevant(&judged, rivals, query).filter(|(key, _)| scope.is_of_kind(*key)).collect()
        };
        self.hits(found.into_iter().take(most), query)
    }

    /// The verdicts on `keys`, best first.
    fn judge(&self, ask: &Ask, keys: Vec<Key>, rivals: u64) -> Result<Vec<(Key, Verdict)>> {
        let (mut judge, mut judged) = (Judge::new(ask, rivals), Vec::new());
        for key in keys.into_iter().filter(|_| !ask.whole.is_empty()) {
            judged.extend(self.select(
                "SELECT head, body FROM records WHERE key = ?1",
                [key.0],
                |row| Ok((key, judge.judge(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?))),
            )?);
        }
        judged.sort_by(|a, b| b.1.score.total_cmp(&a.1.score).then(a.0.cmp(&b.0)));
        Ok(judged)
    }

    /// Reads the records of `found`, which is best first, and puts stale ones lower.
    fn hits(&self, found: impl Iterator<Item = (Key, f64)>, query: &Query<'_>) -> Result<Vec<Hit>> {
        let (mut hits, mut fresh) = (Vec::new(), 0);
        for (Key(key), score) in found {
            if fresh >= query.limit {
                break;
            }
            for record in self.select("SELECT json FROM records WHERE key = ?1", [key], record)? {
                let freshness =
                    query.files.map_or(Freshness::Unanchored, |it| record.freshness(it));
                let stale = freshness.is_stale();
                fresh += usize::from(!stale);
                let score = if stale { score - STALE } else { score }.exp();
                hits.extend((!(stale && query.for_prompt)).then_some(Hit {
                    record,
                    score,
                    freshness,
                }));
            }
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(query.limit);
        Ok(hits)
    }
}

/// Those of `judged` that are shown, with their scores.
fn relevant(
    judged: &[(Key, Verdict)],
    rivals: u64,
    query: &Query<'_>,
) -> impl Iterator<Item = (Key, f64)> {
    let known = !query.for_prompt && corroborate(judged.iter().map(|(_, it)| it.score), rivals);
    let best = judged.first().map_or(0.0, |(_, it)| it.score);
    let shown = judged.iter().filter(move |(_, Verdict { score, has_all, is_on_subject })| {
        // Whoever asks for dead ends would rather see one too many on the subject than miss one.
        let nearly = (*score >= NEARLY.max(best - OUTSHONE))
            || (*is_on_subject && query.kinds == [Kind::FailedApproach]);
        *score >= 0.0 || (*has_all && !query.for_prompt) || (known && nearly)
    });
    shown.map(|(key, verdict)| (*key, verdict.score))
}
