//! What a journal tells that is worth remembering.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_core::evidence::{Blocker, Candidate, CheckResult, Oid};
use omac_core::{Checked, Fact, Millis, Note, Outcome, Role, Setback, State, TaskId};

use crate::journal::Entry;
use crate::memory::Lesson;

/// A delivery's failures, gathered record by record. What a mock delivery did is left out.
#[derive(Default)]
pub(super) struct History {
    pub tasks: BTreeMap<TaskId, Course>,
    /// The commands that failed and then passed, with when they last did.
    pub flaky: BTreeMap<Arc<str>, Millis>,
    pub blockers: Vec<Sighting>,
    /// What agents gave to `omac memory add`.
    pub lessons: Vec<(Millis, TaskId, Lesson)>,
    /// The commit that the first change was made on.
    pub start: Option<Oid>,
}

/// How one task went.
#[derive(Default)]
pub(super) struct Course {
    pub attempts: Vec<Attempt>,
    /// A person waived a gate for it.
    pub waived: bool,
    /// The tree in which a merge showed the integrity gates something.
    pub doubted: Option<Oid>,
    /// When it last moved.
    pub at: Millis,
    /// Something has happened to it since the journal was last read.
    pub is_new: bool,
}

/// A change that checks or the integrity gates sent back.
pub(super) struct Attempt {
    pub at: Millis,
    pub number: u32,
    pub change: Arc<Candidate>,
    /// The worker's own account of it.
    pub summary: Option<Arc<str>>,
    pub setback: Arc<Setback>,
}

/// A blocker in one review.
pub(super) struct Sighting {
    pub at: Millis,
    /// Tells this review from all others.
    pub review: String,
    pub task: TaskId,
    pub blocker: Blocker,
}

impl History {
    /// Takes in a record that `state` has just taken in.
    pub fn see(&mut self, Entry { head, record, .. }: &Entry, state: &State) {
        if state.policy().simulated {
            return;
        }
        let at = record.at;
        let task = match &record.fact {
            Fact::Noted { task, note: Note::Lessons(json), .. } => {
                let lessons: Vec<Lesson> = serde_json::from_str(json).unwrap_or_default();
                return self.lessons.extend(lessons.into_iter().map(|lesson| (at, *task, lesson)));
            }
            Fact::Finished { outcome: Outcome::Checked(Checked::Results(results)), .. } => {
                let flaky = results.iter().filter(|it: &&CheckResult| it.flaky && !it.reused);
                return self.flaky.extend(flaky.map(|it| (it.command.clone(), at)));
            }
            Fact::SetBack { task, .. } | Fact::Reviewed { task } | Fact::Waived { task, .. } => {
                *task
            }
            Fact::Found { task, .. } | Fact::Moved { task, .. } => *task,
            _ => return,
        };
        let Some(change) = state[task].candidate.as_ref().filter(|_| state[task].paper.is_none())
        else {
            return;
        };
        self.start.get_or_insert_with(|| change.base.clone());
        let course = self.tasks.entry(task).or_default();
        (course.at, course.is_new) = (at, true);
        match &record.fact {
            // An agent that crashed, was cut off or met an outage has shown nothing about the code.
            Fact::SetBack { setback, .. }
                if matches!(**setback, Setback::ChecksFailed { .. } | Setback::Findings { .. }) =>
            {
                course.attempts.push(Attempt {
                    at,
                    number: state[task].runs(Role::Worker),
                    change: change.clone(),
                    summary: state[task].summary.clone(),
                    setback: setback.clone(),
                });
            }
            Fact::Waived { .. } => course.waived = true,
            Fact::Found { .. } => course.doubted = Some(change.tree.clone()),
            Fact::Reviewed { .. } => {
                let blockers =
                    state[task].review.iter().flat_map(|review| &review.blockers).cloned();
                let review = || head.hash()[..16].to_owned();
                self.blockers.extend(blockers.map(|blocker| Sighting {
                    at,
                    review: review(),
                    task,
                    blocker,
                }));
            }
            _ => {}
        }
    }

    /// Says that all so far has been learned before.
    pub fn all_is_known(&mut self) {
        self.tasks.values_mut().for_each(|course| course.is_new = false);
        self.flaky.clear();
        self.blockers.clear();
        self.lessons.clear();
    }
}
