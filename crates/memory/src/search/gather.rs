//! Picking the few records that are worth judging, at a cost that does not grow with the store.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::ask::Ask;
use super::judge::credit;
use super::scope::Scope;
use crate::store::Key;
use crate::{Result, Store};

/// How many rows of the index are read for a query. A term costs a few rows more than it has.
const ROWS: u64 = 30_000;
const ROWS_FOR_A_TERM: u64 = 200;
/// The most words of which a record is looked for that has them all.
const ALL_OF: usize = 8;

impl Store {
    /// About `most` records in `scope` that have most of what is asked. If the scope picks by kind,
    /// the best of any kind come too, since they show whether the store knows of the subject.
    pub(super) fn gather(&self, ask: &Ask, scope: &Scope<'_>, most: usize) -> Result<Vec<Key>> {
        let mut spellings = vec![Vec::new(); ask.terms.len()];
        ask.places.iter().for_each(|(text, &term)| spellings[term].push(format!("\"{text}\"")));
        let spellings: Vec<_> =
            spellings.iter().map(|it| format!("({})", it.join(" OR "))).collect();

        let (mut ranked, complete) = self.rank(ask, &spellings, scope)?;
        let (mut keys, mut wanted) = (Vec::new(), 0);
        while wanted < most
            && let Some((_, Reverse(key))) = ranked.pop()
        {
            if (scope.is_of_kind(key) || keys.len() < most / 2) && scope.has(key)? {
                wanted += usize::from(scope.is_of_kind(key));
                keys.push(key);
            }
        }

        // Those sums cannot tell a title from a body, and they lack the commonest words.
        let known =
            ask.whole.iter().map(|unit| unit.terms[0]).filter(|&term| ask.terms[term].records > 0);
        let all: Vec<_> = known.map(|term| &*spellings[term]).collect();
        if (1..=ALL_OF).contains(&all.len()) && !(complete && ranked.is_empty()) {
            let all = all.join(" AND ");
            let mut found = self.first_matches(&all, scope, 8 * most)?;
            if found.len() == 8 * most {
                found.truncate(most);
                found.extend(self.first_matches(&format!("head: ({all})"), scope, most)?);
            }
            keys.extend(found);
        }
        keys.sort_unstable();
        keys.dedup();
        Ok(keys)
    }

    /// The records that have the query's rarer terms, by the weight of those, and whether that was all
    /// of its terms. The rare say most and cost least, so what the budget leaves out says little.
    fn rank(&self, ask: &Ask, spellings: &[String], scope: &Scope<'_>) -> Result<(Ranked, bool)> {
        let mut worth = vec![0.0_f64; ask.terms.len()];
        for unit in &ask.whole {
            unit.terms.iter().for_each(|&term| worth[term] = worth[term].max(unit.weight));
        }
        let mut terms: Vec<_> =
            (0..worth.len()).filter(|&it| worth[it] > 0.0 && ask.terms[it].records > 0).collect();
        terms.sort_by_key(|&term| ask.terms[term].records);
        let (mut rows, mut spent, mut complete) = (Vec::new(), 0, true);
        for term in terms {
            spent += ask.terms[term].records + ROWS_FOR_A_TERM;
            // A small store is read whole, however long the query is.
            if spent > ROWS && (ask.records > ROWS / 10 || rows.len() as u64 > ROWS) {
                complete = false;
                break;
            }
            self.each_key(MATCHES, [&spellings[term]], |key| {
                rows.extend(scope.may_have(key).then_some((key, worth[term])));
                Ok(true)
            })?;
        }
        rows.sort_by_key(|(key, _)| *key);
        let credits: [f64; Key::SIZES] = std::array::from_fn(|size| credit(3.0, (3 << size) / 2));
        let sums = rows.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let (key, sum) = (same[0].0, same.iter().map(|(_, worth)| worth).sum::<f64>());
            ((sum * credits[key.size()] * 1e3) as u64, Reverse(key))
        });
        Ok((sums.collect(), complete))
    }

    /// The newest `most` records in `scope` that match `expression`.
    fn first_matches(&self, expression: &str, scope: &Scope<'_>, most: usize) -> Result<Vec<Key>> {
        let (mut keys, mut left) = (Vec::new(), ROWS);
        self.each_key(MATCHES, [expression], |key| {
            keys.extend(scope.wants(key)?.then_some(key));
            left -= 1;
            Ok(keys.len() < most && left > 0)
        })?;
        Ok(keys)
    }
}

/// Records by their weight in thousandths, and then the newer first.
type Ranked = BinaryHeap<(u64, Reverse<Key>)>;

/// Terms are letters and digits, and are quoted, so no text of a query is ever FTS5's syntax.
const MATCHES: &str = "SELECT rowid FROM words(?1) ORDER BY rowid";
