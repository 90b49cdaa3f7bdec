//! How much it says that a record and a query share a term.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::LazyLock;

use crate::output::VOCABULARY;
use crate::words::terms;

/// Sorted lines of a term, and in how many of 100,000 passages about software it stands. With it, a
/// store of three records knows that "error" says little. `examples/common_words.rs` makes it.
const COMMON: &str = include_str!("common-words.txt");

/// The share of passages that have a term that the table lacks.
const RARE: f64 = 1.5e-4;
/// A term that this share of records has says next to nothing.
const EVERYWHERE: f64 = 0.3;
const LEAST: f64 = 0.2;
/// The store's own counts are taken as if it had this many records more, since few say little.
const DOUBT: f64 = 300.0;

/// Words with which people ask, whatever they ask about.
const FILLER: &str = "want need try keep get got make let thanks ok okay yes look like way work go going seem \
    thing something anything someone really actually still always never sometimes often already know think help \
    tell explain good best better right sure take put see give say use new one two well maybe happen come \
    continue proceed ahead handle instead mean hi hello great 帮 想 请 需要 使用 继续 谢谢 好";

/// Whether `term` says nothing of a query's subject.
pub(super) fn is_filler(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> = LazyLock::new(|| terms(FILLER).into_iter().collect());
    TERMS.contains(term)
}

/// The weight of a term that `having` of `all` records have: how surprising it is to find it in a
/// record, going by this store or by software at large, whichever is less surprised.
pub(super) fn weight(term: &str, having: u64, all: u64, in_output: bool) -> f64 {
    static RUNNERS: LazyLock<HashSet<String>> =
        LazyLock::new(|| terms(VOCABULARY).into_iter().collect());
    if in_output && RUNNERS.contains(term) {
        return LEAST;
    } else if is_filler(term) {
        return 0.5;
    }
    // The record that is being judged is no evidence of how common its words are.
    let here = having.saturating_sub(1) as f64 / (all as f64 + DOUBT);
    let [here, at_large] = [here, at_large(term)].map(|share| (EVERYWHERE / share.max(RARE)).ln());
    // A rare word that this store is full of still tells its subject from all others.
    here.clamp(at_large.min(0.6 * at_large), at_large).max(LEAST)
}

/// A binary search through the text itself, so that nothing is parsed when a process starts.
fn at_large(term: &str) -> f64 {
    let mut rest = COMMON.as_bytes();
    while !rest.is_empty() {
        let is_break = |byte: &u8| *byte == b'\n';
        let start = rest[..rest.len() / 2].iter().rposition(is_break).map_or(0, |at| at + 1);
        let end = rest[start..].iter().position(is_break).map_or(rest.len(), |at| start + at);
        let line = str::from_utf8(&rest[start..end]).unwrap_or_default();
        let (known, count) = line.split_once(' ').unwrap_or_default();
        rest = match term.cmp(known) {
            Ordering::Equal => return count.trim().parse().unwrap_or(0.0) / 1e5,
            Ordering::Less => &rest[..start],
            Ordering::Greater => rest.get(end + 1..).unwrap_or_default(),
        };
    }
    0.0
}

#[test]
fn every_line_of_the_table_is_found() {
    for (term, count) in COMMON.lines().filter_map(|line| line.split_once(' ')) {
        assert_eq!((at_large(term) * 1e5).round().to_string(), count, "{term}");
    }
    assert!(at_large("error") > 100.0 * at_large("deadlock").min(1e-3) && at_large("zzqx") == 0.0);
}
