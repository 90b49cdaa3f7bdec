//! `omac dag` on the local engine.

use crate::harness::agents::WRITE;
use crate::harness::{BRANCH, Scratch};

#[test]
fn a_rejected_change_is_reworked_and_lands() {
    let scratch = Scratch::new();
    let worker = format!("{WRITE}; echo $OMAC_ATTEMPT > attempt");
    scratch.team(
        &worker,
        Some("if grep -q 1 attempt; then review reject; else review pass; fi"),
        "",
    );
    scratch
        .manifest("nodes: [{id: a, contract: {objective: A, verification_commands: [cat a.txt]}}]");
    scratch.omac("dag run .omac/feature.yaml").exits(0).says("the review found blockers");
    assert_eq!(scratch.git(&format!("show {BRANCH}:attempt")), "2");
}
