//! Turns at fixed ports, so that no check tests another command's server.
//!
//! Port N is byte N of one lock file. Binding a port takes its byte alone and connecting to a local
//! one shares it, so checks that only use the user's own services never meet. A check that finds a
//! port taken is ended and starts over when its turn comes: merely pausing it would trip its own
//! timeouts. It waits with no port in hand, or takes them in order, so there is no deadlock.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux watches ports"))]

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use crate::process::descends_from;

/// How a command holds ports.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Claim {
    /// A check takes these at the start and others as it uses them.
    UntilTheEnd(BTreeSet<u16>),
    /// An agent is long and cannot start over. It is told that a taken port is in use.
    WhileListening,
    /// A check that cannot be watched.
    Everything,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PortPlan {
    file: OsString,
    claim: Claim,
}

impl PortPlan {
    pub fn new(claim: Claim) -> Self {
        let name = format!(".omac-ports-{}", rustix::process::getuid().as_raw());
        Self { file: std::env::temp_dir().join(name).into(), claim }
    }

    pub fn open(&self) -> io::Result<Ports> {
        let mut path = self.file.clone();
        let mut file = open(&path)?;
        // An omac inside a check would wait for that check, so those there take turns by themselves.
        while let holder @ 1.. = lock(&file, libc::F_GETLK, Lock::Alone, None)?.l_pid
            && descends_from(holder)
        {
            path.push("-inner");
            file = open(&path)?;
        }
        let mut held = Held::default();
        if let Claim::UntilTheEnd(known) = &self.claim {
            held.contested.clone_from(known);
        }
        let clashed = watch::Sender::new(false);
        Ok(Ports { file, claim: self.claim.clone(), held: Mutex::new(held), clashed })
    }
}

fn open(path: &OsStr) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options.open(path).map_err(|error| {
        let advice = "Set TMPDIR to a folder that you can write to";
        io::Error::other(format!("cannot open {}: {error}. {advice}", path.display()))
    })
}

#[derive(Default)]
struct Held {
    bound: BTreeSet<u16>,
    contested: BTreeSet<u16>,
}

/// One supervisor's hold on ports, which ends when the supervisor does.
pub(crate) struct Ports {
    file: File,
    claim: Claim,
    held: Mutex<Held>,
    clashed: watch::Sender<bool>,
}

impl Ports {
    /// With none of the command's processes running: waits until it can start.
    pub async fn wait_for_turn(self: &Arc<Self>) -> io::Result<()> {
        self.release()?;
        self.clashed.send_replace(false);
        let wanted = self.contested();
        self.held().bound.clone_from(&wanted);
        let wanted: Vec<_> = match self.claim {
            Claim::Everything => vec![None],
            _ if wanted.is_empty() => return Ok(()),
            _ => wanted.into_iter().map(Some).collect(),
        };
        // A plain thread, because a runtime would wait for its own when the command is stopped.
        let (ports, (done, turn)) = (Arc::clone(self), oneshot::channel());
        std::thread::Builder::new().spawn(move || {
            let take = |port| ports.lock(libc::F_SETLKW, Lock::Alone, port);
            done.send(wanted.into_iter().try_for_each(take))
        })?;
        turn.await.map_err(io::Error::other)?
    }

    /// Gives up every port.
    pub fn release(&self) -> io::Result<()> {
        self.lock(libc::F_SETLK, Lock::Free, None)
    }

    /// Whether the command found a port taken, and must start over.
    pub fn has_clashed(&self) -> bool {
        *self.clashed.borrow()
    }

    /// Waits until [`Ports::has_clashed`].
    pub async fn clash(&self) {
        let _ = self.clashed.subscribe().wait_for(|clashed| *clashed).await;
    }

    /// The ports that the command takes before it starts.
    pub fn contested(&self) -> BTreeSet<u16> {
        self.held().contested.clone()
    }

    pub(super) fn until_the_end(&self) -> bool {
        matches!(self.claim, Claim::UntilTheEnd(_))
    }

    /// Whether the command may bind `port`.
    pub(super) fn bind(&self, port: u16) -> bool {
        self.take(port, Lock::Alone)
    }

    /// Whether the command may connect to `port` on this machine.
    pub(super) fn connect(&self, port: u16) -> bool {
        self.take(port, Lock::Shared)
    }

    /// Gives up the bound ports that are not among those that `listening` finds.
    pub(super) fn release_idle(&self, listening: impl FnOnce() -> BTreeSet<u16>) {
        let mut held = self.held();
        if !held.bound.is_empty() {
            let listening = listening();
            let free = |port| self.lock(libc::F_SETLK, Lock::Free, Some(port)).is_ok();
            held.bound.retain(|port| listening.contains(port) || !free(*port));
        }
    }

    fn take(&self, port: u16, lock: Lock) -> bool {
        let mut held = self.held();
        if held.bound.contains(&port) {
            return true;
        }
        let taken = self.lock(libc::F_SETLK, lock, Some(port)).is_ok();
        if taken && lock == Lock::Alone {
            held.bound.insert(port);
        } else if !taken && self.until_the_end() {
            held.contested.insert(port);
            self.clashed.send_replace(true);
        }
        taken
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock(&self, operation: libc::c_int, kind: Lock, port: Option<u16>) -> io::Result<()> {
        lock(&self.file, operation, kind, port).map(drop)
    }
}

/// Locks the byte of `port`, or every byte. `F_GETLK` only asks for a lock that is in the way.
#[allow(unsafe_code)]
fn lock(
    file: &File,
    operation: libc::c_int,
    kind: Lock,
    port: Option<u16>,
) -> io::Result<libc::flock> {
    // SAFETY: `flock` holds only integers, for which all zeroes are valid.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = match kind {
        Lock::Alone => libc::F_WRLCK,
        Lock::Shared => libc::F_RDLCK,
        Lock::Free => libc::F_UNLCK,
    } as _;
    (range.l_start, range.l_len) = port.map_or((0, 0), |port| (port.into(), 1));
    // SAFETY: the file is open, and the call uses the `flock` only while it lasts.
    match unsafe { libc::fcntl(file.as_raw_fd(), operation, &raw mut range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(range),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Lock {
    Alone,
    Shared,
    Free,
}
