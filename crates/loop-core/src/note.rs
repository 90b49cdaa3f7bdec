//! What a host has to say about an agent's job while it runs. It is recorded, and decides nothing.

use std::sync::Arc;

use omac_evidence::Oid;
use serde::{Deserialize, Serialize};

/// Something worth recording about an agent's job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Note {
    /// The job's task has this issue on a platform.
    WorkItem(Arc<WorkItem>),
    /// This went into the agent's prompt from the repository's memory.
    Memory(Arc<Recalled>),
    /// The agent asked for these to be remembered. They are JSON, which only memory reads.
    Lessons(Arc<str>),
}

/// A task's issue on a platform.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct WorkItem {
    /// Its id there.
    pub id: String,
    /// Its name for people, such as `ABC-12`.
    pub key: String,
    /// Its page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// What memory gave an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Recalled {
    /// The ids of the records.
    pub records: Vec<String>,
    /// The files that it named.
    pub files: Vec<String>,
    /// The text, as the agent got it.
    pub text: Arc<str>,
    /// The commit that it was made for.
    pub base: Oid,
    /// The worker's earlier change, whose files it took as they are there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Oid>,
}
