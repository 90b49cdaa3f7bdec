//! omac's side of running a command.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::command::Input;
use super::protocol::{Order, Report, SERVE};
use super::{Command, Environment, Exit, ProcessError, Record, Recovered};
use crate::Stop;
use crate::sandbox::Sandbox;

/// Runs commands, each under a supervisor process of its own. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Supervisor {
    program: PathBuf,
    environment: Environment,
    sandbox: Option<Arc<Sandbox>>,
}

impl Supervisor {
    /// Uses this very program, whose `main` must start with
    /// [`serve_if_asked`](super::serve_if_asked).
    pub fn current_exe() -> Result<Self, ProcessError> {
        // The link still works after an upgrade has replaced the file.
        let link = Path::new("/proc/self/exe");
        Ok(Self::program(if link.exists() { link.to_owned() } else { std::env::current_exe()? }))
    }

    /// Uses another program that serves, such as this crate's `omac-supervisor`.
    pub fn program(path: impl Into<PathBuf>) -> Self {
        Self { program: path.into(), environment: Environment::inherit(&[]), sandbox: None }
    }

    /// Replaces the default, which is [`Environment::inherit`] with no secret passed on.
    #[must_use]
    pub fn with_environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
    }

    /// Confines every command. Without this call none is confined.
    #[must_use]
    pub fn with_sandbox(self, sandbox: Sandbox) -> Self {
        Self { sandbox: Some(Arc::new(sandbox)), ..self }
    }

    /// The program's file, by which any process can run it.
    pub(crate) fn file(&self) -> io::Result<PathBuf> {
        self.program.canonicalize()
    }

    /// The sandbox that commands run in.
    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.sandbox.as_deref()
    }

    /// The variables that commands get.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Runs `command` and returns once its whole process tree is gone and its logs are complete.
    ///
    /// A stop or a limit sends SIGINT, then SIGTERM, and SIGKILL after two seconds. Dropping the
    /// future does the same and leaves the record cut off, as omac's death does.
    ///
    /// With a sandbox, a check that needs a port which another command holds is ended, and starts
    /// over when the port is free. Only its last run counts, for its limits too.
    pub async fn run(&self, mut command: Command, stop: &Stop) -> Result<Exit, ProcessError> {
        if stop.is_cancelled() {
            return Ok(Exit::NOT_RUN);
        }
        make_folders(&mut command)?;
        let (program, text) = (command.program.name(), command.text());
        let record = command.record.clone();
        let (mut child, mut control, order) = self.start(command)?;
        let answer = converse(&mut control, &order, stop).await;
        let reason = match serde_json::from_slice(&answer) {
            Ok(Report::Finished { exit, contested }) => {
                if let Some(sandbox) = &self.sandbox {
                    sandbox.remember(text, contested);
                }
                return Ok(exit);
            }
            Ok(Report::NoSandbox) => {
                return Err(ProcessError::Sandbox(Record::new(record).tail(1000)?.trim().into()));
            }
            Ok(Report::NotStarted(errno)) => {
                let source = io::Error::from_raw_os_error(errno);
                return Err(ProcessError::Spawn { program, source });
            }
            Ok(Report::Failed(reason)) => reason,
            Err(_) if answer.is_empty() => child.wait().await?.to_string(),
            Err(_) => format!("it said {:?}", String::from_utf8_lossy(&answer).trim()),
        };
        drop(control);
        // Until it has its session, the Ctrl-C that is stopping omac reaches it too.
        if Self::recover(&record).await? == Recovered::NeverStarted
            && answer.is_empty()
            && tokio::time::timeout(Duration::from_secs(1), stop.cancelled()).await.is_ok()
        {
            return Ok(Exit::NOT_RUN);
        }
        Err(ProcessError::Supervisor { program, reason })
    }

    /// Says what became of the command whose record is in the folder `record`. It waits for a
    /// supervisor that is still at work, and ends what a killed one left running.
    pub async fn recover(record: &Path) -> Result<Recovered, ProcessError> {
        let record = Record::new(record);
        tokio::task::spawn_blocking(move || record.recover()).await.map_err(io::Error::from)?
    }

    /// Ends what killed supervisors left running, for every record under the folder `records`.
    /// Commands whose supervisor is alive are left alone.
    pub async fn sweep(records: &Path) -> Result<(), ProcessError> {
        let root = records.to_owned();
        let swept = tokio::task::spawn_blocking(move || Record::sweep(&root)).await;
        swept.map_err(io::Error::from)?.map_err(ProcessError::record(records))
    }

    /// Starts a supervisor, and returns it with its socket and the bytes to send there.
    fn start(
        &self,
        command: Command,
    ) -> Result<(tokio::process::Child, UnixStream, Vec<u8>), ProcessError> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let vars = self.environment.vars_for(&command);
        let secrets = self.environment.secrets_for(&command);
        let confinement = self.sandbox().map(|it| it.confine(&command)).unwrap_or_default();
        let (stdin, input) = match command.input {
            Input::Closed => (Stdio::null(), None),
            Input::Bytes(bytes) => (Stdio::null(), Some(bytes)),
            Input::Pipe(pipe) => (pipe.into(), None),
        };
        let order = Order {
            program: command.program,
            cwd: command.cwd.into(),
            record: command.record.into(),
            input: input.as_ref().map(Vec::len),
            live: command.live.is_some(),
            limit: command.limit,
            idle_limit: command.idle_limit,
            secrets,
            confinement,
        };
        let mut bytes = serde_json::to_vec(&order).map_err(io::Error::from)?;
        bytes.push(b'\n');
        bytes.extend(input.unwrap_or_default());

        let mut supervisor = tokio::process::Command::new(&self.program);
        supervisor.arg0("omac-supervisor").arg(SERVE).env_clear().envs(vars);
        supervisor.stdin(stdin).stdout(command.live.map_or_else(Stdio::null, Stdio::from));
        supervisor.stderr(OwnedFd::from(theirs));
        // It starts its own session: doing that here would take a fork of this large process.
        let child = supervisor.spawn().map_err(|source| ProcessError::Spawn {
            program: self.program.display().to_string(),
            source,
        })?;
        Ok((child, UnixStream::from_std(ours)?, bytes))
    }
}

fn make_folders(command: &mut Command) -> Result<(), ProcessError> {
    if !command.cwd.is_dir() {
        return Err(ProcessError::NoFolder(command.cwd.clone()));
    }
    command.cwd = std::path::absolute(&command.cwd)?;
    for folder in command.temp.iter_mut().chain([&mut command.record]) {
        std::fs::create_dir_all(&folder).map_err(ProcessError::record(folder))?;
        *folder = std::path::absolute(&folder)?;
    }
    Ok(())
}

/// Sends the order, and the stop if it comes, and returns the line that the supervisor answers.
async fn converse(control: &mut UnixStream, order: &[u8], stop: &Stop) -> Vec<u8> {
    let (reader, mut writer) = control.split();
    // If the supervisor is gone these writes fail, and its answer or silence tells why.
    let speak = async {
        let _ = writer.write_all(order).await;
        stop.cancelled().await;
        let _ = writer.write_all(b"\n").await;
        std::future::pending().await
    };
    let mut answer = Vec::new();
    let mut reader = BufReader::new(reader.take(64 << 10));
    tokio::select! {
        _ = reader.read_until(b'\n', &mut answer) => {}
        () = speak => {}
    }
    answer
}
