//! What the history shows as a whole: hot spots, and files that change together.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::history::Seen;
use crate::code::{Tree, skip};
use crate::{Cite, Kind, Origin, Record, Source};

/// What the references of these records begin with.
pub(super) const PLACE: &str = "history:";

const MOST_HOT_SPOTS: usize = 20;
const MOST_PAIRS: usize = 300;

/// Fewer commits show no habit.
const LEAST: u32 = 3;

/// In a commit of more files, two of them are together by chance.
const FOCUSED: usize = 12;

/// The records about the files that are still in `tree`.
pub(super) fn records<'a>(commits: impl Iterator<Item = &'a Seen>, tree: &Tree) -> Vec<Record> {
    let files = tree.files.iter().map(|file| file.path.as_str());
    let files: Vec<&str> = files.filter(|path| !skip::by_path(path)).collect();
    let places: HashMap<&str, usize> = files.iter().copied().zip(0..).collect();
    let (mut changes, mut fixes) = (vec![0_u32; files.len()], vec![0_u32; files.len()]);
    let mut pairs = HashMap::new();
    for commit in commits {
        let changed: Vec<usize> =
            commit.paths.iter().filter_map(|it| places.get(it.as_str()).copied()).collect();
        for (nth, one) in changed.iter().copied().enumerate() {
            changes[one] += 1;
            fixes[one] += u32::from(commit.fix);
            for other in changed[..nth].iter().copied().filter(|_| commit.paths.len() <= FOCUSED) {
                *pairs.entry((one.min(other), one.max(other))).or_insert(0) += 1;
            }
        }
    }

    let mut counts = changes.clone();
    counts.sort_unstable();
    let usual = counts.get(counts.len().saturating_sub(1) / 2).copied().unwrap_or(0);
    let mut hot: Vec<usize> =
        (0..files.len()).filter(|at| changes[*at] > LEAST.max(2 * usual)).collect();
    hot.sort_by_key(|at| Reverse(changes[*at] + 2 * fixes[*at]));
    let hot = hot.into_iter().take(MOST_HOT_SPOTS).map(|at| {
        let summary =
            format!("{} commits changed it, and {} of them were fixes.", changes[at], fixes[at]);
        record(
            Kind::Hotspot,
            &[files[at]],
            &format!("{} is a hot spot: it changes often", files[at]),
            summary,
        )
    });

    // One of them seldom changes alone, and the other is not a file that changes with everything.
    let is_habit = |((one, other), both): &((usize, usize), u32)| {
        let (one, other) = (changes[*one], changes[*other]);
        *both >= LEAST && 2 * both >= one.min(other) && 5 * both >= one.max(other)
    };
    let mut pairs: Vec<_> = pairs.into_iter().filter(is_habit).collect();
    pairs.sort_unstable_by_key(|(pair, both)| (Reverse(*both), *pair));
    let pairs = pairs.into_iter().take(MOST_PAIRS).map(|((one, other), both)| {
        let summary = format!(
            "{both} commits changed both, of {} and {} that changed each.",
            changes[one], changes[other]
        );
        let title = format!("{} and {} change together", files[one], files[other]);
        let summary = if title.chars().count() > Record::TITLE {
            format!("{title}. {summary}")
        } else {
            summary
        };
        record(Kind::GitPattern, &[files[one], files[other]], &title, summary)
    });
    hot.chain(pairs).collect()
}

fn record(kind: Kind, paths: &[&str], title: &str, summary: String) -> Record {
    let mut record = Record::new(kind, Origin::Repository, paths, title);
    record.summary = summary;
    record.files = paths.iter().copied().map(Cite::any).collect();
    record.source = Source::new("git", format!("{PLACE}{}", paths.join(" ")));
    record
}
