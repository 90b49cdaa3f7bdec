//! Finds the nodes whose `scope_paths` overlap.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use globset::{Glob, GlobMatcher};

use crate::Node;

/// How many patterns that start in one folder are compared with each path below it.
const MOST_PATTERNS: usize = 32;

/// How many of a path's leading folders are looked at.
const MOST_DEPTH: usize = 32;

/// A path of one node that lies within a path of another.
pub(super) struct Overlap<'a> {
    /// The two nodes, the earlier in the order first.
    pub nodes: (usize, usize),
    pub wide: &'a str,
    pub narrow: &'a str,
}

struct Pattern<'a> {
    text: &'a str,
    /// The ranks of the nodes that list it, rising.
    ranks: Vec<usize>,
    glob: OnceCell<Option<GlobMatcher>>,
}

impl Pattern<'_> {
    /// Whether it takes in `other`, which starts in its folder.
    fn covers(&self, other: &str) -> bool {
        let compile = || Glob::new(self.text).ok().map(|glob| glob.compile_matcher());
        let is_whole_folder = self.text == folder(self.text);
        is_whole_folder
            || self.text == other
            || self.glob.get_or_init(compile).as_ref().is_some_and(|glob| glob.is_match(other))
    }
}

/// `src` for `./src/`, `src/*` and `src/**`; nothing for the whole repository.
fn plain(scope: &str) -> &str {
    let scope = scope.trim_start_matches("./").trim_end_matches('/');
    let is_all = |last: &str| matches!(last, "." | "*" | "**");
    match scope.rsplit_once('/') {
        Some((start, last)) if is_all(last) && start == folder(start) => start,
        None if is_all(scope) => "",
        _ => scope,
    }
}

/// The leading components that hold no wildcard.
fn folder(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[', '{']) {
        Some(wild) => &pattern[..pattern[..wild].rfind('/').unwrap_or(0)],
        None => pattern,
    }
}

/// The overlaps of each path with the nodes next to its own in `order`, among those that list a
/// wider one. Where these are in sequence, so are all that list it.
pub(super) fn overlaps<'a>(nodes: &'a [Arc<Node>], order: &[usize]) -> Vec<Overlap<'a>> {
    let mut listed = BTreeMap::<&str, Vec<usize>>::new();
    for (rank, &node) in order.iter().enumerate() {
        for scope in &nodes[node].contract.scope_paths {
            listed.entry(plain(scope)).or_default().push(rank);
        }
    }
    let mut by_folder = HashMap::<&str, Vec<Pattern<'_>>>::new();
    for (text, mut ranks) in listed {
        ranks.dedup();
        let pattern = Pattern { text, ranks, glob: OnceCell::new() };
        by_folder.entry(folder(text)).or_default().push(pattern);
    }
    let mut found = Vec::new();
    for (rank, &node) in order.iter().enumerate() {
        for narrow in nodes[node].contract.scope_paths.iter().map(|scope| plain(scope)) {
            let own = folder(narrow);
            let cuts =
                own.match_indices('/').map(|(at, _)| at).take(MOST_DEPTH).chain([0, own.len()]);
            let patterns = cuts.filter_map(|cut| by_folder.get(&own[..cut]));
            for wide in patterns.flat_map(|it| it.iter().take(MOST_PATTERNS)) {
                let before = wide.ranks[..wide.ranks.partition_point(|&it| it < rank)].last();
                let after = wide.ranks.get(wide.ranks.partition_point(|&it| it <= rank));
                if before.or(after).is_some() && wide.covers(narrow) {
                    let pairs =
                        [before.map(|&it| (order[it], node)), after.map(|&it| (node, order[it]))];
                    let overlap = |nodes| Overlap { nodes, wide: wide.text, narrow };
                    found.extend(pairs.into_iter().flatten().map(overlap));
                }
            }
        }
    }
    found
}
