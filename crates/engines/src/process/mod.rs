//! The one module that starts processes.
//!
//! Agents, setup and checks are [`Command`]s. Each runs under a small supervisor process in a
//! session of its own, which writes the command's [`Record`] and ends its whole process tree, also
//! when omac is killed. Short trusted children such as git use [`Plain`].

mod attempt;
mod command;
mod control;
mod environment;
mod error;
mod exit;
mod init;
mod lines;
mod log;
mod mask;
mod output;
mod plain;
mod protocol;
mod record;
mod relay;
mod serve;
mod spawn;
mod supervisor;
mod tree;

pub use command::{Command, Kind};
pub use environment::Environment;
pub use error::ProcessError;
pub use exit::{Ending, Exit, Recovered};
pub use lines::{Line, Lines};
pub use plain::Plain;
pub use record::Record;
pub use serve::serve_if_asked;
pub use supervisor::Supervisor;
pub(crate) use tree::descends_from;
