//! The history of the current commit.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::commits::lesson;
use super::{Ingested, habits};
use crate::code::{Repository, Tree};
use crate::{Batch, Error, Result, Store};

/// Names the mark that says how far the history has been read, when no reading is half done.
const TIP: &str = "ingest/tip";
/// Before a commit's id, names the mark that holds its [`Seen`].
const COMMIT: &str = "ingest/commit/";

/// How many commits are stored at once. An interrupted ingest goes on after the last such part.
const PART: usize = 5000;

/// A commit of more files says nothing about any one of them.
const SWEEPING: usize = 50;

/// Commits, parents first.
#[derive(Debug)]
#[non_exhaustive]
pub enum Commits {
    /// Those since the [last tip](last_tip).
    Added(Vec<String>),
    /// The whole history. What was learned from any other commit is removed.
    All(Vec<String>),
}

/// What is kept of every commit.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Seen {
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fix: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<String>,
    /// Its parent was not there to compare it with.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut_off: bool,
}

/// The `tip` of the last [`history`], if that finished.
pub fn last_tip(store: &Store) -> Result<Option<String>> {
    store.mark(TIP)
}

/// Learns from those of `commits` that are new. `tip` is any text that stands for this history.
pub fn history(
    store: &mut Store,
    repository: &impl Repository,
    tree: &Tree,
    (tip, commits): (&str, Commits),
    done: &mut Ingested,
) -> Result<()> {
    if last_tip(store)?.as_deref() == Some(tip) {
        return Ok(());
    }
    let marks = store.marks(COMMIT)?.into_iter();
    let parsed = marks.map(|(name, it)| {
        (name[COMMIT.len()..].to_owned(), serde_json::from_str(&it).unwrap_or_default())
    });
    let mut seen: HashMap<String, Seen> = parsed.collect();
    let (Commits::Added(ids) | Commits::All(ids)) = &commits;
    store.write(|batch| {
        batch.remove_mark(TIP)?;
        match commits {
            Commits::All(_) => drop_others(batch, ids, &mut seen, done),
            Commits::Added(_) => Ok(()),
        }
    })?;

    let new: Vec<String> = ids.iter().filter(|id| !seen.contains_key(*id)).cloned().collect();
    for part in new.chunks(PART) {
        let changed = repository.changed_by(part).map_err(Error::History)?;
        store.write(|batch| {
            for (id, mut paths) in part.iter().zip(changed) {
                let Some(commit) = repository.commit(id) else { continue };
                let lesson = lesson(id, &commit, &paths);
                if let Some(undone) = &lesson.undoes {
                    done.replace(batch, ("git", undone), Vec::new())?;
                }
                lesson.record.into_iter().try_for_each(|record| done.put(batch, record))?;
                let cut_off = paths.is_empty()
                    && commit.parents.iter().any(|it| repository.commit(it).is_none());
                paths.truncate(if paths.len() > SWEEPING { 0 } else { SWEEPING });
                let entry = Seen { paths, fix: lesson.is_fix, undoes: lesson.undoes, cut_off };
                batch.set_mark(
                    &format!("{COMMIT}{id}"),
                    &serde_json::to_string(&entry).unwrap_or_default(),
                )?;
                seen.insert(id.clone(), entry);
                done.commits += 1;
            }
            Ok::<_, Error>(())
        })?;
    }
    store.write(|batch| {
        done.replace(batch, ("git", habits::PLACE), habits::records(seen.values(), tree))?;
        batch.set_mark(TIP, tip)
    })
}

/// Removes all trace of the commits that are not among `ids`, and has those read again whose
/// records may be different now.
fn drop_others(
    batch: &mut Batch<'_>,
    ids: &[String],
    seen: &mut HashMap<String, Seen>,
    done: &mut Ingested,
) -> Result<()> {
    let wanted: HashSet<&String> = ids.iter().collect();
    let mut again = HashSet::new();
    for (id, entry) in seen.extract_if(|id, _| !wanted.contains(id)) {
        done.replace(batch, ("git", &id), Vec::new())?;
        batch.remove_mark(&format!("{COMMIT}{id}"))?;
        again.extend(entry.undoes);
    }
    // What a revert took back may lie in a part of the history that is new here.
    let is_due = |id: &String, entry: &mut Seen| {
        entry.cut_off || entry.undoes.is_some() || again.contains(id)
    };
    seen.extract_if(is_due).try_for_each(|(id, _)| batch.remove_mark(&format!("{COMMIT}{id}")))
}
