//! Runs that stop, and the commands that they print.

use super::{FIX, RUN, project, runs};
use crate::harness::{Output, Scratch};

/// A worker that fails twice, at a dollar each time.
fn slow() -> Scratch {
    let usage = r#"echo '{"usage": {"cost_usd": 1}}' > "$OMAC_RESULT""#;
    project(&format!("{usage}; touch try$OMAC_ATTEMPT; [ $OMAC_ATTEMPT -lt 3 ] && exit; {FIX}"))
}

/// The first printed command that starts with `words`.
#[track_caller]
fn printed(ended: &Output, words: &str) -> String {
    let mut lines = ended.stderr.lines().chain(ended.stdout.lines()).map(str::trim);
    lines.find(|line| line.starts_with(words)).unwrap_or_else(|| panic!("{ended:#?}")).into()
}

#[test]
fn a_limit_stays_until_its_flag_is_raised() {
    for flag in ["--max-iterations", "--max-cost-usd"] {
        let scratch = slow();
        let ended =
            scratch.omac(&format!("{RUN} {flag} 2")).exits(20).says(&format!("raise {flag}"));
        assert!(!scratch.omac(RUN).exits(20).stderr.contains("is working"));
        scratch.sh(&printed(&ended, "omac run")).exits(0).says("3 iterations").says("$3.00");
        assert_eq!(scratch.git("diff --name-only main omac/fix"), "state.txt\ntry1\ntry2\ntry3");
    }
}

#[test]
fn the_node_commands_work_as_printed_with_the_agent_that_was_found() {
    let scratch = slow();
    let config = scratch.read(".omac/config.yaml").replace("workers: [ada]", "workers: []");
    scratch.config(&config);
    let ended = scratch.omac(&format!("{RUN} --max-iterations 2")).exits(20);
    scratch.sh(&printed(&ended, "omac node show")).exits(0).says("try2");
    scratch.omac("dag status .git/omac/runs/fix.yaml").exits(0).says("raise --max-iterations");
    scratch.sh(&printed(&ended, "omac node retry")).exits(0).says("Next: omac run --name fix");
    scratch.omac("dag run .git/omac/runs/fix.yaml").exits(0);
    scratch.omac(RUN).exits(0).says("Already done");
}

#[test]
fn an_accepted_change_shows_its_waiver() {
    let scratch = slow();
    let ended = scratch.omac(&format!("{RUN} --max-iterations 1")).exits(20);
    scratch.sh(&printed(&ended, "omac node accept")).exits(0);
    scratch.omac("run --name fix").exits(0).says("FAIL").says("waived");
}

#[test]
fn an_abandoned_goal_starts_afresh_when_it_is_asked_again() {
    let scratch = slow();
    let ended = scratch.omac(&format!("{RUN} --max-iterations 1")).exits(20);
    scratch.sh(&printed(&ended, "omac node abandon")).exits(0);
    scratch.omac("run --name fix").exits(0).says("nothing landed");
    scratch.omac(RUN).exits(0).says("git merge omac/fix-2");
}

#[test]
fn a_corrected_check_is_taken_up_without_another_agent_run() {
    let scratch = project(FIX);
    scratch.omac("run 'Fix the state' --name fix --verify false --max-iterations 1").exits(20);
    scratch.omac(RUN).exits(0);
    assert_eq!(runs(&scratch), 1);
}

#[test]
fn the_wall_limit_keeps_the_work_and_exits_20() {
    let scratch = project(&format!("{FIX}; [ -e \"$NOTES/late.go\" ] || pause late"));
    // On a loaded machine the time may be up before the agent has started.
    let mut limits = (1..).map(|n| format!("{RUN} --max-wall-seconds {n} --output json"));
    let ended = loop {
        let ended = scratch.omac(&limits.next().unwrap()).exits(20).says("--max-wall-seconds");
        if scratch.notes.join("late.waiting").exists() {
            break ended;
        }
    };
    assert_eq!(ended.json()["report"]["decisions"][0]["reason_code"], "wall-time-reached");
    let kept =
        scratch.git("for-each-ref --format=%(refname) --sort=-version:refname --count=1 refs/omac");
    assert_eq!(scratch.git(&format!("show {kept}:state.txt")), "fixed");
    scratch.write(scratch.notes.join("late.go"), "");
    scratch.sh(&printed(&ended, "omac run")).exits(0);
}

#[test]
fn a_run_that_was_killed_before_its_agent_started_goes_on_by_its_name() {
    let scratch = project(FIX);
    let check = r#"touch "$NOTES/began"; until [ -e "$NOTES/go" ]; do sleep 0.02; done"#;
    let running = scratch.call("run go --name fix --verify").args([check]).spawn();
    scratch.await_note("began");
    scratch.omac("run go --name fix --verify true").exits(5).says("another omac is running");
    drop(running);
    scratch.write(scratch.notes.join("go"), "");
    scratch.omac("run --name fix").exits(0).says("$NOTES/began");
}

#[test]
fn a_held_out_check_stops_the_run_until_it_exists_and_may_start_red() {
    let scratch = project(FIX);
    let worker = format!("{FIX}; [ $OMAC_ATTEMPT = 1 ] || touch edge");
    scratch.team(&worker, None, "held_out: [edge]");
    scratch.omac("doctor").exits(5).says("held-out check");
    scratch.hold_out(scratch.omac(RUN), "echo wanted 4242; test -e edge");
    assert_eq!(runs(&scratch), 0);
    scratch.omac(RUN).exits(0).says("2 iterations");
    let told = scratch.note("task.worker.2.md") + &scratch.note("task.worker.2.json");
    assert!(told.contains("The held-out check \"edge\" failed") && !told.contains("wanted 4242"));
}

#[test]
fn what_a_held_out_check_compiles_stays_out_of_the_cache_that_agents_share() {
    let scratch = project(FIX);
    let worker = format!(
        r#"{FIX}; touch try$OMAC_ATTEMPT; grep -rl 'sesam[e]' "$HOME" >> "$NOTES/seen"; true"#
    );
    scratch.team(&worker, None, "held_out: [edge]");
    scratch.write(scratch.home.join(".cache/go-build/README"), "");
    // Go keeps each compiled test, and its output, there.
    let compile = r#"cache=${GOCACHE:-$HOME/.cache/go-build}; mkdir -p "$cache" && echo sesame > "$cache/test""#;
    scratch.hold_out(scratch.omac(RUN), &format!("{compile} && test -e try2"));
    scratch.omac(RUN).exits(0).says("2 iterations");
    assert_eq!(scratch.note("seen"), "");
    assert!(!scratch.home.join(".cache/go-build/test").exists());
}
