//! The engines that run agents, run checks and land changes for omac.
//!
//! An [`Engine`] performs the core's jobs: [`local`] on this machine, [`multica`] on many, and
//! [`mock`] in memory. Each passes the suite in [`conformance`], as one of your own should.
//!
//! ```
//! use std::sync::Arc;
//!
//! use omac_core::{JobId, Target};
//! use omac_engines::mock::MockEngine;
//! use omac_engines::{Agents, Stop, conformance};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), omac_engines::EngineError> {
//! let job = conformance::worker_job(JobId(1), "alice", "api", &Arc::new(Target::new("main")));
//! let engine = MockEngine::default();
//! let run = engine.run_agent(&job, &Stop::new()).await?;
//! assert!(run.edited);
//!
//! // After a crash a job is issued again, and the engine hands over the same run.
//! assert_eq!(engine.run_agent(&job, &Stop::new()).await?, run);
//! # Ok(())
//! # }
//! ```

#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

pub mod agent;
pub mod conformance;
mod engine;
pub mod forge;
pub mod git;
pub mod http;
pub mod local;
pub mod mock;
pub mod multica;
pub mod process;
pub mod sandbox;

pub use engine::*;

/// For state that is never left half changed, so that a panic elsewhere does not matter.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
