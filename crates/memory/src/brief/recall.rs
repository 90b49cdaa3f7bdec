//! Choosing the records of a brief.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::code::{Relevant, Tree};
use crate::{Files, Kind, Query, Record, Result, Store};

const MOST: usize = 8;

/// The most dead ends, records from docs and records from history, lest they crowd out the rest.
const MOST_OF_A_GROUP: usize = 3;

/// How many of the best files bring their own records.
const FILES: usize = 3;

/// What is worth knowing about a file whatever the task.
const ABOUT_A_FILE: [Kind; 7] = [
    Kind::FailedApproach,
    Kind::Decision,
    Kind::Invariant,
    Kind::DesignConflict,
    Kind::Gotcha,
    Kind::ReviewBlocker,
    Kind::GitPattern,
];

/// The records about `task`, then those about the best of its `relevant` files in `tree`. Each may
/// enter a prompt: it is trusted, and not stale by `versions`.
pub fn recall(
    store: &Store,
    task: &str,
    relevant: &[Relevant],
    tree: &Tree,
    versions: &dyn Files,
) -> Result<Vec<Record>> {
    let mut query = Query::new(task);
    (query.files, query.for_prompt, query.limit) = (Some(versions), true, 3 * MOST);
    let mut records: Vec<Record> = store.search(&query)?.into_iter().map(|it| it.record).collect();
    // A long history has some commit for any words, and its files may be gone.
    records.retain(|record| match (record.source.kind.as_str(), record.kind) {
        _ if record.files.is_empty() => true,
        ("git", Kind::Fix | Kind::Decision) if !relevant.is_empty() => {
            record.paths().any(|path| relevant.iter().any(|file| file.path == path))
        }
        ("git", _) => record.paths().any(|path| tree.find(path).is_some()),
        _ => true,
    });
    for file in relevant.iter().take(FILES) {
        (query.text, query.path, query.kinds) = ("", Some(&*file.path), &ABOUT_A_FILE[..]);
        // Most commits to a file, and most passages of a doc, have nothing to do with the task.
        let matters = |record: &Record| match record.source.kind.as_str() {
            "git" => record.kind != Kind::Decision,
            "doc" => record.paths().next() != Some(&file.path),
            _ => true,
        };
        let mut about: Vec<_> =
            store.search(&query)?.into_iter().map(|it| it.record).filter(matters).collect();
        // Of a file's history, the latest revert and one file that changes with it are enough.
        let in_history = |record: &Record| (record.source.kind == "git").then_some(record.kind);
        about.sort_by_key(|record| {
            in_history(record).map(|kind| Reverse((kind, record.created_at)))
        });
        about.dedup_by(|a, b| in_history(a).is_some() && in_history(a) == in_history(b));
        records.extend(about.into_iter().take(MOST_OF_A_GROUP));
    }

    let (mut seen, mut groups) = (HashSet::new(), Vec::new());
    records.retain(|record| {
        let group = Group::of(record);
        let has_room = group == Group::Learned
            || groups.iter().filter(|it| **it == group).count() < MOST_OF_A_GROUP;
        let is_kept = has_room && seen.insert((record.title.clone(), record.summary.clone()));
        groups.extend(is_kept.then_some(group));
        is_kept
    });
    records.sort_by_key(Group::of);
    records.truncate(MOST);
    Ok(records)
}

/// Records by their urgency. What went wrong before is what a worker cannot find by reading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    DeadEnd,
    /// By people and from runs.
    Learned,
    Docs,
    History,
}

impl Group {
    fn of(record: &Record) -> Self {
        match record.source.kind.as_str() {
            _ if record.kind == Kind::FailedApproach => Self::DeadEnd,
            "doc" => Self::Docs,
            "git" => Self::History,
            _ => Self::Learned,
        }
    }
}
