//! What a receipt says of the work around the nodes: documents, acceptance, defects and amendments.

use serde::{Deserialize, Serialize};

use super::{AgentRun, Checks, Reviewed};
use crate::{Oid, Usage};

/// A task whose product is a document or a judgment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Document {
    /// Its key, such as `@plan`.
    pub id: String,
    /// Its status word.
    pub status: String,
    /// The SHA-256 of its latest text.
    pub sha256: Option<String>,
    /// Whether a person let that text pass without a passing review.
    pub waived: bool,
    /// Its valid reviews, oldest first.
    pub reviews: Vec<Reviewed>,
    /// Every run of an agent.
    pub agents: Vec<AgentRun>,
    /// What they cost.
    pub usage: Usage,
}

/// Final acceptance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Acceptance {
    /// The digest of the acceptance document.
    pub sha256: String,
    /// Every round, oldest first.
    pub rounds: Vec<Round>,
    /// The flows' scripts, on the final commit.
    pub scripts: Option<Checks>,
    /// Whether a person accepted the final commit although it did not pass.
    pub waived: bool,
}

/// Every flow's result on one commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Round {
    /// The commit.
    pub commit: Oid,
    /// The digest of the document that it was judged by.
    pub sha256: String,
    /// The results.
    pub flows: Vec<Flow>,
}

/// One flow's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Flow {
    /// The flow.
    pub id: String,
    /// Whether it works.
    pub passed: bool,
    /// `observed` by omac in running its scripts, or `attested` by an acceptor.
    pub basis: String,
    /// What the acceptor said.
    pub notes: Option<String>,
}

/// A reported defect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Defect {
    /// Its identity.
    pub id: String,
    /// The node whose work is said to be at fault.
    pub suspected_node: String,
    /// What should happen.
    pub expected: String,
    /// What happened.
    pub observed: String,
    /// The role that found it, or `person`.
    pub found_by: String,
    /// The node that waited for its fix.
    pub reporter: Option<String>,
    /// `fix`, `fixed` already, `not_reproduced`, `stop` for a person, or `open`.
    pub ruling: String,
    /// The node that fixes it.
    pub fix: Option<String>,
}

/// A change to the plan that a person approved.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Amendment {
    /// Its name.
    pub id: String,
    /// Why it was needed.
    pub reason: String,
    /// What the person said.
    pub approval: String,
}
