//! Finds and ends the processes of a command.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{self, SignalKind};

use super::Ending;

/// How long each of SIGINT and SIGTERM gets to end a command.
const GRACE: Duration = Duration::from_secs(1);
/// How long SIGTERM gets to end what a command left behind.
const LEFTOVER_GRACE: Duration = Duration::from_millis(300);
/// A process that outlives SIGKILL for this long is stuck in the kernel or is not ours to end.
const KILL_PATIENCE: Duration = Duration::from_secs(5);
/// How often to look again while processes that are not our own children are ending.
const RECHECK: Duration = Duration::from_millis(20);

/// A living process. Its id may be used again, but not with the same start time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Identity {
    pid: i32,
    started: u64,
}

struct Process {
    identity: Identity,
    parent: i32,
    session: i32,
}

/// Tells a command's processes from all others, without its supervisor.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    /// The name of a variable that they inherit. Each command has its own, so the processes of a
    /// nested omac carry the outer mark too.
    variable: String,
    /// The first process, which counts even if it clears its variables.
    first: Option<Identity>,
    /// Start times count from the boot, so they mean nothing after another.
    boot: String,
}

impl Mark {
    pub fn new() -> Self {
        let random = RandomState::new().hash_one(std::process::id());
        Self { variable: format!("OMAC_MARK_{random:016X}"), first: None, boot: system::boot() }
    }

    /// The processes that are marked or `known`, their descendants, and whatever shares a session
    /// with one of them. A session is only inherited, and the command started in a new one.
    fn find(&self, known: &BTreeSet<Identity>) -> BTreeSet<Identity> {
        let entry = format!("{}=1", self.variable);
        let marked = |process: &Process| {
            known.contains(&process.identity)
                || Some(process.identity) == self.first
                || system::variables(process.identity.pid)
                    .split(|byte| *byte == 0)
                    .any(|variable| variable == entry.as_bytes())
        };
        let us = std::process::id().cast_signed();
        let all = system::pids().into_iter().filter(|pid| *pid != us).filter_map(system::process);
        let (mut next, mut others): (Vec<_>, Vec<_>) = all.partition(marked);
        let (mut found, mut sessions) = (BTreeMap::new(), BTreeSet::new());
        while !next.is_empty() {
            // Session 0 stands for any whose leader is out of sight.
            sessions.extend(next.iter().map(|process| process.session).filter(|id| *id > 0));
            found.extend(next.iter().map(|process| (process.identity.pid, process.identity)));
            (next, others) = others.into_iter().partition(|process| {
                found.contains_key(&process.parent) || sessions.contains(&process.session)
            });
        }
        found.into_values().collect()
    }
}

/// Ends the processes of a command whose supervisor is gone.
pub(super) fn end_marked(mark: &Mark) {
    if mark.boot != system::boot() {
        return;
    }
    let start = Instant::now();
    let mut left = mark.find(&BTreeSet::new());
    send(left.iter().map(|process| process.pid), Signal::TERM);
    while !left.is_empty() && start.elapsed() < GRACE + KILL_PATIENCE {
        std::thread::sleep(RECHECK);
        left = mark.find(&left);
        if start.elapsed() > GRACE {
            send(left.iter().map(|process| process.pid), Signal::KILL);
        }
    }
}

fn send(pids: impl IntoIterator<Item = i32>, signal: Signal) {
    for pid in pids.into_iter().filter_map(Pid::from_raw) {
        // It may have ended since it was listed.
        let _ = kill_process(pid, signal);
    }
}

/// Starts `command` without a controlling terminal and out of reach of signals to omac's group.
#[allow(unsafe_code)]
pub(super) fn in_new_session(command: &mut Command) {
    // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// A supervisor's view of its command's processes.
pub(super) struct Tree {
    first: Pid,
    first_ending: Option<Ending>,
    mark: Mark,
    child_ended: unix::Signal,
}

impl Tree {
    pub fn start(mut command: Command, mut mark: Mark) -> io::Result<Self> {
        system::adopt_orphans()?;
        let child_ended = unix::signal(SignalKind::child())?;
        let first = Pid::from_child(&command.env(&mark.variable, "1").spawn()?);
        mark.first = system::process(first.as_raw_pid()).map(|process| process.identity);
        Ok(Self { first, first_ending: None, mark, child_ended })
    }

    pub fn mark(&self) -> &Mark {
        &self.mark
    }

    /// Waits for the first process to end. Safe to cancel.
    pub async fn first_ended(&mut self) -> Ending {
        loop {
            if let Some(ending) = self.first_ending {
                return ending;
            }
            self.child_ended.recv().await;
            self.reap();
        }
    }

    /// Ends every process and waits until they are gone.
    pub async fn end(&mut self) {
        // SIGINT comes first because some agents report their cost on it and not on SIGTERM.
        for signal in [Signal::INT, Signal::TERM] {
            if self.first_ending.is_none() {
                send(self.members(), signal);
                let _ = tokio::time::timeout(GRACE, self.first_ended()).await;
            }
        }
        if self.first_ending.is_some() && !self.is_gone() {
            send(self.members(), Signal::TERM);
            self.wait_until_gone(LEFTOVER_GRACE, None).await;
        }
        self.wait_until_gone(KILL_PATIENCE, Some(Signal::KILL)).await;
    }

    async fn wait_until_gone(&mut self, patience: Duration, repeat: Option<Signal>) {
        let start = Instant::now();
        while !self.is_gone() && start.elapsed() < patience {
            if let Some(signal) = repeat {
                send(self.members(), signal);
            }
            let _ = tokio::time::timeout(RECHECK, self.child_ended.recv()).await;
        }
    }

    fn is_gone(&mut self) -> bool {
        // Where orphans come to us, having no child proves that there is no descendant.
        !self.reap() && (system::ADOPTS_ORPHANS || self.members().is_empty())
    }

    /// Collects the children that have ended, and says whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.first => {
                    let signalled = status.terminating_signal().map(Ending::Signalled);
                    self.first_ending = status.exit_status().map(Ending::Exited).or(signalled);
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    fn members(&self) -> Vec<i32> {
        system::descendants().unwrap_or_else(|| {
            let us = std::process::id().cast_signed();
            let near = system::pids().into_iter().filter_map(system::process);
            let near = near.filter(|process| process.parent == us || process.session == us);
            let found = self.mark.find(&near.map(|process| process.identity).collect());
            found.into_iter().map(|process| process.pid).collect()
        })
    }
}
