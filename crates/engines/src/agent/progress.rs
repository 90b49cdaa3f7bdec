//! What a running agent reports.

use omac_core::{JobId, Note};
use omac_evidence::Usage;

/// News of a running agent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Its job.
    pub job: JobId,
    /// What this run has spent so far, in all, if that has changed.
    pub usage: Option<Usage>,
    /// What it is doing, as one line that is safe to print, if that has changed.
    pub activity: Option<String>,
    /// Something for the journal.
    pub note: Option<Note>,
}
