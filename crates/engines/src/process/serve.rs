//! The supervisor process.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream as StdStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::command::Program;
use super::output::{Live, Output};
use super::protocol::{Order, Report, SERVE};
use super::tree::{Mark, Tree};
use super::{Ending, Exit, Record};

/// If this process was started as a supervisor, serves and exits. Otherwise returns at once.
///
/// Call it first in `main`, before any thread starts, to use
/// [`Supervisor::current_exe`](super::Supervisor::current_exe).
pub fn serve_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|argument| argument != SERVE) {
        return;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serve())) {
        report(&Report::Failed(error.to_string()));
    }
    std::process::exit(0)
}

fn report(report: &Report) {
    let mut line = serde_json::to_vec(report).unwrap_or_default();
    line.push(b'\n');
    // omac may be gone. The record then speaks for the command.
    let _ = io::stderr().write_all(&line);
}

/// The ways in which a supervisor is told to end its command.
struct Control {
    socket: BufReader<UnixStream>,
    terminate: Signal,
}

impl Control {
    fn new() -> io::Result<Self> {
        let socket = StdStream::from(io::stderr().as_fd().try_clone_to_owned()?);
        socket.set_nonblocking(true)?;
        let socket = BufReader::new(UnixStream::from_std(socket)?);
        Ok(Self { socket, terminate: signal(SignalKind::terminate())? })
    }

    async fn order(&mut self) -> io::Result<(Order, Option<Vec<u8>>)> {
        let mut line = Vec::new();
        self.socket.read_until(b'\n', &mut line).await?;
        let order: Order = serde_json::from_slice(&line)?;
        let mut input = order.input.map(|length| vec![0; length]);
        if let Some(input) = &mut input {
            self.socket.read_exact(input).await?;
        }
        Ok((order, input))
    }

    fn omac_is_gone(&self) -> bool {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let mut socket = [PollFd::new(self.socket.get_ref(), PollFlags::IN)];
        poll(&mut socket, Some(&Timespec::default())).is_ok()
            && socket[0].revents().contains(PollFlags::HUP)
    }

    /// Waits for a stop, or for `None`: the command is cut off.
    async fn interruption(&mut self) -> Option<Ending> {
        tokio::select! {
            byte = self.socket.read_u8() => byte.ok().map(|_| Ending::Stopped),
            _ = self.terminate.recv() => None,
        }
    }
}

async fn serve() -> io::Result<()> {
    let mut control = Control::new()?;
    let (order, input) = control.order().await?;
    let record = Record::new(&order.record);
    let lock = record.lock()?;
    // The next omac may have found the lock free, and been told that nothing had started.
    if control.omac_is_gone() {
        return Ok(());
    }
    record.reset()?;
    let (answer, live) = supervise(&order, input, &record, &mut control).await?;
    drop(lock);
    report(&answer);
    live.flush().await;
    Ok(())
}

async fn supervise(
    order: &Order,
    input: Option<Vec<u8>>,
    record: &Record,
    control: &mut Control,
) -> io::Result<(Report, Live)> {
    let (mut output, [stdout, stderr]) = Output::new(record, &order.secrets, order.live)?;
    let mut command = program(order)?;
    command.current_dir(&order.cwd).stdin(feed(input)?).stdout(stdout).stderr(stderr);
    // In a group of its own, a script's `kill 0` spares the supervisor.
    command.process_group(0);

    let mark = Mark::new();
    record.write_started(&mark)?;
    let started = Instant::now();
    let mut tree = match Tree::start(command, mark) {
        Ok(tree) => tree,
        Err(error) => {
            record.forget()?;
            let errno = error.raw_os_error().unwrap_or(libc::EINVAL);
            return Ok((Report::NotStarted(errno), output.finish()));
        }
    };
    // Without the first process's id, the mark alone still finds the tree.
    let _ = record.write_started(tree.mark());

    let ending = watch(order, &mut tree, &mut output, control).await;
    let duration = started.elapsed();
    let mut end = std::pin::pin!(tree.end());
    loop {
        tokio::select! {
            biased;
            () = &mut end => break,
            () = output.pump() => {}
        }
    }
    let live = output.finish();
    let exit = ending.map(|ending| Exit { ending, duration });
    record.write_ended(exit)?;
    Ok((exit.map_or_else(|| Report::Failed("it was told to end".into()), Report::Finished), live))
}

/// Carries output until the first process ends or must be ended.
async fn watch(
    order: &Order,
    tree: &mut Tree,
    output: &mut Output<'_>,
    control: &mut Control,
) -> Option<Ending> {
    let mut limit = std::pin::pin!(sleep(order.limit));
    loop {
        let idle_limit = order.idle_limit.filter(|_| !output.held_up());
        tokio::select! {
            biased;
            // A command that talks to omac through its input ends when omac does, unfinished.
            ending = tree.first_ended() => return Some(ending).filter(|_| !control.omac_is_gone()),
            ending = control.interruption() => return ending,
            () = &mut limit => return Some(Ending::TimedOut),
            () = output.pump() => {}
            () = sleep(idle_limit.unwrap_or(Duration::MAX)) => return Some(Ending::Idle),
        }
    }
}

fn program(order: &Order) -> io::Result<std::process::Command> {
    let argv: Vec<OsString> = match &order.program {
        Program::Argv(argv) => argv.clone(),
        Program::Shell(script) => vec![shell(), "-c".into(), script.into()],
    };
    let (program, arguments) = argv.split_first().ok_or(io::Error::other("an empty command"))?;
    let mut command = std::process::Command::new(program);
    command.args(arguments);
    Ok(command)
}

fn shell() -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut shells = folders.chain(["/bin".into()]).map(|folder| folder.join("bash"));
    shells.find(|shell| shell.is_file()).map_or_else(|| "/bin/sh".into(), Into::into)
}

/// The command's standard input: a pipe that `input` is written to, or else our own.
fn feed(input: Option<Vec<u8>>) -> io::Result<Stdio> {
    let Some(input) = input else { return Ok(Stdio::inherit()) };
    let (reader, writer) = io::pipe()?;
    let mut writer = pipe::Sender::from_owned_fd(OwnedFd::from(writer))?;
    tokio::spawn(async move { writer.write_all(&input).await });
    Ok(reader.into())
}
