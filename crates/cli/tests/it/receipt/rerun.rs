//! Running held-out checks and acceptance flows again.

use super::{export, file, own_key, verify};
use crate::acceptance::document;
use crate::harness::Scratch;
use crate::harness::agents::WRITE;

#[test]
fn it_needs_the_held_out_checks_of_the_receipt_and_no_others() {
    let author = Scratch::delivering("a", WRITE, None, "held_out: [edge]");
    author.hold_out(author.dag("run"), "true");
    author.dag("run").exits(0);
    export(&author);

    let stranger = Scratch::without_repository();
    stranger.git(&format!("clone -q --no-local {} .", author.repo.display()));
    stranger.write(file(&stranger), author.read(file(&author)));
    stranger.config("held_out: [newer]");
    let rerun = || verify(&stranger, &format!("--rerun --key {}", own_key(&author)));
    let refused = rerun().exits(5).says("could not be run again").says("/edge is missing");
    let script = stranger.hold_out(refused, "cat a.txt");
    rerun().exits(0).says("2 commands passed");

    stranger.script(script, "echo wanted 4242; false");
    assert!(!rerun().exits(5).says("`held-out check: edge` now fails").stderr.contains("4242"));
}

#[test]
fn a_flow_is_run_again_and_goes_by_its_name() {
    let scratch = Scratch::with_crew("a", "acceptance: {max_rounds: 1}");
    let flows = document(&[("up", &[r#"cat "$NOTES/up""#]), ("down", &["false"])]);
    scratch.write(".omac/feature.acceptance.yaml", flows);
    scratch.write(scratch.notes.join("up"), "");
    scratch.dag("run").exits(20);
    scratch.node("accept", "@final-acceptance").exits(0);
    scratch.dag("run").exits(0);
    scratch.on_manifest("dag log", "--node @final-acceptance").exits(0).says("1 of 2 flows pass");
    export(&scratch);
    let passed = verify(&scratch, "--rerun").exits(0).says("2 commands passed, 1 excused");
    passed.says("fails, excused (waived): acceptance flow down\n");

    std::fs::remove_file(scratch.notes.join("up")).unwrap();
    verify(&scratch, "--rerun").exits(5).says("`acceptance flow up` now fails");
}
