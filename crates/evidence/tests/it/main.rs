//! Tests of the judgments about a change.

#[cfg(feature = "schema")]
mod answers;
#[cfg(feature = "integrity")]
mod integrity;
mod ledger;
mod obligations;
mod pytest;
mod readers;
#[cfg(feature = "sign")]
mod receipt;
mod report;
mod reviews;

use omac_evidence::{Blocker, Obligation};
use omac_manifest::build;

fn dimensions() -> Vec<Obligation> {
    omac_evidence::obligations(&Default::default(), &[])
}

fn blocker(root: &str) -> Blocker {
    build!(Blocker {
        root_cause_key: root.into(),
        obligation_id: "dimension:execution".into(),
        summary: "It crashes.".into(),
        evidence: "I ran it.".into(),
        required_fix: "Handle the error.".into()
    })
}
