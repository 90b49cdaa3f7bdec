//! Killing omac in each stage of planning.

use rustix::process::Signal;

use super::*;
use crate::harness::wait_until;

impl Scratch {
    /// Runs `line` until `part` is waiting, ends omac with `signal`, and lets `part` go on next time.
    pub(super) fn kill_at(&self, line: &str, part: &str, signal: Signal) -> Output {
        let hold = self.notes.join(format!("{part}.hold"));
        self.write(&hold, "");
        let running = self.call(line.trim_start_matches("omac ")).spawn();
        let waiting = self.notes.join(format!("{part}.waiting"));
        wait_until(part, || {
            let said = running.stderr();
            assert!(!said.contains("Error:") && !said.contains("decision required"), "{said}");
            waiting.exists()
        });
        running.signal(signal);
        let ended = running.wait();
        std::fs::remove_file(hold).unwrap();
        ended
    }
}

#[test]
fn only_the_run_that_was_cut_off_is_repeated() {
    let scratch = project("");
    let gate = r#"if [ -e "$NOTES/gate.hold" ]; then touch "$NOTES/gate.waiting"; sleep 60; fi; cat a.txt"#;
    scratch.answers("@decompose.orchestrator", manifest(gate));
    let parts = [
        "@plan.planner",
        "@plan.reviewer",
        "@acceptance.planner",
        "@acceptance.reviewer",
        "@decompose.orchestrator",
        "gate",
        "@decompose.reviewer",
    ];
    let create = format!("{CREATE} --no-confirm");
    for (part, line) in parts.into_iter().zip([&create, "plan resume"].into_iter().cycle()) {
        assert_eq!(scratch.kill_at(line, part, Signal::KILL).code, None);
    }
    next(scratch.omac("plan resume"));
    let twice = parts.iter().filter(|it| **it != "gate").flat_map(|it| [*it; 2]);
    assert_eq!(scratch.runs(), Vec::from_iter(twice));
    assert_eq!(scratch.read("AGENTS.md").matches("Keep files small.").count(), 1);
}

#[test]
fn ctrl_c_says_how_to_go_on() {
    let scratch = project("workflow: {review: false, human_in_loop: false}");
    let stopped = scratch.kill_at(CREATE, "@acceptance.planner", Signal::INT);
    stopped.exits(1).says("To go on: omac plan resume --name feature");
    next(scratch.omac("plan resume"));
    assert_eq!(scratch.count("@plan.planner"), 1);
}
