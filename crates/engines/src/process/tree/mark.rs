//! Finds a command's processes where descent from its supervisor does not tell.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::{GRACE, KILL_PATIENCE, RECHECK, send, system};

/// A living process. Its id may be used again, but not with the same start time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Identity {
    pub pid: i32,
    pub started: u64,
}

pub(super) struct Process {
    pub identity: Identity,
    pub parent: i32,
    pub session: i32,
}

/// Tells a command's processes from all others, without its supervisor.
#[derive(Serialize, Deserialize)]
pub struct Mark {
    /// The name of a variable that they inherit. Each command has its own, so the processes of a
    /// nested omac carry the outer mark too.
    pub(super) variable: String,
    /// The first process, which counts even if it clears its variables.
    pub(super) first: Option<Identity>,
    /// Start times count from the boot, so they mean nothing after another.
    boot: String,
}

impl Mark {
    pub fn new() -> Self {
        let random = RandomState::new().hash_one(std::process::id());
        Self { variable: format!("OMAC_MARK_{random:016X}"), first: None, boot: system::boot() }
    }

    /// The processes that are marked or `known`, their descendants, and whatever shares a session
    /// with one of them, unless a stranger leads it: a daemon may start something with our mark.
    pub(super) fn find(&self, known: &BTreeSet<Identity>) -> BTreeSet<Identity> {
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
            found.extend(next.iter().map(|process| (process.identity.pid, process.identity)));
            // Session 0 stands for any whose leader is out of sight.
            let ours = |id: &i32| {
                *id > 0 && (*id == us || found.contains_key(id) || system::process(*id).is_none())
            };
            sessions.extend(next.iter().map(|process| process.session).filter(ours));
            (next, others) = others.into_iter().partition(|process| {
                found.contains_key(&process.parent) || sessions.contains(&process.session)
            });
        }
        found.into_values().collect()
    }
}

/// Ends the processes of a command whose supervisor is gone.
pub fn end_marked(mark: &Mark) {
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
