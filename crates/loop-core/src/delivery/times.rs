//! How long jobs have taken in this run.

use crate::{Millis, Purpose, Work};

#[derive(Debug, Default)]
pub(super) struct Times {
    pub agent: Mean,
    /// All runs of commands.
    pub check: Mean,
    /// Those in machine gates.
    pub gate: Mean,
    /// Those in merge queues.
    pub landing: Mean,
}

#[derive(Debug, Default)]
pub(super) struct Mean {
    total: Millis,
    count: u64,
}

impl Mean {
    pub fn get(&self) -> Option<Millis> {
        self.total.checked_div(self.count)
    }

    fn add(&mut self, took: Millis) {
        self.total = self.total.saturating_add(took);
        self.count += 1;
    }
}

impl Times {
    pub fn note(&mut self, work: &Work, took: Millis) {
        match work {
            Work::Agent { .. } => self.agent.add(took),
            Work::Check { purpose, .. } => {
                self.check.add(took);
                match purpose {
                    Purpose::Gate => self.gate.add(took),
                    Purpose::Landing | Purpose::Preview => self.landing.add(took),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
