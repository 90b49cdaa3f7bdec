//! The engines that run agents, run checks and land changes for omac.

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
