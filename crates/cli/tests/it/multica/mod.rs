//! The Multica engine, end to end: against the strict stand-in, or against the real server and two
//! real daemons if `OMAC_TEST_MULTICA` is set.

mod answers;
mod cancelling;
mod chaos;
mod confirming;
mod conformance;
mod database;
mod goal;
mod issues;
mod login;
mod losses;
mod mirror;
mod outages;
mod requests;
mod roles;
mod sample;
mod scene;
mod setup;
mod takeover;
mod trust;

use omac_testkit::multica::{Caller, Fault, Seen, wait_until};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::harness::{MANIFEST, Running};
use scene::{Scene, text};

/// For a config in which nobody reviews.
const ALONE: &str = "roles: {workers: [ada]}";

/// Whether this is the request that starts a run.
fn assigns(seen: &Seen) -> bool {
    seen.caller == Caller::Controller && seen.json()["handoff_note"].is_string()
}

/// A worker's script, whose first run fails with these words.
fn failing_once(words: &str) -> String {
    format!(r#"if mkdir "$NOTES/tried"; then echo '{words}'; exit 1; fi; work"#)
}

fn pid(number: u32) -> Pid {
    Pid::from_raw(number.cast_signed()).unwrap()
}

fn kill(omac: Running) {
    omac.signal(Signal::KILL);
    let ended = omac.wait();
    assert_eq!(ended.code, None, "{}", ended.stderr);
}

impl Scene {
    /// Starts `dag run`, and waits until it has reached `part`, which stays held.
    fn run_up_to(&self, part: &str) -> Running {
        self.hold(part);
        let omac = self.dag_run().spawn();
        self.await_held(part);
        omac
    }

    /// Waits until the runs on a task's issue have these statuses.
    #[track_caller]
    fn await_runs(&self, key: &str, statuses: &[&str]) {
        wait_until(&format!("{key}: {statuses:?}"), || self.each_run(key, "status") == statuses);
    }

    /// Has `fault` befall the first request that `fits`.
    fn once(&self, fits: fn(&Seen) -> bool, fault: Fault) {
        let mut fault = Some(fault);
        self.lab.proxy.rule(move |seen| fault.take_if(|_| fits(seen)).unwrap_or(Fault::None));
    }

    /// Lets the assignments that omac has sent reach the server now, which must refuse them.
    #[track_caller]
    fn refuses_late_assignments(&self) {
        let sent: Vec<_> = self.lab.proxy.requests().into_iter().filter(assigns).collect();
        assert!(!sent.is_empty());
        for late in sent {
            assert_eq!(self.lab.api.call("PUT", &late.path, Some(late.json())).status, 409);
        }
    }

    /// The delivery's status.
    fn status(&self) -> Value {
        self.dag("status").json()
    }
}
