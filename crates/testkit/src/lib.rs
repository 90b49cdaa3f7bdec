//! Runs real coding-agent programs in tests, against a scripted model and with no way out.
//!
//! A test starts with [`isolate`], which runs it again in a network namespace that has only
//! loopback. There it starts a [`ModelServer`] and makes a [`Home`] that points the programs at it.
//! Like any test code, these panic when something is wrong.

mod dialect;
pub mod github;
mod home;
mod isolation;
pub mod multica;
mod server;

pub use home::{API_KEY, Cli, Home};
pub use isolation::{Isolated, isolate};
pub use server::{ModelServer, Reply};
