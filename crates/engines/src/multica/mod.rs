//! The engine whose agents run on [Multica](https://github.com/multica-ai/multica). Checks,
//! inspection and landing stay on this machine.

mod api;
mod client;
mod error;
mod exchange;
mod login;
pub mod mirror;
mod model;
mod repositories;
mod team;

pub use self::client::{Client, Patience};
pub use self::error::{MulticaError, Result};
pub use self::exchange::{Exchange, Offer, RemoteWork, RemoteWorkError};
pub use self::login::{Login, Token};
pub use self::model::*;
pub use self::team::{Roster, Team};
pub use reqwest::Method;
