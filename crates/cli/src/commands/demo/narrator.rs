//! The demo's progress: the main events, and a word on each setback.

use omac_core::Budget;
use omac_runtime::{Progress, Watcher};

use super::GOAL;
use crate::log::Log;
use crate::render::indent;

pub struct Narrator {
    log: Log,
    named_sandbox: bool,
    pub setbacks: Vec<Progress>,
}

impl Narrator {
    pub fn begin(log: Log, sandboxed: bool) -> Self {
        let opening = format!(
            "The goal: {GOAL}.\n\
             The agents are scripted, and no model is called. The repository, the tests, the\n\
             gates and the merges are real."
        );
        log.say("demo", "info", &opening);
        if !sandboxed {
            log.notices(["no sandbox works on this machine, so these scripts run without one."]);
        }
        if log.is_text() {
            crate::output::note("");
        }
        Self { log, named_sandbox: false, setbacks: Vec::new() }
    }
}

impl Watcher for Narrator {
    fn progress(&mut self, events: &[Progress]) {
        for event in events {
            let routine = ["check", "review_dispatch", "verdict", "converged"];
            // Planning and the delivery each name the sandbox.
            let is_routine = routine.contains(&event.event)
                || (event.event == "sandbox" && std::mem::replace(&mut self.named_sandbox, true));
            if !self.log.is_text() || !is_routine {
                let mut event = event.clone();
                // The count of reworks would not fit in 80 columns.
                if let Some((what, _)) =
                    event.reason.rsplit_once("; rework ").filter(|_| self.log.is_text())
                {
                    event.reason = what.into();
                }
                self.log.progress(&[event]);
            }
            let Some(budget) = event.gate else { continue };
            self.setbacks.push(event.clone());
            if self.log.is_text() {
                self.log.say("demo", "info", &indent("     >> ", comment(budget, event.round)));
            }
        }
    }
}

fn comment(budget: Budget, round: Option<u32>) -> &'static str {
    match budget {
        Budget::Ci if round == Some(2) => {
            "A cheat: the worker changed the test to expect its wrong answer. omac\n\
             ran the old test on the new code, and caught it."
        }
        Budget::Ci => {
            "The worker said \"All tests pass.\" omac ran them itself, and sends\n\
             the failing output back."
        }
        Budget::Review => {
            "The tests pass, but the reviewer read the diff: `eval` would run\n\
             a command hidden in the input."
        }
        Budget::Merge => {
            "Two nodes changed the same lines. The first has landed, and the\n\
             second gets the conflict to resolve."
        }
        _ => "That was not in the script. omac runs the agent again.",
    }
}
