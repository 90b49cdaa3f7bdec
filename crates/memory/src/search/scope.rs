//! Which records a query's filters let through.

use std::collections::HashSet;

use super::Query;
use crate::store::Key;
use crate::{Result, Store};

/// Up to so many records about a path are listed beforehand. Past that, each is asked about in turn.
const LISTED: usize = 4000;

pub(super) struct Scope<'a> {
    store: &'a Store,
    query: &'a Query<'a>,
    /// The first and last of each range of paths that a record may be found under.
    ranges: Vec<[String; 2]>,
    /// The records in those ranges, if there is a path and they are few.
    pub listed: Option<HashSet<Key>>,
}

impl<'a> Scope<'a> {
    pub fn new(store: &'a Store, query: &'a Query<'a>) -> Result<Self> {
        let ranges = query.path.map(ranges).unwrap_or_default();
        let mut keys = HashSet::new();
        for range in &ranges {
            store.each_key(
                "SELECT key FROM paths WHERE path BETWEEN ?1 AND ?2",
                range.each_ref(),
                |key| {
                    keys.insert(key);
                    Ok(keys.len() <= LISTED)
                },
            )?;
        }
        let listed = (query.path.is_some() && keys.len() <= LISTED).then_some(keys);
        Ok(Self { store, query, ranges, listed })
    }

    /// Whether the record passes the filters that cost nothing, but for that of kind.
    pub fn may_have(&self, key: Key) -> bool {
        (if key.is_trusted() { !self.query.unapproved } else { !self.query.for_prompt })
            && self.listed.as_ref().is_none_or(|keys| keys.contains(&key))
    }

    /// Whether it passes all but that of kind.
    pub fn has(&self, key: Key) -> Result<bool> {
        if self.ranges.is_empty() || self.listed.is_some() || !self.may_have(key) {
            return Ok(self.may_have(key));
        }
        let paths: Vec<String> =
            self.store
                .select("SELECT path FROM paths WHERE key = ?1", [key.0], |row| row.get(0))?;
        Ok(paths
            .iter()
            .any(|path| self.ranges.iter().any(|[first, last]| (first..=last).contains(&path))))
    }

    pub fn is_of_kind(&self, key: Key) -> bool {
        self.query.kinds.is_empty() || self.query.kinds.iter().any(|kind| key.is_of(*kind))
    }

    /// Whether it passes all.
    pub fn wants(&self, key: Key) -> Result<bool> {
        Ok(self.is_of_kind(key) && self.has(key)?)
    }

    /// The newest `most` records that pass all.
    pub fn newest(&self, most: usize) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        let mut take = |key| {
            keys.extend(self.wants(key)?.then_some(key));
            Ok(keys.len() < most)
        };
        match &self.listed {
            Some(listed) => listed.iter().try_for_each(|key| take(*key).map(drop))?,
            None => self.store.each_key("SELECT key FROM records ORDER BY key", [], take)?,
        }
        keys.sort_unstable();
        Ok(keys)
    }
}

/// A record is about `path` if it cites that, something in it or a folder that it is in, or if its
/// text names the end of it.
fn ranges(path: &str) -> Vec<[String; 2]> {
    let path = path.trim_matches('/');
    let inside = if path.is_empty() { String::new() } else { format!("{path}/") };
    let cuts = path
        .match_indices('/')
        .take(64)
        .flat_map(|(at, _)| [path[..at].into(), format!("*{}", &path[at..])]);
    let exact = cuts.chain([path.into()]).map(|name: String| [name.clone(), name]);
    exact.chain([[inside.clone(), format!("{inside}{}", char::MAX)]]).collect()
}
