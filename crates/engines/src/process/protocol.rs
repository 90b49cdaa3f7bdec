//! What omac and a supervisor say to each other.
//!
//! The supervisor's standard input and output are the command's open input and its live stream.
//! Its standard error is a socket. omac writes one [`Order`] as a line of JSON, then the bytes for
//! standard input, and later any one byte to ask for a stop. The end of the socket means that omac
//! is gone. The supervisor answers with one [`Report`].

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Exit;
use super::command::Program;
use super::mask::Secrets;
use crate::sandbox::Confinement;

/// The argument that makes a program a supervisor.
pub(super) const SERVE: &str = "--omac-supervise";

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub program: Program,
    pub cwd: OsString,
    pub record: OsString,
    /// How many bytes follow for standard input. With `None` the supervisor's own is passed on.
    pub input: Option<usize>,
    pub live: bool,
    pub limit: Duration,
    pub idle_limit: Option<Duration>,
    pub secrets: Secrets,
    pub confinement: Confinement,
}

impl Order {
    pub fn cwd_path(&self) -> &Path {
        self.cwd.as_ref()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// `contested` are the ports that it had to wait for.
    Finished {
        exit: Exit,
        contested: BTreeSet<u16>,
    },
    /// The program did not start, with this error number.
    NotStarted(i32),
    /// The log says why.
    NoSandbox,
    Failed(String),
}
