//! Confines what agents, setup and checks can write, read and reach.
//!
//! A [`Sandbox`] is given to a [`Supervisor`](crate::process::Supervisor). For each command it
//! works out a policy of paths, which the command's supervisor enforces with one [`Backend`].

mod backend;
mod bubblewrap;
mod confinement;
mod error;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod kernel;
mod places;
mod policy;
mod ports;
mod seatbelt;
mod setup;

pub use backend::{Backend, Enforced, Gap};
pub(crate) use confinement::Confinement;
pub use error::SandboxError;
pub(crate) use ports::Ports;
pub use setup::{Guarded, Sandbox};
