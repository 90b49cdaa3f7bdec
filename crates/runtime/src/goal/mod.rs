//! `omac run`: a goal in words, as a delivery of one node.
//!
//! [`Project::plan_goal`](crate::Project::plan_goal) settles what would be done and writes
//! nothing. [`GoalPlan::run`] does it.

mod advice;
mod cast;
mod earlier;
mod name;
mod plan;
mod report;
mod run;
mod saved;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use advice::name_the_flag;
pub(crate) use cast::Cast;
pub(crate) use name::clean;
pub use plan::{GoalPlan, PlanView, Standing};
pub use report::{GoalRun, GoalView};
pub(crate) use saved::{RUNS, Saved};
use serde::{Deserialize, Serialize};

/// The size of the longest goal.
pub const MOST_GOAL_BYTES: usize = 4 << 20;

/// The id of the one node.
const NODE: &str = "task";

/// What a person asks for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GoalRequest {
    /// What to do. It may be left out to continue the delivery that `name` names.
    pub goal: Option<String>,
    /// The delivery's name. Default: one made from the goal.
    pub name: Option<String>,
    /// What to do about uncommitted edits. A delivery that has begun keeps its start without it.
    pub edits: Option<Edits>,
    /// How long this run may take.
    pub max_time: Option<Duration>,
    /// How to go about it.
    pub choices: Choices,
}

/// What to do about the user's uncommitted edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edits {
    /// Start from a commit of the working tree.
    Include,
    /// Start from the last commit.
    Leave,
}

/// How to go about a goal. What is left out stays as the delivery's earlier runs had it, or else
/// comes from the config and the project.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Choices {
    /// The commands that must pass.
    pub verify: Vec<Arc<str>>,
    /// Who does the work: a configured name, a runtime, or `runtime:model`.
    pub agent: Option<String>,
    /// Who reviews it, named in the same way, or `none`.
    pub review_with: Option<String>,
    /// Who plans it first, named in the same way, or `none`.
    pub plan_with: Option<String>,
    /// How many attempts the worker has in all.
    pub max_iterations: Option<u32>,
    /// The most that the delivery may cost. `Some(None)` goes back to the config's cap.
    pub max_cost_usd: Option<Option<f64>>,
}

impl Choices {
    fn or(self, earlier: Self) -> Self {
        Self {
            verify: if self.verify.is_empty() { earlier.verify } else { self.verify },
            agent: self.agent.or(earlier.agent),
            review_with: self.review_with.or(earlier.review_with),
            plan_with: self.plan_with.or(earlier.plan_with),
            max_iterations: self.max_iterations.or(earlier.max_iterations),
            max_cost_usd: self.max_cost_usd.or(earlier.max_cost_usd),
        }
    }
}
