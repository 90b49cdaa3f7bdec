//! The first process inside a process namespace.
//!
//! `bwrap` turns a signal, a missing program and its own failure into exit codes, and the namespace
//! dies with its first process. So that process is ours: it starts the command, tells the
//! supervisor what became of it, and stays until the supervisor has ended the rest.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, WaitOptions, wait};
use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe;

use super::{Ending, Lines};

/// The argument that makes a program that first process.
pub(super) const INIT: &str = "--omac-init";

/// What it tells the supervisor, one line of JSON each.
#[derive(Serialize, Deserialize)]
pub(super) enum News {
    Entered,
    /// The program did not start, with this error number.
    NotStarted(i32),
    /// No process of the command is left. It comes just before [`News::Ended`], if at all.
    Alone,
    Ended(Ending),
}

/// The supervisor's side.
pub(super) struct Init {
    /// The words to put before the command.
    pub words: [OsString; 4],
    pub news: Lines,
    /// Left open for the next child. Drop them once it has started.
    pub inherited: [OwnedFd; 2],
}

impl Init {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        // A descriptor works wherever the program lies, and after an upgrade has replaced it.
        let inherited = [File::open("/proc/self/exe")?.into(), OwnedFd::from(writer)];
        inherited.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::empty()))?;
        let [program, writer] = inherited.each_ref().map(|fd| fd.as_raw_fd().to_string());
        let words = [format!("/proc/self/fd/{program}"), INIT.to_owned(), program, writer];
        let news = Lines::new(pipe::Receiver::from_owned_fd(reader.into())?);
        Ok(Self { words: words.map(OsString::from), news, inherited })
    }
}

/// Serves with the arguments that follow [`INIT`].
#[allow(unsafe_code)]
pub(super) fn serve(mut arguments: impl Iterator<Item = OsString>) -> Option<()> {
    let mut inherited = || {
        let number = arguments.next()?.to_str()?.parse().ok().filter(|number| *number > 2)?;
        // SAFETY: `Init::new` left this descriptor open for us, and nothing here has used it.
        Some(unsafe { File::from_raw_fd(number) })
    };
    drop(inherited()?);
    let mut supervisor = inherited()?;
    fcntl_setfd(&supervisor, FdFlags::CLOEXEC).ok()?;
    // Otherwise the command could open our pipe and our program through /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable).ok()?;
    let mut tell = |news: News| {
        let line = serde_json::to_string(&news).ok()? + "\n";
        supervisor.write_all(line.as_bytes()).ok()
    };
    tell(News::Entered)?;
    let mut command = std::process::Command::new(arguments.next()?);
    let first = match command.args(arguments).process_group(0).spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => return tell(News::NotStarted(super::tree::errno(&error))),
    };
    while let Ok(Some((pid, status))) = wait(WaitOptions::empty()) {
        if pid == first {
            if !super::tree::reap(|_, _| {}) {
                tell(News::Alone)?;
            }
            tell(News::Ended(Ending::of(status)?))?;
        }
    }
    Some(())
}
