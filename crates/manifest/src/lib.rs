//! The files that people and planners write for omac: config, manifest, acceptance document
//! and amendment.
//!
//! Without features this crate is the plan's types: [`Node`] and [`Plan`]. The feature `read` adds
//! `Config`, `Manifest` and `Acceptance`, which turn text into a validated value or into every
//! diagnostic at once, the gates of planning (`gate_manifest` and its like) and `Amendment`.
//! The feature `schema` adds their JSON Schemas.
//!
//! ```
//! use omac_manifest::{Node, Plan, build};
//!
//! let node = |id: &str, on: &str| build!(Node { id: id.into(), blocked_by: vec![on.into()] });
//! let plan = Plan::new([build!(Node { id: "api".into() }), node("client", "api")])?;
//! assert_eq!(plan.nodes().len(), 2);
//!
//! // A plan has no cycle, and no prerequisite that it lacks.
//! assert!(Plan::new([node("hen", "egg"), node("egg", "hen")]).is_err());
//! assert!(Plan::new([node("client", "api")]).is_err());
//! # Ok::<(), omac_manifest::PlanError>(())
//! ```

#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod build;
mod graph;
mod held_out;
mod node;
mod plan;

pub use held_out::HeldOut;
pub use node::*;
pub use plan::*;

#[cfg(feature = "read")]
mod acceptance;
#[cfg(feature = "read")]
mod amendment;
#[cfg(feature = "read")]
mod config;
#[cfg(feature = "read")]
mod context;
#[cfg(feature = "read")]
mod diagnostic;
#[cfg(feature = "read")]
mod digest;
#[cfg(feature = "read")]
mod file;
#[cfg(feature = "read")]
mod import;
#[cfg(feature = "read")]
mod lint;
#[cfg(feature = "read")]
mod list;
#[cfg(feature = "read")]
mod manifest;
#[cfg(feature = "read")]
mod meta;
#[cfg(feature = "read")]
mod planning;
#[cfg(feature = "schema")]
pub mod schema;
#[cfg(feature = "read")]
mod yaml;

#[cfg(feature = "read")]
pub use {
    acceptance::*,
    amendment::*,
    config::*,
    context::{Context, Level},
    diagnostic::{Diagnostic, Diagnostics, Severity},
    digest::sha256,
    file::{read as read_text, save_atomically},
    import::{Imported, ImportedStatus},
    list::load_list,
    manifest::{Manifest, is_manifest},
    meta::*,
    planning::*,
};
