//! omac's own share of a run.

use std::time::{Duration, Instant};

use super::project;

const RUNS: usize = 31;

#[test]
#[ignore = "a benchmark: run it with --release --ignored --nocapture"]
fn one_iteration_with_an_instant_agent_and_check() {
    let median = |mut times: Vec<Duration>| *times.select_nth_unstable(RUNS / 2).1;
    let (mut first, mut later) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let scratch = project("echo fixed > state.txt");
        for (goal, times) in [("one", &mut first), ("two", &mut later)] {
            let mut call = scratch.call(&format!("run {goal} --verify 'grep -q fixed state.txt'"));
            let started = Instant::now();
            let ended = call.command.output().unwrap();
            times.push(started.elapsed());
            assert!(ended.status.success(), "{ended:?}");
        }
    }
    println!("first in a repository: {:.0?}; later: {:.0?}", median(first), median(later));
}
