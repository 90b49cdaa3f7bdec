//! Choosing the records of a brief.

use std::collections::HashSet;

use crate::code::{Relevant, Tree};
use crate::{Files, Kind, Query, Record, Result, Store};

const MOST: usize = 8;

/// The most from docs, and from history. Either has far more records than people and runs leave.
const MOST_INGESTED: usize = 3;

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
    for file in relevant.iter().take(FILES) {
        (query.text, query.path, query.kinds) = ("", Some(&*file.path), &ABOUT_A_FILE[..]);
        // Most commits that touched a file have nothing to do with the task.
        let matters = |it: &Record| it.source.kind != "git" || it.kind != Kind::Decision;
        records
            .extend(store.search(&query)?.into_iter().map(|it| it.record).filter(matters).take(2));
    }

    let (mut seen, mut docs, mut commits) = (HashSet::new(), 0, 0);
    records.retain(|record| {
        let is_git = record.source.kind == "git";
        // History never goes stale, but its files may be gone.
        let is_past =
            is_git && !record.files.is_empty() && record.paths().all(|it| tree.find(it).is_none());
        if is_past || !seen.insert((record.title.clone(), record.summary.clone())) {
            return false;
        }
        let count = match record.source.kind.as_str() {
            "doc" => &mut docs,
            "git" if record.kind != Kind::FailedApproach => &mut commits,
            _ => return true,
        };
        *count += 1;
        *count <= MOST_INGESTED
    });
    // What went wrong before is what a worker cannot find by reading.
    records.sort_by_key(|record| record.kind != Kind::FailedApproach);
    let mut dead_ends = 0;
    records.retain(|record| {
        dead_ends += usize::from(record.kind == Kind::FailedApproach);
        record.kind != Kind::FailedApproach || dead_ends <= MOST / 2
    });
    records.truncate(MOST);
    Ok(records)
}
