//! What to run.

use std::ffi::OsString;
use std::io::{PipeReader, PipeWriter};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe;

use super::{Lines, ProcessError};

/// What a command is for, which decides what the sandbox allows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// An agent.
    Agent,
    /// A step that prepares a checkout.
    Setup,
    /// A check.
    Check,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Program {
    Argv(Vec<OsString>),
    Shell(String),
}

impl Program {
    pub fn name(&self) -> String {
        match self {
            Self::Argv(argv) => argv.first().cloned().unwrap_or_default().display().to_string(),
            Self::Shell(_) => "sh".to_owned(),
        }
    }
}

#[derive(Debug)]
pub(super) enum Input {
    Closed,
    Bytes(Vec<u8>),
    Pipe(PipeReader),
}

/// A command for [`Supervisor::run`](super::Supervisor::run). Unless told otherwise it has no
/// input and a limit of one hour.
#[derive(Debug)]
#[must_use]
pub struct Command {
    pub(crate) kind: Kind,
    pub(super) program: Program,
    pub(crate) cwd: PathBuf,
    pub(crate) record: PathBuf,
    pub(super) vars: Vec<(OsString, OsString)>,
    pub(super) passed: Vec<String>,
    pub(crate) temp: Option<PathBuf>,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) read_only: Vec<PathBuf>,
    pub(super) input: Input,
    pub(super) live: Option<PipeWriter>,
    pub(super) limit: Duration,
    pub(super) idle_limit: Option<Duration>,
}

impl Command {
    /// Runs a program with arguments in `cwd`, and keeps its [`Record`](super::Record) in the
    /// folder `record`, which is created. An earlier record there is replaced.
    pub fn argv(
        kind: Kind,
        argv: impl IntoIterator<Item = impl Into<OsString>>,
        cwd: impl Into<PathBuf>,
        record: impl Into<PathBuf>,
    ) -> Self {
        let argv = argv.into_iter().map(Into::into).collect();
        Self::new(kind, Program::Argv(argv), cwd.into(), record.into())
    }

    /// Like [`Command::argv`] for a script, run by `bash`, or by `sh` where there is no `bash`.
    pub fn shell(
        kind: Kind,
        script: impl Into<String>,
        cwd: impl Into<PathBuf>,
        record: impl Into<PathBuf>,
    ) -> Self {
        Self::new(kind, Program::Shell(script.into()), cwd.into(), record.into())
    }

    fn new(kind: Kind, program: Program, cwd: PathBuf, record: PathBuf) -> Self {
        Self {
            kind,
            program,
            cwd,
            record,
            vars: Vec::new(),
            passed: Vec::new(),
            temp: None,
            writable: Vec::new(),
            read_only: Vec::new(),
            input: Input::Closed,
            live: None,
            limit: Duration::from_secs(3600),
            idle_limit: None,
        }
    }

    /// Whether it can be ended and run again without its caller noticing.
    pub(crate) fn can_start_over(&self) -> bool {
        self.live.is_none() && !matches!(self.input, Input::Pipe(_))
    }

    /// The same for every run of the same program or script.
    pub(crate) fn text(&self) -> String {
        format!("{:?}", self.program)
    }

    /// Sets a variable, whatever its name looks like.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.vars.push((name.into(), value.into()));
        self
    }

    /// Passes on a variable although it looks like a secret, such as a runtime's own API key.
    pub fn pass_env(mut self, name: impl Into<String>) -> Self {
        self.passed.push(name.into());
        self
    }

    /// Gives the command its own temp folder, which is created, writable and named by `TMPDIR`.
    /// The caller removes it.
    pub fn temp(mut self, folder: impl Into<PathBuf>) -> Self {
        self.temp = Some(folder.into());
        self
    }

    /// Lets a sandboxed command write to an existing file or folder. Its `cwd` is writable already.
    pub fn writable(mut self, path: impl Into<PathBuf>) -> Self {
        self.writable.push(path.into());
        self
    }

    /// Keeps a part of a writable folder read-only in the sandbox, such as a runtime's settings.
    ///
    /// Nothing new can be created beside it if it is missing or a link, or under Landlock.
    pub fn read_only(mut self, path: impl Into<PathBuf>) -> Self {
        self.read_only.push(path.into());
        self
    }

    /// Limits the total time.
    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Limits the time without any output.
    pub fn idle_limit(mut self, limit: Duration) -> Self {
        self.idle_limit = Some(limit);
        self
    }

    /// Writes `bytes` to standard input and closes it. The command need not read them.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Input::Bytes(bytes.into());
        self
    }

    /// Keeps standard input open until the returned pipe is dropped. Call it inside a runtime.
    pub fn stdin_pipe(&mut self) -> Result<pipe::Sender, ProcessError> {
        let (reader, writer) = std::io::pipe()?;
        self.input = Input::Pipe(reader);
        Ok(pipe::Sender::from_owned_fd(writer.into())?)
    }

    /// Streams standard output, unmasked, as well as logging it. Read the stream while the command
    /// runs, or drop it: the command waits for a slow reader. Call it inside a runtime.
    pub fn stdout_lines(&mut self) -> Result<Lines, ProcessError> {
        let (reader, writer) = std::io::pipe()?;
        self.live = Some(writer);
        Ok(Lines::new(pipe::Receiver::from_owned_fd(reader.into())?))
    }
}
