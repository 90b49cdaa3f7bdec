//! The pure, deterministic state machine that takes a DAG of tasks to landed, checked changes.

mod job;
mod outcome;
mod setback;

pub use job::*;
pub use omac_evidence as evidence;
pub use omac_manifest as manifest;
pub use outcome::*;
pub use setback::*;
