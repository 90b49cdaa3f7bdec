//! Short trusted children, such as git.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Environment, ProcessError, tree};
use crate::Stop;

/// How often to look for a stop.
const GLANCE: Duration = Duration::from_millis(50);

/// A short trusted child, run from blocking code with no supervisor and no sandbox.
///
/// It has a session of its own and its input and output are unnamed files, so it cannot prompt
/// and it finishes even when omac is killed. Its limit is ten minutes unless set.
#[derive(Debug)]
#[must_use]
pub struct Plain {
    command: Command,
    input: Option<Vec<u8>>,
    limit: Duration,
    stop: Option<Stop>,
}

impl Plain {
    /// Runs `program` with all of `environment`, secrets included.
    pub fn new(program: impl AsRef<OsStr>, environment: &Environment) -> Self {
        let mut command = Command::new(program);
        command.env_clear().envs(environment.with_secrets());
        tree::in_new_session(&mut command);
        Self { command, input: None, limit: Duration::from_secs(600), stop: None }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Sets the folder to run in.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(&folder).env("PWD", folder.as_ref());
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Removes a variable.
    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Gives it `bytes` as standard input, which is otherwise empty.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Limits its time.
    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Has `stop` end it, as its limit would.
    pub fn until(mut self, stop: &Stop) -> Self {
        self.stop = Some(stop.clone());
        self
    }

    /// Lets it inherit a locked file, so that the lock outlives a killed omac until the child
    /// ends. A daemon that the child starts inherits it too; [`File::unlock`] frees it regardless.
    #[allow(unsafe_code)]
    pub fn holding(mut self, lock: &File) -> Result<Self, ProcessError> {
        let lock = OwnedFd::from(lock.try_clone()?);
        // SAFETY: between fork and exec the closure makes one system call and allocates nothing.
        unsafe { self.command.pre_exec(move || Ok(fcntl_setfd(&lock, FdFlags::empty())?)) };
        Ok(self)
    }

    /// Runs it to its end. A status other than 0 is not an error.
    pub fn run(mut self) -> Result<Output, ProcessError> {
        let program = self.command.get_program().display().to_string();
        if let Some(folder) = self.command.get_current_dir().filter(|folder| !folder.is_dir()) {
            return Err(ProcessError::NoFolder(PathBuf::from(folder)));
        }
        let is_stopped = || self.stop.as_ref().is_some_and(Stop::is_cancelled);
        if is_stopped() {
            return Err(ProcessError::Stopped(program));
        }
        let stdin = self.input.as_deref().map(file_of).transpose()?;
        let (stdout, stderr) = (unnamed_file()?, unnamed_file()?);
        self.command.stdin(stdin.map_or_else(Stdio::null, Stdio::from));
        self.command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let child = match self.command.spawn() {
            Ok(child) => child,
            Err(source) => return Err(ProcessError::Spawn { program, source }),
        };
        let Some(status) = wait(child, self.limit, is_stopped)? else {
            if is_stopped() {
                return Err(ProcessError::Stopped(program));
            }
            return Err(ProcessError::TimedOut { program, limit: self.limit });
        };
        Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
    }
}

/// `None` if the child had to be ended.
fn wait(
    mut child: Child,
    limit: Duration,
    is_stopped: impl Fn() -> bool,
) -> io::Result<Option<ExitStatus>> {
    let group = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(child.wait()))?;
    let start = Instant::now();
    while let Some(left) = limit.checked_sub(start.elapsed()).filter(|_| !is_stopped()) {
        if let Ok(status) = ended.recv_timeout(left.min(GLANCE)) {
            return status.map(Some);
        }
    }
    // git removes its lock files on SIGTERM.
    for signal in [Signal::TERM, Signal::KILL] {
        let _ = kill_process_group(group, signal);
        let _ = ended.recv_timeout(Duration::from_secs(1));
    }
    Ok(None)
}

fn unnamed_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("omac", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    tempfile::tempfile()
}

fn file_of(bytes: &[u8]) -> io::Result<File> {
    let mut file = unnamed_file()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
