//! A planner's answer.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Schema, Spent};
use crate::report::plain;

/// A planner's answer.
#[derive(Deserialize, JsonSchema)]
struct PlannerAnswer {
    /// How the worker should go about the task.
    #[schemars(pattern(r"\S"))]
    plan: String,
    /// Rules of the project that the worker must follow.
    project_rules: Option<String>,
    #[serde(flatten)]
    _spent: Spent,
}

static PLANNER: LazyLock<Schema<PlannerAnswer>> = LazyLock::new(Schema::new);

/// The JSON Schema of a planner's answer.
pub fn planner_schema() -> &'static Value {
    PLANNER.json()
}

/// Reads a planner's answer as the text that its worker gets.
pub fn plan(answer: &Value) -> Result<String, Vec<String>> {
    let PlannerAnswer { mut plan, project_rules, .. } = PLANNER.read(answer)?;
    let rules = project_rules.filter(|rules| !rules.trim().is_empty());
    plan.extend(rules.map(|rules| format!("\n\nProject rules:\n{rules}")));
    Ok(plain(&plan))
}
