//! The engines that run agents, run checks and land changes for omac.

pub mod agent;
mod engine;
pub mod git;
pub mod mock;
pub mod process;
pub mod sandbox;

pub use engine::*;
