//! What is stored beside a record so that it can be found.

use std::collections::BTreeSet;

use crate::mention::Mention;
use crate::words::terms;
use crate::{Kind, Record};

/// How many of a record's terms can be searched for.
const TERMS: usize = 20_000;
/// How many of the files that its text names it is found under.
const MENTIONS: usize = 64;

/// A record's row number. It counts down, so the index gives the newest first. Its low bits let a
/// search filter and weigh the index's rows without reading a record: four for the record's
/// length, five for its kind, and one for whether it is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(pub i64);

impl Key {
    /// What the first key comes after.
    pub const FIRST: Self = Self(1 << 48);

    /// How many sizes are told apart.
    pub const SIZES: usize = 16;

    /// The key for `record`, if this is the newest so far.
    pub(super) fn next(self, record: &Record, terms: &Terms) -> Self {
        let length =
            (terms.head.split(' ').count() + terms.body.split(' ').count()).ilog2().min(15);
        let facts = i64::from(length) << 6 | (record.kind as i64) << 1;
        Self(((self.0 >> 10) - 1) << 10 | facts | i64::from(record.is_trusted()))
    }

    /// The logarithm to base 2 of how many terms the record has.
    pub fn size(self) -> usize {
        (self.0 >> 6) as usize % Self::SIZES
    }

    pub fn is_of(self, kind: Kind) -> bool {
        self.0 >> 1 & 31 == kind as i64
    }

    pub fn is_trusted(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A record's terms, with spaces between them.
pub(super) struct Terms {
    /// Of the title and the tags, which say what it is about, and one or two for each cited file.
    pub head: String,
    /// Of the rest.
    pub body: String,
}

impl Terms {
    pub fn of(record: &Record) -> Self {
        let of_file = |file: Mention<'_>| BTreeSet::from(file.terms());
        let of_text = |text| {
            let files = Mention::all(text).flat_map(|(_, file)| of_file(file));
            terms(text).into_iter().chain(files).collect::<Vec<_>>()
        };
        let head = [&record.title].into_iter().chain(&record.tags).flat_map(|it| of_text(it));
        let head = head.chain(record.paths().map(Mention).flat_map(of_file));
        let body = [&record.summary, &record.details].into_iter().flat_map(|it| of_text(it));
        Self { head: joined(head), body: joined(record.paths().flat_map(terms).chain(body)) }
    }

    /// Each term once, and the empty one that every record has.
    pub fn distinct(&self) -> BTreeSet<&str> {
        self.head.split(' ').chain(self.body.split(' ')).chain([""]).collect()
    }
}

fn joined(terms: impl Iterator<Item = String>) -> String {
    terms.filter(|term| !term.is_empty()).take(TERMS).collect::<Vec<_>>().join(" ")
}

/// The paths under which a record is found. A file that its text names may lie in any folder, which
/// `*/` stands for.
pub(super) fn paths(record: &Record) -> BTreeSet<String> {
    let texts = [&record.title, &record.summary, &record.details];
    let named = texts.into_iter().flat_map(|text| Mention::all(text)).take(MENTIONS);
    let named = named.flat_map(|(_, file)| {
        let anywhere = file.0.contains('/') || !file.is_conventional();
        [file.0.into()].into_iter().chain(anywhere.then(|| format!("*/{}", file.0)))
    });
    record.paths().map(String::from).chain(named).collect()
}
