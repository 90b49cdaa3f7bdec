//! The latest commits: what their subjects say, and which files they changed.

use std::collections::{BinaryHeap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::cache::{Cache, Shelf};
use super::content::{Splitter, Term, hash};
use super::{Indexed, Repository};
use crate::Millis;

/// How many commits count. Older ones add little to the ranking.
const DEPTH: usize = 1000;

/// A commit of more files says nothing about any one of them.
const SWEEPING: usize = 100;

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    parents: Vec<String>,
    at: Millis,
    subject: Vec<Term>,
    /// The hashes of the paths.
    paths: Vec<u32>,
}

#[derive(Debug)]
pub(super) struct History {
    known: HashMap<String, Entry>,
    /// The commits that count, newest first.
    latest: Vec<String>,
}

/// A commit that counts.
pub(super) struct Change<'a> {
    /// The sorted terms of its subject.
    pub subject: &'a [Term],
    /// The places among the indexed files of those that it changed.
    pub files: Vec<usize>,
    /// How much it says about each: less, the more it changed.
    pub share: f32,
}

impl History {
    pub fn load(cache: &mut Cache) -> Self {
        let known = cache.all(Shelf::Commits, |data| serde_json::from_slice(data).ok());
        Self { known, latest: Vec::new() }
    }

    /// Makes the commits that lead up to `head` those that count, and reads the new ones.
    pub fn follow(
        &mut self,
        repository: &impl Repository,
        head: Option<&str>,
        cache: &mut Cache,
        splitter: &mut Splitter,
    ) {
        let (mut seen, mut queue, mut new) = (HashSet::new(), BinaryHeap::new(), Vec::new());
        let mut next: Vec<String> = head.into_iter().map(Into::into).collect();
        self.latest.clear();
        while self.latest.len() < DEPTH {
            for id in next.drain(..).filter(|id| seen.insert(id.clone())) {
                if !self.known.contains_key(&id) {
                    let Some(commit) = repository.commit(&id) else { continue };
                    let subject =
                        splitter.distinct(commit.message.lines().next().unwrap_or_default());
                    let entry = Entry {
                        parents: commit.parents,
                        at: commit.at,
                        subject,
                        paths: Vec::new(),
                    };
                    self.known.insert(id.clone(), entry);
                    new.push(id.clone());
                }
                queue.push((self.known[&id].at, id));
            }
            let Some((_, id)) = queue.pop() else { break };
            next.clone_from(&self.known[&id].parents);
            self.latest.push(id);
        }

        // If git fails, the ranking does without these commits' files, and they are not cached.
        let changed = repository.changed_by(&new).unwrap_or_default();
        for (id, paths) in new.iter().zip(&changed).filter(|(_, paths)| paths.len() <= SWEEPING) {
            let paths = paths.iter().map(|path| hash(path.as_bytes())).collect();
            self.known.entry(id.clone()).and_modify(|entry| entry.paths = paths);
        }
        let stored = |id: &String| serde_json::to_vec(&self.known[id]).unwrap_or_default();
        cache.put(
            Shelf::Commits,
            new.iter().take(changed.len()).map(|id| (id.as_str(), stored(id))),
        );
        if self.known.len() > 3 * DEPTH {
            self.known.retain(|id, _| seen.contains(id));
            cache.keep(Shelf::Commits, |id| seen.contains(id));
        }
    }

    /// The commits that count, newest first.
    pub fn changes(&self, files: &[Indexed<'_>]) -> Vec<Change<'_>> {
        let places = files.iter().enumerate().map(|(at, it)| (hash(it.file.path.as_bytes()), at));
        let places: foldhash::HashMap<u32, usize> = places.collect();
        let changes = self.latest.iter().map(|id| &self.known[id]).map(|entry| Change {
            subject: &entry.subject,
            files: entry.paths.iter().filter_map(|path| places.get(path).copied()).collect(),
            share: (entry.paths.len().max(1) as f32).sqrt().recip(),
        });
        changes.collect()
    }
}
