//! The files that people and planners write for omac: config, manifest and acceptance document.

mod node;
mod plan;

pub use node::*;
pub use plan::*;
