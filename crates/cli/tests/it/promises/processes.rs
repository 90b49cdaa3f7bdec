//! Finding and signalling the processes that one test has started.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::harness::Scratch;

/// A script's line that leaves a process behind, in a session of its own.
pub const STRAY: &str = "setsid sleep 600 >/dev/null 2>&1 &";

/// The letter for a process's state, unless it is gone.
fn state(pid: u32) -> Option<char> {
    fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}

pub fn has_ended(pid: u32) -> bool {
    matches!(state(pid), None | Some('Z' | 'X'))
}

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

fn send(pid: u32, signal: Signal) {
    // It may have ended by itself.
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}

/// Signals the group that `leader` leads, as a terminal does.
pub fn signal_group(leader: u32, signal: Signal) {
    let _ = kill_process_group(Pid::from_raw(leader.cast_signed()).unwrap(), signal);
}

/// Kills a process and all of its descendants as a power cut would: all are frozen first, so that
/// none sees another die.
pub fn kill_family(root: u32) {
    let mut frozen = Vec::new();
    let mut found = vec![root];
    while !found.is_empty() {
        found.iter().for_each(|pid| send(*pid, Signal::STOP));
        frozen.append(&mut found);
        found.extend(frozen.iter().flat_map(|pid| children(*pid)));
        found.retain(|pid| !frozen.contains(pid));
    }
    // Children go first, since the kernel wakes a stopped group whose parent has died.
    frozen.iter().rev().for_each(|pid| send(*pid, Signal::KILL));
}

impl Scratch {
    /// The command lines of the processes that inherited this test's `NOTES`.
    fn processes(&self) -> Vec<String> {
        let ours = format!("NOTES={}\0", self.notes.display());
        let text = |path| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        all.filter(|it| text(it.join("environ")).is_some_and(|it| it.contains(&ours)))
            .filter_map(|it| text(it.join("cmdline")))
            .collect()
    }

    /// A supervisor exits just after it has reported, so this allows for a slow machine.
    #[track_caller]
    pub(super) fn assert_no_process_is_left(&self) {
        let start = Instant::now();
        while let left @ [_, ..] = &self.processes()[..] {
            assert!(start.elapsed() < Duration::from_secs(20), "still running: {left:?}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
