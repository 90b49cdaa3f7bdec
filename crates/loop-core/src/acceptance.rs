//! Final acceptance: the flows that the finished software must pass, and the rounds so far.

use std::sync::Arc;

use omac_evidence::{FlowResult, Oid};
use serde::{Deserialize, Serialize};

use crate::BranchId;

/// What the finished software must pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flows {
    /// Names the document's meaning. Results stand only while it stays the same.
    pub digest: String,
    /// The acceptance document, for agents to read.
    pub text: Arc<str>,
    /// The branch whose final commit is judged. The default is that of the plan's last node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Its flows.
    pub flows: Vec<Flow>,
}

/// One path through the finished software.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flow {
    /// Its id.
    pub id: String,
    /// The command that runs its actions' scripts. If that fails, so does the flow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Arc<str>>,
    /// Some of its actions have no script, so an acceptor must judge it too.
    pub judged: bool,
}

/// Every flow's result on one commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Round {
    /// The commit.
    pub commit: Oid,
    /// The [digest](Flows::digest) of the document that it was judged by.
    pub digest: String,
    /// One result for each flow, in the document's order.
    pub results: Vec<FlowResult>,
}

impl Round {
    /// The flows that failed.
    pub fn failed(&self) -> impl Iterator<Item = &FlowResult> {
        self.results.iter().filter(|result| !result.passed)
    }
}

/// How a delivery's final acceptance stands.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Acceptance {
    /// What must pass, and where. Without it the delivery has no final acceptance.
    pub flows: Option<(Arc<Flows>, BranchId)>,
    /// Every round there has been, oldest first.
    pub rounds: Vec<Arc<Round>>,
    /// How many repairs have been asked for since the flows changed or a person allowed more.
    pub repairs: u32,
    /// The commit that a person has accepted although it did not pass.
    pub waived: Option<Oid>,
    /// The latest round no longer counts.
    pub(crate) void: bool,
    /// A repair has been asked for since the latest round.
    pub(crate) repaired: bool,
}

impl Acceptance {
    /// The round that stands for `commit`.
    pub fn round_on(&self, commit: &Oid) -> Option<&Arc<Round>> {
        self.rounds.last().filter(|round| !self.void && round.commit == *commit)
    }

    pub(crate) fn holds_on(&self, commit: &Oid) -> bool {
        self.waived.as_ref() == Some(commit)
            || self.round_on(commit).is_some_and(|round| round.failed().next().is_none())
    }

    pub(crate) fn begin_afresh(&mut self) {
        (self.repairs, self.waived, self.void, self.repaired) = (0, None, true, false);
    }
}
