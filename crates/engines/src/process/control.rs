//! A supervisor's end of its conversation with omac.

use std::io::{self, Write};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Ending;
use super::protocol::{Order, Report};

#[derive(Clone, Copy, PartialEq)]
enum Interruption {
    Stop,
    CutOff,
}

pub(super) struct Control {
    socket: BufReader<UnixStream>,
    terminate: Signal,
    interruption: Option<Interruption>,
}

impl Control {
    pub fn new() -> io::Result<Self> {
        let socket =
            std::os::unix::net::UnixStream::from(io::stderr().as_fd().try_clone_to_owned()?);
        socket.set_nonblocking(true)?;
        let socket = BufReader::new(UnixStream::from_std(socket)?);
        Ok(Self { socket, terminate: signal(SignalKind::terminate())?, interruption: None })
    }

    /// Reads the order, and the bytes for standard input if there are any.
    pub async fn order(&mut self) -> io::Result<(Order, Option<Vec<u8>>)> {
        let mut line = Vec::new();
        self.socket.read_until(b'\n', &mut line).await?;
        let order: Order = serde_json::from_slice(&line)?;
        let mut input = order.input.map(|length| vec![0; length]);
        if let Some(input) = &mut input {
            self.socket.read_exact(input).await?;
        }
        Ok((order, input))
    }

    pub fn omac_is_gone(&self) -> bool {
        let mut socket = [PollFd::new(self.socket.get_ref(), PollFlags::IN)];
        poll(&mut socket, Some(&Timespec::default())).is_ok()
            && socket[0].revents().contains(PollFlags::HUP)
    }

    /// Waits for a stop, omac's death or a SIGTERM. Once one has come it returns at once.
    pub async fn interrupted(&mut self) {
        if self.interruption.is_none() {
            self.interruption = Some(tokio::select! {
                byte = self.socket.read_u8() => byte.map_or(Interruption::CutOff, |_| Interruption::Stop),
                _ = self.terminate.recv() => Interruption::CutOff,
            });
        }
    }

    /// How an interrupted command ends. `None` is cut off.
    pub fn interruption(&self) -> Option<Ending> {
        (self.interruption == Some(Interruption::Stop)).then_some(Ending::Stopped)
    }
}

pub(super) fn report(report: &Report) {
    let mut line = serde_json::to_vec(report).unwrap_or_default();
    line.push(b'\n');
    // omac may be gone. The record then speaks for the command.
    let _ = io::stderr().write_all(&line);
}
