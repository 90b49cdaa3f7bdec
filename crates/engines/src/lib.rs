//! The engines that run agents, run checks and land changes for omac.

mod engine;
pub mod git;
pub mod process;

pub use engine::*;
