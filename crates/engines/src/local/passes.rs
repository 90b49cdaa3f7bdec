//! The recent passes, which need not be run again on the same tree.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use omac_evidence::{CheckResult, Oid};

const CAPACITY: usize = 4096;

type Key = (Oid, Arc<str>);

#[derive(Clone, Debug)]
pub(super) struct Pass {
    pub(super) result: CheckResult,
    /// The checkout held untracked files afterwards, which a later command may need.
    pub(super) left_files: bool,
}

/// Setup and the environment are fixed for an engine's life, so they need no place in the key.
#[derive(Debug, Default)]
pub(super) struct Passes {
    known: HashMap<Key, Pass>,
    order: VecDeque<Key>,
}

impl Passes {
    pub(super) fn get(&self, tree: &Oid, command: &Arc<str>) -> Option<Pass> {
        self.known.get(&(tree.clone(), Arc::clone(command))).cloned()
    }

    /// Remembers a result if it is a pass, and otherwise forgets any earlier pass.
    pub(super) fn note(&mut self, tree: &Oid, result: &CheckResult, left_files: bool) {
        let key = (tree.clone(), Arc::clone(&result.command));
        if !result.passed() {
            self.known.remove(&key);
            return;
        }
        let result = CheckResult { reused: true, ..result.clone() };
        if self.known.insert(key.clone(), Pass { result, left_files }).is_none() {
            self.order.push_back(key);
        }
        if self.order.len() > CAPACITY
            && let Some(oldest) = self.order.pop_front()
        {
            self.known.remove(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use omac_evidence::CheckStatus;

    use super::*;

    #[test]
    fn the_oldest_pass_makes_way() {
        let mut passes = Passes::default();
        let result = CheckResult { status: CheckStatus::Passed, ..CheckResult::default() };
        (0..=CAPACITY).for_each(|tree| passes.note(&tree.to_string().into(), &result, false));
        assert_eq!(passes.known.len(), CAPACITY);
        assert!(passes.get(&"0".into(), &result.command).is_none());
        assert!(passes.get(&"1".into(), &result.command).is_some());
    }
}
