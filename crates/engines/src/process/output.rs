//! Carries a command's output to its logs and to the live stream.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use super::Record;
use super::log::{Log, ends_line};
use super::mask::Secrets;

const CHUNK: usize = 64 << 10;

/// The most that a pipe can hold, unless an administrator raised the limit.
const PIPE_CAPACITY: usize = 1 << 20;

/// One of the command's two pipes.
struct Source {
    pipe: pipe::Receiver,
    open: bool,
    /// Read and not yet logged. Whole lines are logged, so that the other pipe cannot split one.
    unlogged: Vec<u8>,
}

impl Source {
    fn new() -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        Ok((Self { pipe, open: true, unlogged: Vec::new() }, writer.into()))
    }

    /// Reads some bytes and returns where they start in `unlogged`.
    async fn read(&mut self) -> usize {
        let start = self.unlogged.len();
        self.unlogged.reserve(CHUNK);
        self.open = matches!(self.pipe.read_buf(&mut self.unlogged).await, Ok(1..));
        start
    }

    /// Like `read`, for what is in the pipe now. A process outside the tree may still hold it open.
    fn read_rest(&mut self) -> usize {
        let start = self.unlogged.len();
        self.unlogged.reserve(PIPE_CAPACITY);
        let _ = rustix::io::read(&self.pipe, rustix::buffer::spare_capacity(&mut self.unlogged));
        self.open = false;
        start
    }

    fn log(&mut self, logs: &mut [Log<'_>]) {
        let all = self.unlogged.len();
        let end = if !self.open || all >= CHUNK {
            all
        } else {
            self.unlogged.iter().rposition(|byte| ends_line(*byte)).map_or(0, |at| at + 1)
        };
        logs.iter_mut().for_each(|log| log.write(&self.unlogged[..end]));
        self.unlogged.drain(..end);
    }
}

/// Standard output on its way to omac.
#[derive(Default)]
pub(super) struct Live {
    pipe: Option<pipe::Sender>,
    backlog: Vec<u8>,
}

impl Live {
    fn push(&mut self, bytes: &[u8]) {
        if self.pipe.is_some() {
            self.backlog.extend_from_slice(bytes);
        }
    }

    async fn send_some(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.write(&self.backlog).await {
            Ok(sent) => drop(self.backlog.drain(..sent)),
            Err(_) => *self = Self::default(),
        }
    }

    /// Waits until the reader has taken the rest or has gone.
    pub async fn flush(mut self) {
        while !self.backlog.is_empty() {
            self.send_some().await;
        }
    }
}

pub(super) struct Output<'a> {
    stdout: Source,
    stderr: Source,
    /// The log of both pipes, then that of standard output alone.
    logs: [Log<'a>; 2],
    live: Live,
}

impl<'a> Output<'a> {
    /// Also returns the command's ends of its standard output and error.
    pub fn new(
        record: &Record,
        secrets: &'a Secrets,
        live: bool,
    ) -> io::Result<(Self, [OwnedFd; 2])> {
        let logs = [Log::create(&record.log(), secrets)?, Log::create(&record.stdout(), secrets)?];
        let ((stdout, out), (stderr, err)) = (Source::new()?, Source::new()?);
        let to_omac = || pipe::Sender::from_owned_fd(io::stdout().as_fd().try_clone_to_owned()?);
        let live = Live { pipe: live.then(to_omac).transpose()?, backlog: Vec::new() };
        Ok((Self { stdout, stderr, logs, live }, [out, err]))
    }

    /// Whether the command may be silent only because omac is slow to read.
    pub fn held_up(&self) -> bool {
        self.live.backlog.len() >= CHUNK
    }

    /// Waits for some output and moves it on. Safe to cancel.
    pub async fn pump(&mut self) {
        let read_stdout = self.stdout.open && !self.held_up();
        tokio::select! {
            start = self.stdout.read(), if read_stdout => self.take_stdout(start),
            _ = self.stderr.read(), if self.stderr.open => self.stderr.log(&mut self.logs[..1]),
            () = self.live.send_some(), if !self.live.backlog.is_empty() => {}
            else => std::future::pending().await,
        }
    }

    fn take_stdout(&mut self, start: usize) {
        self.live.push(&self.stdout.unlogged[start..]);
        self.stdout.log(&mut self.logs);
    }

    /// Completes the logs once the tree is gone.
    pub fn finish(mut self) -> Live {
        let start = self.stdout.read_rest();
        self.take_stdout(start);
        self.stderr.read_rest();
        self.stderr.log(&mut self.logs[..1]);
        self.logs.into_iter().for_each(Log::finish);
        self.live
    }
}
