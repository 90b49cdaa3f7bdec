//! Blockers across rounds of review.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::{Blocker, Divergence, ObligationStatus, PriorStatus, Review, Verdict};

/// A blocker, followed from round to round.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrackedBlocker {
    /// `BLK-` and twelve hex digits that follow from its root cause.
    pub blocker_id: String,
    /// How it was last reported.
    #[serde(flatten)]
    pub blocker: Blocker,
    /// Whether it still stands.
    pub status: BlockerStatus,
    /// What the last round that dealt with it found.
    pub classification: Classification,
    /// The round that first reported it, from 1.
    pub first_seen_round: u32,
    /// The last round that dealt with it.
    pub last_seen_round: u32,
    /// In how many rounds it was open.
    pub seen_count: u32,
    /// What a later round said had become of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_evidence: Option<String>,
}

/// Whether a blocker still stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BlockerStatus {
    /// It does.
    Open,
    /// A reviewer found it gone.
    Fixed,
}

/// What a round found about a blocker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Classification {
    /// No earlier round had its root cause.
    New,
    /// It is as it was.
    Unchanged,
    /// The fix uncovered more of the same cause.
    Deeper,
    /// It is worse, or is back after it had been fixed.
    Regressed,
    /// It is gone.
    Fixed,
}

impl From<PriorStatus> for Classification {
    fn from(status: PriorStatus) -> Self {
        match status {
            PriorStatus::Fixed => Self::Fixed,
            PriorStatus::Unchanged => Self::Unchanged,
            PriorStatus::Deeper => Self::Deeper,
            PriorStatus::Regressed => Self::Regressed,
        }
    }
}

impl TrackedBlocker {
    fn new(blocker: &Blocker, round: u32) -> Self {
        let digest = Sha256::digest(&blocker.root_cause_key);
        let digits = digest.iter().take(6).fold(0, |all, byte| all << 8 | u64::from(*byte));
        Self {
            blocker_id: format!("BLK-{digits:012x}"),
            blocker: blocker.clone(),
            status: BlockerStatus::Open,
            classification: Classification::New,
            first_seen_round: round,
            last_seen_round: round,
            seen_count: 1,
            last_evidence: None,
        }
    }

    /// Takes in what the review of `round` says about this blocker.
    fn follow(&mut self, review: &Review, round: u32) {
        let prior = review.prior_result(&self.blocker_id);
        let root = &self.blocker.root_cause_key;
        match review.blockers.iter().find(|blocker| blocker.root_cause_key == *root) {
            Some(again) => {
                self.classification = prior.map_or(Classification::Regressed, |p| p.status.into());
                self.blocker.clone_from(again);
                self.status = BlockerStatus::Open;
                self.seen_count += 1;
            }
            None if prior.is_some() => {
                self.classification = Classification::Fixed;
                self.status = BlockerStatus::Fixed;
            }
            None => return,
        }
        self.last_seen_round = round;
        self.last_evidence = prior.map(|prior| prior.evidence.clone());
    }
}

/// One round of review.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Cycle {
    round: u32,
    verdict: Verdict,
    #[serde(serialize_with = "as_map")]
    obligation_results: Vec<(Cow<'static, str>, ObligationStatus)>,
    new_count: usize,
    fixed_count: usize,
    regressed_count: usize,
    unchanged_count: usize,
    open_count: usize,
    prior_open_blocker_ids: Vec<String>,
    open_blocker_ids: Vec<String>,
}

fn as_map<S: Serializer>(
    results: &[(Cow<'static, str>, ObligationStatus)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(results.iter().map(|(id, status)| (id, status)))
}

/// Every blocker of one task, and how the rounds went. It serialises as oh-my-multica's ledger,
/// less the digests and per-round copies that it keeps for its own recovery.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(tag = "schema", rename = "omac.review-ledger/v2")]
pub struct Ledger {
    cycles: Vec<Cycle>,
    blockers: Vec<TrackedBlocker>,
}

impl Ledger {
    /// Adds a round, from a valid report.
    pub fn record(&mut self, review: &Review) {
        let round = self.cycles() + 1;
        let prior_open_blocker_ids = self.open_ids();
        self.blockers.iter_mut().for_each(|known| known.follow(review, round));
        for blocker in &review.blockers {
            let root = &blocker.root_cause_key;
            if !self.blockers.iter().any(|known| known.blocker.root_cause_key == *root) {
                self.blockers.push(TrackedBlocker::new(blocker, round));
            }
        }
        let count = |class| {
            let dealt_with = self.blockers.iter().filter(|known| known.last_seen_round == round);
            dealt_with.filter(|known| known.classification == class).count()
        };
        let results = review.obligation_results.iter();
        let open_blocker_ids = self.open_ids();
        let cycle = Cycle {
            round,
            verdict: review.verdict,
            obligation_results: results.map(|r| (r.obligation_id.clone(), r.status)).collect(),
            new_count: count(Classification::New),
            fixed_count: count(Classification::Fixed),
            regressed_count: count(Classification::Regressed),
            unchanged_count: count(Classification::Unchanged),
            open_count: open_blocker_ids.len(),
            prior_open_blocker_ids,
            open_blocker_ids,
        };
        // Most tasks have one round, and a plain push would make room for four.
        self.cycles.reserve_exact(1);
        self.cycles.push(cycle);
    }

    /// How many rounds there have been.
    pub fn cycles(&self) -> u32 {
        self.cycles.last().map_or(0, |cycle| cycle.round)
    }

    /// The blockers that are open, oldest first.
    pub fn open(&self) -> Vec<TrackedBlocker> {
        self.still_open().cloned().collect()
    }

    /// Why review should stop, if it should.
    pub fn divergence(&self) -> Option<Divergence> {
        let steps = self.cycles.windows(2).rev();
        let streak = steps.take_while(|pair| pair[1].open_count >= pair[0].open_count).count();
        Divergence::find(self.cycles(), &self.still_open().collect::<Vec<_>>(), streak)
    }

    fn still_open(&self) -> impl Iterator<Item = &TrackedBlocker> {
        self.blockers.iter().filter(|known| known.status == BlockerStatus::Open)
    }

    fn open_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> = self.still_open().map(|known| known.blocker_id.clone()).collect();
        ids.sort();
        ids
    }
}
