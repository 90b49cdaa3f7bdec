//! A reviewed change to the plan.

use omac_manifest::{Node, PlanError};
use serde::{Deserialize, Serialize};

use crate::{AdoptError, CommandError, Flows};

/// What an amendment does to a delivery.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Amendment {
    /// Its name.
    pub id: String,
    /// Why it is needed.
    pub reason: String,
    /// The manifest's nodes afterwards, all of them.
    pub nodes: Vec<Node>,
    /// Nodes that are to go on from a certain stage, whether or not they change.
    pub resume: Vec<(String, Resume)>,
    /// Nodes that may be given another worker or scope although they have begun.
    pub migrated: Vec<String>,
    /// The acceptance document afterwards, if it changes.
    pub flows: Option<Flows>,
}

/// Where a node goes on from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Resume {
    /// Its worker.
    Authoring,
    /// The checks and the review of its change as it is.
    Review,
    /// The merge queue.
    Merging,
}

/// The nodes that an amendment affects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Impact {
    /// Those that are added, changed or removed.
    pub changed: Vec<String>,
    /// Those that start or go on afresh, with where.
    pub restarted: Vec<(String, Resume)>,
}

/// An amendment that was applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Amended {
    /// Its name.
    pub id: String,
    /// Why it was needed.
    pub reason: String,
    /// What the person who approved it said.
    pub approval: String,
}

/// Why an amendment cannot be applied. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AmendError {
    /// No proposal has passed its review.
    #[error("no amendment is waiting for approval; propose one")]
    NotProposed,
    /// Its nodes are not a plan.
    #[error(transparent)]
    NotAPlan(#[from] PlanError),
    /// It changes what has landed.
    #[error(transparent)]
    Refused(#[from] AdoptError),
    /// It removes a node that has begun.
    #[error("node {0} has begun, so it cannot be removed; update it, or have it abandoned")]
    Begun(String),
    /// It hands over a node that has begun, without saying so.
    #[error("node {0} has begun, so another worker or scope_paths needs a `migration`")]
    Unmigrated(String),
    /// It sends a node to the merge queue without a review.
    #[error("node {0} cannot resume at merging, since it has no approved change")]
    Unapproved(String),
    /// It resumes a node that cannot go on from there.
    #[error("node {0} cannot be resumed: {1}")]
    Unresumable(String, CommandError),
}
