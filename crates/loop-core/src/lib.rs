//! The pure, deterministic state machine that takes a DAG of tasks to landed, checked changes.
//!
//! A [`Delivery`] takes in events and the time. It gives out [`Record`]s to store, [`Effect`]s to
//! perform and the next deadline. It does no I/O, reads no clock and draws no random number, so
//! the same events always give the same records, and replaying those gives the same [`State`].
//!
//! ```
//! use omac_core::manifest::{Contract, Node, Plan};
//! use omac_core::sim::World;
//! use omac_core::{Delivery, Effect, Event, Policy, Target, build};
//!
//! let node = |id: &str, after: &[&str]| build!(Node {
//!     id: id.into(),
//!     blocked_by: after.iter().map(|id| id.to_string()).collect(),
//!     contract: build!(Contract { verification_commands: vec!["make test".into()] }),
//! });
//! let plan = Plan::new([node("api", &[]), node("client", &["api"])])?;
//! let policy = build!(Policy { workers: vec!["ada".into()] });
//!
//! let mut delivery = Delivery::default();
//! delivery.begin(0, policy);
//! delivery.adopt(0, &plan, &Target::new("main"))?;
//!
//! // A scripted world stands where your agents, checks and git would be.
//! let mut world = World::default();
//! let mut journal = Vec::new();
//! loop {
//!     let output = delivery.poll(0);
//!     journal.extend(output.records); // Store first, then act.
//!     if delivery.is_idle() {
//!         break;
//!     }
//!     for effect in output.effects {
//!         if let Effect::Start(job) = effect {
//!             delivery.handle(0, Event::Finished(job.id(), world.perform(&job)));
//!         }
//!     }
//! }
//! assert!(delivery.state().overview().converged);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod acceptance;
mod amendment;
mod branch;
mod commands;
mod decision;
mod delivery;
pub mod forecast;
mod job;
mod note;
mod outcome;
mod paper;
mod policy;
mod record;
mod report;
mod request;
mod setback;
pub mod sim;
mod state;
mod task;

pub use acceptance::*;
pub use amendment::*;
pub use branch::*;
pub use commands::*;
pub use decision::*;
pub use delivery::*;
pub use job::*;
pub use note::*;
pub use omac_evidence as evidence;
pub use omac_manifest as manifest;
pub use omac_manifest::build;
pub use outcome::*;
pub use paper::*;
pub use policy::*;
pub use record::*;
pub use report::*;
pub use request::*;
pub use setback::*;
pub use state::*;
pub use task::*;
