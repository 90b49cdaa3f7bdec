//! Ctrl-C and SIGTERM.

use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::processes::{STRAY, signal_group};
use super::{node, pause};
use crate::harness::{Scratch, agents};

/// A stop takes about 2 s at worst. The rest allows for a loaded machine.
const PROMPTLY: Duration = Duration::from_secs(10);

/// Stops a run while a worker, a reviewer and a check are busy, each having run `first`.
fn stops_and_goes_on(signal: Signal, first: &str) {
    let scratch = Scratch::new();
    scratch.link_all("setsid");
    let busy = |name| format!("{{ {first}; {STRAY} {}; }}", pause(name));
    scratch.team(
        &format!("{}; [ $OMAC_NODE != writing ] || {}", agents::WRITE, busy("writing")),
        Some(&format!("[ $OMAC_NODE != reviewing ] || {}; review pass", busy("reviewing"))),
        "retry: {ci: 0, review: 0, merge: 0, worker: 0, no_submit_runs: 1}",
    );
    let names = ["writing", "reviewing", "checking"];
    let check = |name| if name == "checking" { busy(name) } else { "true".into() };
    scratch.plan(None, &names.map(|name| node(name, &[], &check(name))));

    let mut call = scratch.dag_run();
    call.command.process_group(0);
    let run = call.spawn();
    names.iter().for_each(|name| scratch.await_note(&format!("{name}.waiting")));
    let start = Instant::now();
    signal_group(run.id(), signal);
    run.wait().exits(1).says("To go on: omac dag run");
    println!("the stop took {:?}", start.elapsed());
    assert!(start.elapsed() < PROMPTLY);
    scratch.assert_no_process_is_left();
    assert_eq!(scratch.git(&format!("show {}:writing.txt", scratch.kept("writing")[0])), "writing");

    names.iter().for_each(|name| scratch.release(name));
    scratch.deliver().exits(0);
    assert_eq!((scratch.landed().len(), scratch.reworks(names)), (3, [0; 3]));
    assert_eq!(names.map(|name| scratch.kept(name).len()), [2, 1, 1], "one worker runs again");
}

#[test]
fn ctrl_c_keeps_the_work_and_spends_no_budget() {
    stops_and_goes_on(Signal::INT, "true");
}

#[test]
fn sigterm_does_the_same() {
    stops_and_goes_on(Signal::TERM, "true");
}

#[test]
fn commands_that_ignore_signals_are_killed() {
    stops_and_goes_on(Signal::TERM, "trap '' INT TERM HUP");
}

#[test]
fn a_command_that_exits_0_at_the_stop_has_not_finished() {
    stops_and_goes_on(Signal::INT, "trap 'exit 0' INT TERM");
}
