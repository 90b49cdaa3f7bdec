//! Planning: from a goal to a design, an acceptance document and a manifest.
//!
//! A plan has the journal of the manifest that it produces, so one budget covers both.

mod aim;
pub(crate) mod design;
mod files;
mod find;
mod run;
mod view;

use std::path::PathBuf;

pub use crate::progress::document;
pub(crate) use files::{Files, Notes};
pub use find::Selector;
pub(crate) use view::command_for;
pub use view::{PlanView, Planned};

/// What a person asks for. What is left out stays as the plan's earlier runs had it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PlanRequest {
    /// The requirement. If it differs from the one before, planning starts again.
    pub goal: Option<String>,
    /// A design that exists already, as a file or a folder. It takes the goal's place.
    pub doc: Option<PathBuf>,
    /// No agent reviews the documents.
    pub no_review: bool,
    /// No acceptance document is written.
    pub no_acceptance: bool,
    /// No person is asked: the planner's defaults stand, and documents need no approval.
    pub no_confirm: bool,
    /// The files that are in the way now may be replaced.
    pub overwrite: bool,
}
