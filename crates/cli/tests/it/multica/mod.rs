//! The Multica engine, end to end: against the strict stand-in, or against the real server and two
//! real daemons if `OMAC_TEST_MULTICA` is set.

mod cancelling;
mod chaos;
mod conformance;
mod database;
mod goal;
mod losses;
mod outages;
mod requests;
mod scene;
mod takeover;
mod trust;

use omac_testkit::multica::{Caller, Fault, wait_until};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::harness::{MANIFEST, Running};
use scene::{Scene, text};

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

    /// The totals of the delivery's status.
    fn status(&self) -> Value {
        self.dag("status").json()
    }
}
