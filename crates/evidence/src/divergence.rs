//! When rounds of review have stopped converging.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::obligation::DIMENSION;
use crate::{Classification, TrackedBlocker};

/// No stop comes before this round, and a blocker open for this many rounds has stalled.
const PATIENCE: u32 = 3;
/// A blocker first reported in this round or after it is late.
const LATE_ROUND: u32 = 6;
/// Review stops after this many rounds, whatever they found.
const MOST_ROUNDS: u32 = 10;

/// The way in which review fails to converge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DivergenceMode {
    /// There have been ten rounds.
    Exhausted,
    /// The blockers get no fewer, and spread over several owners.
    ScopeExpanding,
    /// A blocker stays as it is.
    Stalled,
}

/// Why further rounds of review are not expected to help. It serialises as oh-my-multica's
/// record, with every list sorted, and displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "schema", rename = "omac.review-convergence-decision/v1")]
#[non_exhaustive]
pub struct Divergence {
    /// The way in which review fails to converge.
    pub mode: DivergenceMode,
    /// Such as `review-convergence-stalled`.
    pub reason_code: String,
    /// How many rounds there have been.
    pub cycle_count: u32,
    /// How many blockers are open.
    pub open_blocker_count: usize,
    /// Their ids.
    pub open_blocker_ids: Vec<String>,
    /// Their root causes.
    pub open_root_cause_keys: Vec<String>,
    /// The `dimension:` obligations that they fail.
    pub obligation_dimensions: Vec<String>,
    /// The root causes of those first reported in the sixth round or later.
    pub late_root_cause_keys: Vec<String>,
    /// Those that are unchanged and have been open in three rounds or more.
    pub unchanged_blocker_ids: Vec<String>,
    /// How many rounds running have not lowered the number of blockers.
    pub non_reducing_streak: usize,
}

impl Divergence {
    pub(crate) fn find(rounds: u32, open: &[&TrackedBlocker], streak: usize) -> Option<Self> {
        if rounds < PATIENCE || open.is_empty() {
            return None;
        }
        let distinct = |pick: fn(&TrackedBlocker) -> Option<&String>| {
            Vec::from_iter(open.iter().filter_map(|b| pick(b)).cloned().collect::<BTreeSet<_>>())
        };
        let dimensions =
            distinct(|b| Some(&b.blocker.obligation_id).filter(|id| id.starts_with(DIMENSION)));
        let late =
            distinct(|b| (b.first_seen_round >= LATE_ROUND).then_some(&b.blocker.root_cause_key));
        let unchanged = distinct(|b| {
            let stuck = b.classification == Classification::Unchanged && b.seen_count >= PATIENCE;
            stuck.then_some(&b.blocker_id)
        });
        let spread = open.iter().all(|b| owner(b).is_some()) && distinct(owner).len() >= 2;
        let (mode, code) = if rounds >= MOST_ROUNDS {
            (DivergenceMode::Exhausted, "review-convergence-exhausted")
        } else if (dimensions.len() >= 3 || !late.is_empty()) && streak >= 2 && spread {
            (DivergenceMode::ScopeExpanding, "review-convergence-scope-expanding")
        } else if !unchanged.is_empty() {
            (DivergenceMode::Stalled, "review-convergence-stalled")
        } else {
            return None;
        };
        Some(Self {
            mode,
            reason_code: code.into(),
            cycle_count: rounds,
            open_blocker_count: open.len(),
            open_blocker_ids: distinct(|b| Some(&b.blocker_id)),
            open_root_cause_keys: distinct(|b| Some(&b.blocker.root_cause_key)),
            obligation_dimensions: dimensions,
            late_root_cause_keys: late,
            unchanged_blocker_ids: unchanged,
            non_reducing_streak: streak,
        })
    }
}

fn owner(tracked: &TrackedBlocker) -> Option<&String> {
    tracked.blocker.owner.as_ref().filter(|owner| !owner.trim().is_empty())
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finding = match self.mode {
            DivergenceMode::Exhausted => "the change has still not passed",
            DivergenceMode::ScopeExpanding => "the blockers are spreading beyond this task",
            DivergenceMode::Stalled => "rework leaves a blocker unchanged",
        };
        let (rounds, roots) = (self.cycle_count, self.open_root_cause_keys.join(", "));
        write!(f, "after {rounds} rounds of review {finding} (open: {roots})")
    }
}
