//! What is stored beside a record so that it can be found.

use std::collections::BTreeSet;

use crate::words::terms;
use crate::{Kind, Record};

/// How many of a record's terms can be searched for.
const TERMS: usize = 4000;

/// A record's row number. It counts up, and its low bits hold the record's kind and whether it is
/// trusted, so that a search can filter the index's rows without reading any record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(pub i64);

impl Key {
    const BITS: u32 = 6;

    /// The key for `record`, if this is the highest so far.
    pub fn next(self, record: &Record) -> Self {
        let number = (self.0 >> Self::BITS) + 1;
        Self(number << Self::BITS | (record.kind as i64) << 1 | i64::from(record.is_trusted()))
    }

    pub fn is_of(self, kind: Kind) -> bool {
        (self.0 & ((1 << Self::BITS) - 1)) >> 1 == kind as i64
    }

    pub fn is_trusted(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A record's terms, with spaces between them.
pub(super) struct Terms {
    /// Of the title and the tags, which say what it is about.
    pub head: String,
    /// Of the rest.
    pub body: String,
}

impl Terms {
    pub fn of(record: &Record) -> Self {
        let joined = |texts: &mut dyn Iterator<Item = &str>| {
            texts.flat_map(terms).take(TERMS).collect::<Vec<_>>().join(" ")
        };
        let tags = record.tags.iter().map(String::as_str);
        Self {
            head: joined(&mut [&*record.title].into_iter().chain(tags)),
            body: joined(&mut record.paths().chain([&*record.summary, &*record.details])),
        }
    }

    /// Each term once, and the empty one that every record has.
    pub fn distinct(&self) -> BTreeSet<&str> {
        self.head.split(' ').chain(self.body.split(' ')).chain([""]).collect()
    }
}

/// The paths under which a record is found.
pub(super) fn paths(record: &Record) -> BTreeSet<&str> {
    record.paths().collect()
}
