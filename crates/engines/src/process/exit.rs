//! How a command ended.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A command whose whole process tree is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exit {
    /// What ended it.
    pub ending: Ending,
    /// How long it ran.
    pub duration: Duration,
}

impl Exit {
    /// Of a command that was stopped before it started.
    pub(crate) const NOT_RUN: Self = Self { ending: Ending::Stopped, duration: Duration::ZERO };

    /// Whether it exited by itself with code 0.
    pub fn success(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// What ended a command. One that traps the signal of a limit or a stop and exits 0 did not exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// It exited by itself with this code.
    Exited(i32),
    /// This signal, which omac did not send, killed it.
    Signalled(i32),
    /// It ran past its total limit.
    TimedOut,
    /// It was silent past its idle limit.
    Idle,
    /// It was asked to stop.
    Stopped,
}

impl Ending {
    pub(super) fn of(status: rustix::process::WaitStatus) -> Option<Self> {
        status.exit_status().map(Self::Exited).or(status.terminating_signal().map(Self::Signalled))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("ran past its time limit"),
            Self::Idle => f.write_str("was silent past its idle limit"),
            Self::Stopped => f.write_str("was stopped"),
        }
    }
}

/// What a record says of its command. In every case none of its processes is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovered {
    /// The command did not start.
    NeverStarted,
    /// It was running when omac or its supervisor died.
    CutOff,
    /// It ended as [`Supervisor::run`](super::Supervisor::run) returned, or would have.
    Finished(Exit),
}
