//! Red, then green.

use super::FEW;
use super::change::Change;
use super::role::Role;
use super::runs::{cases, did_not_build};
use crate::report::{Observation, Outcome, TestId, WHOLE_FILE};

impl Change {
    /// The first few tests that pass in `green` and failed, or could not be loaded, in `red`.
    pub fn turned_green(&self, red: &Observation, green: &Observation) -> Vec<String> {
        let before = |id: &TestId| red.tests.as_ref().and_then(|run| run.tests.get(id)).copied();
        let unloaded = |id: &TestId| {
            before(&TestId { file: id.file.clone(), name: WHOLE_FILE.into() })
                == Some(Outcome::Failed)
        };
        // A test in a new source file has no place to run without the change.
        let in_new_source = |id: &TestId| {
            let file = self.body(&self.new_bodies, id).and_then(|body| self.file(&body.path));
            self.is_new(id)
                && file.is_some_and(|it| it.old.is_none() && Role::of(&it.path).is_none())
        };
        let failed = |id: &&TestId| match before(id) {
            Some(outcome) => outcome == Outcome::Failed,
            None => unloaded(id) || in_new_source(id) || (did_not_build(red) && self.is_new(id)),
        };
        let passed = cases(green).filter(|(_, outcome)| *outcome == Outcome::Passed);
        let mut tests: Vec<_> = passed.map(|(id, _)| id).filter(failed).collect();
        // An old test is no proof just because a new one kept its file from loading.
        let is_telling = |id: &&TestId| before(id).is_some() || self.is_new(id);
        if tests.iter().any(is_telling) {
            tests.retain(is_telling);
        }
        tests.iter().take(FEW).map(ToString::to_string).collect()
    }
}
