//! The recent runs, which need not be repeated on the same tree.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use omac_evidence::Oid;
use omac_evidence::report::Observation;
use tokio::sync::Mutex;

/// What is remembered weighs at most this much, in tests: about 150 MB.
const CAPACITY: usize = 1 << 20;
/// What a run weighs without its tests.
const RUN: usize = 256;

type Key = (Oid, Arc<str>);

#[derive(Clone, Debug)]
pub(super) struct Run {
    pub(super) seen: Observation,
    /// The checkout held untracked files afterwards, which a later command may need.
    pub(super) left_files: bool,
    number: u64,
}

impl Run {
    fn weight(&self) -> usize {
        RUN + self.seen.tests.as_ref().map_or(0, |run| run.tests.len())
    }
}

/// Setup and the environment are fixed for an engine's life, so they need no place in the key.
#[derive(Debug, Default)]
pub(super) struct Passes {
    known: HashMap<Key, Run>,
    order: BTreeMap<u64, Key>,
    weight: usize,
    numbers: u64,
    turns: HashMap<Key, Weak<Mutex<()>>>,
}

impl Passes {
    /// An earlier pass, or with `may_fail` an earlier failure that was expected too.
    pub(super) fn get(&self, tree: &Oid, command: &Arc<str>, may_fail: bool) -> Option<Run> {
        let run = self.known.get(&(tree.clone(), Arc::clone(command)));
        run.filter(|run| may_fail || run.seen.result.passed()).cloned()
    }

    /// Forgets any earlier run, and remembers this one if it passed or `may_fail`.
    pub(super) fn note(
        &mut self,
        tree: &Oid,
        seen: &Observation,
        left_files: bool,
        may_fail: bool,
    ) {
        let key = (tree.clone(), Arc::clone(&seen.result.command));
        self.forget(&key);
        if !(may_fail || seen.result.passed()) {
            return;
        }
        let mut run = Run { seen: seen.clone(), left_files, number: self.next_number() };
        run.seen.result.reused = true;
        self.weight += run.weight();
        while self.weight > CAPACITY
            && let Some((_, oldest)) = self.order.pop_first()
        {
            self.forget(&oldest);
        }
        self.order.insert(run.number, key.clone());
        self.known.insert(key, run);
    }

    fn forget(&mut self, key: &Key) {
        if let Some(run) = self.known.remove(key) {
            self.order.remove(&run.number);
            self.weight -= run.weight();
        }
    }

    /// The lock that is held by whoever is finding out what `command` does on `tree`.
    pub(super) fn turn(&mut self, tree: &Oid, command: &Arc<str>) -> Arc<Mutex<()>> {
        self.turns.retain(|_, turn| turn.strong_count() > 0);
        let known = self.turns.entry((tree.clone(), Arc::clone(command))).or_default();
        let turn = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&turn);
        turn
    }

    /// A number that has not been given before.
    pub(super) fn next_number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }
}

#[cfg(test)]
mod tests {
    use omac_evidence::CheckStatus;

    use super::*;

    #[test]
    fn the_oldest_pass_makes_way() {
        let (mut passes, mut seen, most) =
            (Passes::default(), Observation::default(), CAPACITY / RUN);
        seen.result.status = CheckStatus::Passed;
        (0..=most).for_each(|tree| passes.note(&tree.to_string().into(), &seen, false, false));
        assert_eq!(passes.known.len(), most);
        assert!(passes.get(&"0".into(), &seen.result.command, false).is_none());
        assert!(passes.get(&"1".into(), &seen.result.command, false).is_some());
    }
}
