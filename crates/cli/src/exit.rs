//! Exit codes, and the one place where errors become them.

use std::fmt::Display;
use std::io;

use omac_runtime::text::inert;

use crate::log::Log;
use crate::output::note;

/// The exit codes. Scripts rely on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Any other error, a usage error, or Ctrl-C.
    Error = 1,
    /// A server could not be reached, or failed.
    Platform = 2,
    /// A login was refused.
    Auth = 3,
    /// A file or a request is not valid.
    Invalid = 5,
    /// There is work left.
    Running = 10,
    /// A person must decide something.
    Decide = 20,
}

/// How a command ends.
pub type Outcome<T = Exit> = Result<T, Failure>;

/// A command could not do its job.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    /// What to say, unless it has been said.
    pub message: Option<String>,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: Some(message.to_string()) }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Exit::Invalid, message)
    }

    pub fn silent(exit: Exit) -> Self {
        Self { exit, message: None }
    }

    /// Where stderr is lines of JSON, says the message as one of them.
    pub fn logged(mut self, log: Log) -> Self {
        if let Some(message) = self.message.take_if(|_| !log.is_text()) {
            log.say("error", "error", &message);
        }
        self
    }

    pub fn report(self) -> Exit {
        if let Some(message) = self.message {
            let lead = if self.exit == Exit::Decide { "Caller decision required" } else { "Error" };
            let message = inert(&message);
            note(format_args!("{lead}: {}", message.trim_start_matches("error: ").trim_end()));
        }
        self.exit
    }
}

impl From<omac_runtime::Error> for Failure {
    fn from(error: omac_runtime::Error) -> Self {
        let exit = match &error {
            error if error.is_login() => Exit::Auth,
            error if error.is_platform() => Exit::Platform,
            error if error.is_validation() => Exit::Invalid,
            _ => Exit::Error,
        };
        Self::new(exit, error)
    }
}

impl From<omac_manifest::Diagnostics> for Failure {
    fn from(found: omac_manifest::Diagnostics) -> Self {
        Self::invalid(found)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(Exit::Error, error)
    }
}
