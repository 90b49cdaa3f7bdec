//! omac's journal, the driver that joins the core to an engine, and the [`Project`] API that every
//! front end calls.
//!
//! ```
//! use omac_manifest::EngineKind;
//! use omac_runtime::{Conclusion, Progress, Project, RunOptions, Stop};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let manifest = folder.path().join("feature.yaml");
//! std::fs::write(&manifest, "nodes: [{id: api}, {id: client, blocked_by: [api]}]")?;
//!
//! let mut project = Project::open(folder.path())?;
//! project.config.engine = EngineKind::Mock; // A rehearsal, with no agent and no repository.
//! let mut show = |events: &[Progress]| events.iter().for_each(|it| println!("{it}"));
//! let run = project.run(&manifest, &RunOptions::default(), &Stop::new(), &mut show).await?;
//! assert_eq!(run.conclusion, Conclusion::Converged);
//! # Ok(())
//! # }
//! ```
//!
//! A program that uses the local engine calls [`omac_engines::process::serve_if_asked`] first in
//! its `main`, or gives the project a [`supervisor`](Project::supervisor) program.

#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod acceptance;
mod agents;
pub mod amend;
pub mod audit;
mod baseline;
mod clean;
mod command;
mod defects;
mod desk;
pub mod detect;
pub mod doctor;
mod driver;
mod engine;
mod error;
mod folder;
pub mod forecast;
pub mod goal;
mod halt;
pub mod hook;
pub mod init;
mod journal;
mod landing;
pub mod memory;
mod mirror;
mod multica;
mod notify;
mod orders;
mod outset;
mod plan_review;
pub mod planning;
pub mod plug;
mod policy;
mod progress;
mod project;
pub mod receipt;
mod run;
mod session;
mod settings;
mod steering;
pub mod text;
pub mod trace;
mod travel;
pub mod verify;
pub mod view;
mod waiting;

pub use clean::{CleanOptions, Cleaned, Tidied};
pub use defects::Reported;
pub use error::{Error, Result};
pub use journal::{Head, Journal, JournalError};
pub use omac_engines::Stop;
pub use plan_review::PlanReview;
pub use progress::{Progress, Watcher};
pub use project::Project;
pub use run::{Conclusion, Run, RunOptions};
pub use travel::TravelError;
