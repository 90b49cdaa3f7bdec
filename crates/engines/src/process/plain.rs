//! Short trusted children, such as git.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::io::{fcntl_dupfd_cloexec, retry_on_intr};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};

use super::environment::find_in;
use super::{Environment, ProcessError, spawn};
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
    /// The locked file that it inherits.
    held: Option<OwnedFd>,
    input: Option<Vec<u8>>,
    limit: Duration,
    stop: Option<Stop>,
}

impl Plain {
    /// Runs `program` with all of `environment`, secrets included.
    pub fn new(program: impl AsRef<OsStr>, environment: &Environment) -> Self {
        let mut command = Command::new(program);
        command.env_clear().envs(environment.with_secrets());
        Self { command, held: None, input: None, limit: Duration::from_secs(600), stop: None }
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
    pub fn holding(mut self, lock: &File) -> Result<Self, ProcessError> {
        self.held = Some(lock.try_clone()?.into());
        Ok(self)
    }

    /// Runs it to its end. A status other than 0 is not an error.
    pub fn run(self) -> Result<Output, ProcessError> {
        let program = self.command.get_program().display().to_string();
        if let Some(folder) = self.command.get_current_dir().filter(|folder| !folder.is_dir()) {
            return Err(ProcessError::NoFolder(PathBuf::from(folder)));
        }
        let is_stopped = || self.stop.as_ref().is_some_and(Stop::is_cancelled);
        if is_stopped() {
            return Err(ProcessError::Stopped(program));
        }
        let stdin = self.input.as_deref().map_or_else(|| File::open("/dev/null"), file_of)?;
        let (stdout, stderr) = (unnamed_file()?, unnamed_file()?);
        let child = match self.start([&stdin, &stdout, &stderr]) {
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

    fn start(&self, standard: [&File; 3]) -> io::Result<Pid> {
        let files =
            standard.into_iter().map(File::as_fd).chain(self.held.as_ref().map(OwnedFd::as_fd));
        let files = files.map(|it| fcntl_dupfd_cloexec(it, 4)).collect::<Result<Vec<_>, _>>()?;
        let path = self.command.get_envs().find(|it| it.0 == "PATH").and_then(|it| it.1);
        let name = Path::new(self.command.get_program());
        let program = match name.components().count() {
            1 => find_in(path.unwrap_or("/usr/bin:/bin".as_ref()), name),
            _ => Some(name.to_owned()),
        };
        let program = program.ok_or(rustix::io::Errno::NOENT)?;
        spawn::in_new_session(
            &program,
            &self.command,
            &Vec::from_iter(files.iter().map(OwnedFd::as_fd)),
        )
    }
}

/// `None` if the child had to be ended.
fn wait(
    group: Pid,
    limit: Duration,
    is_stopped: impl Fn() -> bool,
) -> io::Result<Option<ExitStatus>> {
    let (sender, ended) = mpsc::channel();
    let status = move || Ok(retry_on_intr(|| waitpid(Some(group), WaitOptions::empty()))?);
    std::thread::Builder::new().spawn(move || sender.send(status()))?;
    let start = Instant::now();
    while let Some(left) = limit.checked_sub(start.elapsed()).filter(|_| !is_stopped()) {
        if let Ok::<io::Result<_>, _>(status) = ended.recv_timeout(left.min(GLANCE)) {
            return Ok(status?.map(|(_, status)| ExitStatus::from_raw(status.as_raw())));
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
