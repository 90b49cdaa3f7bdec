//! The engine whose agents run on [Multica](https://github.com/multica-ai/multica). Checks,
//! inspection and landing stay on this machine.

mod api;
mod attempt;
mod chain;
mod client;
mod dispatch;
mod engine;
mod error;
mod exchange;
mod follow;
mod issues;
mod login;
pub mod mirror;
mod model;
mod setup;
mod socket;
mod team;
mod transcript;
mod watch;

pub use self::client::{Client, Patience};
pub use self::engine::{Host, MulticaEngine, MulticaOptions};
pub use self::error::{MulticaError, Result};
pub use self::exchange::{Exchange, Offer, RemoteWork, RemoteWorkError};
pub use self::follow::longest_job;
pub use self::issues::Naming;
pub use self::login::{Login, Token};
pub use self::model::*;
pub use self::team::{Roster, Team};
pub use reqwest::Method;
