//! Blockers across rounds of review.

use serde::{Deserialize, Serialize};

use crate::{Blocker, Review};

/// A blocker, followed from round to round.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrackedBlocker {
    /// `BLK-` and twelve hex digits that follow from its root cause.
    pub blocker_id: String,
    /// How it was last reported.
    #[serde(flatten)]
    pub blocker: Blocker,
}

/// Why further rounds of review are not expected to help.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Divergence {
    /// Such as `review-convergence-stalled`.
    pub reason_code: String,
}

impl std::fmt::Display for Divergence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.reason_code)
    }
}

/// Every blocker of one task, and how the rounds went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Ledger {
    cycles: u32,
}

impl Ledger {
    /// Adds a round, from a valid report.
    pub fn record(&mut self, _review: &Review) {
        self.cycles += 1;
    }

    /// How many rounds there have been.
    pub fn cycles(&self) -> u32 {
        self.cycles
    }

    /// The blockers that are open, oldest first.
    pub fn open(&self) -> Vec<TrackedBlocker> {
        Vec::new()
    }

    /// Why review should stop, if it should.
    pub fn divergence(&self) -> Option<Divergence> {
        None
    }
}
