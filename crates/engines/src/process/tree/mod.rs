//! Finds and ends the processes of a command.

mod mark;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::io;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, wait};
use tokio::signal::unix::{self, SignalKind};

use self::mark::{Identity, Process};
pub(super) use self::mark::{Mark, end_marked};
use super::init::News;
use super::{Ending, Lines};

/// How long each of SIGINT and SIGTERM gets to end a command.
const GRACE: Duration = Duration::from_secs(1);
/// How long SIGTERM gets to end what a command left behind.
const LEFTOVER_GRACE: Duration = Duration::from_millis(300);
/// A process that outlives SIGKILL for this long is stuck in the kernel or is not ours to end.
const KILL_PATIENCE: Duration = Duration::from_secs(5);
/// How often to look again while processes that are not our own children are ending.
const RECHECK: Duration = Duration::from_millis(20);

/// Whether this process descends from `pid`.
pub(crate) fn descends_from(pid: i32) -> bool {
    let parent = |pid: &i32| Some(system::process(*pid)?.parent).filter(|parent| *parent > 0);
    let first = parent(&rustix::process::getpid().as_raw_pid());
    std::iter::successors(first, parent).any(|ancestor| ancestor == pid)
}

fn send(pids: impl IntoIterator<Item = i32>, signal: Signal) {
    for pid in pids.into_iter().filter_map(Pid::from_raw) {
        // It may have ended since it was listed.
        let _ = kill_process(pid, signal);
    }
}

pub(super) fn errno(error: &io::Error) -> i32 {
    error.raw_os_error().unwrap_or(libc::EINVAL)
}

/// Collects the children that have ended, and says whether any is left.
pub(super) fn reap(mut ended: impl FnMut(Pid, WaitStatus)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => ended(pid, status),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Collects an empty sandbox. Taking its mounts down is slow, so omac has its answer by now.
pub(super) async fn collect_sandbox() {
    let Ok(mut child_ended) = unix::signal(SignalKind::child()) else { return };
    while reap(|_, _| {}) && tokio::time::timeout(GRACE, child_ended.recv()).await.is_ok() {}
}

/// What became of a command's first process.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Ended(Ending),
    /// The program did not start, with this error number.
    NotStarted(i32),
    /// The sandbox around it did not start.
    NoSandbox,
    /// The sandbox around it was killed.
    Lost,
}

/// A supervisor's view of its command's processes.
pub(super) struct Tree {
    first: Pid,
    fate: Option<Fate>,
    /// Where `first` is only a sandbox, the fate comes from inside.
    news: Option<Lines>,
    entered: bool,
    /// Nothing is left but the sandbox, which ends by itself.
    emptied: bool,
    mark: Mark,
    child_ended: unix::Signal,
}

impl Tree {
    /// The inner errors are the program's, the outer ones ours.
    pub fn start(
        mut command: Command,
        mut mark: Mark,
        news: Option<Lines>,
        spawn: impl FnOnce(&mut Command) -> io::Result<io::Result<Child>>,
    ) -> io::Result<io::Result<Self>> {
        system::adopt_orphans()?;
        let child_ended = unix::signal(SignalKind::child())?;
        Ok(spawn(command.env(&mark.variable, "1"))?.map(|child| {
            let first = Pid::from_child(&child);
            mark.first = system::process(first.as_raw_pid()).map(|process| process.identity);
            Self { first, fate: None, news, entered: false, emptied: false, mark, child_ended }
        }))
    }

    pub fn mark(&self) -> &Mark {
        &self.mark
    }

    /// Waits for the first process to end. Safe to cancel.
    pub async fn first_ended(&mut self) -> Fate {
        loop {
            if let Some(fate) = self.fate {
                return fate;
            }
            let Some(news) = &mut self.news else {
                self.child_ended.recv().await;
                self.reap();
                continue;
            };
            match news.next().await.and_then(|line| serde_json::from_slice(&line.bytes).ok()) {
                Some(News::Entered) => self.entered = true,
                Some(News::Alone) => self.emptied = true,
                Some(News::Ended(ending)) => self.fate = Some(Fate::Ended(ending)),
                Some(News::NotStarted(errno)) => self.fate = Some(Fate::NotStarted(errno)),
                None => self.fate = Some(if self.entered { Fate::Lost } else { Fate::NoSandbox }),
            }
        }
    }

    /// Ends every process and waits until they are gone.
    pub async fn end(&mut self) {
        // SIGINT comes first because some agents report their cost on it and not on SIGTERM.
        for signal in [Signal::INT, Signal::TERM] {
            if self.fate.is_none() {
                send(self.members(), signal);
                let _ = tokio::time::timeout(GRACE, self.first_ended()).await;
            }
        }
        if self.fate.is_some() && !self.is_gone() {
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

    pub fn is_gone(&mut self) -> bool {
        // Where orphans come to us, having no child proves that there is no descendant.
        self.emptied || (!self.reap() && (system::ADOPTS_ORPHANS || self.members().is_empty()))
    }

    fn reap(&mut self) -> bool {
        reap(|pid, status| {
            if pid == self.first && self.news.is_none() {
                self.fate = Ending::of(status).map(Fate::Ended);
            }
        })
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
