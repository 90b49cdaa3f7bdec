//! The settings of planning, final acceptance and repairs.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The language of the project's documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Language {
    /// English.
    #[default]
    En,
    /// Chinese.
    Cn,
}

/// The steps of planning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Workflow {
    /// Whether a person confirms each document.
    pub human_in_loop: bool,
    /// Whether an agent reviews each document.
    pub review: bool,
    /// Whether an acceptance document is written.
    pub acceptance_doc: bool,
    /// Whether planning needs a goal or a document to start from.
    pub goal_required: bool,
}

impl Default for Workflow {
    fn default() -> Self {
        Self { human_in_loop: true, review: true, acceptance_doc: true, goal_required: false }
    }
}

/// The size of plans.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct PlanConfig {
    /// Which rules a new plan must meet.
    pub profile: Profile,
    /// The most nodes of a plan that `auto` takes as light.
    pub light_max_nodes: u32,
    /// The most business actions of a plan that `auto` takes as light.
    pub light_max_business_actions: u32,
}

impl Default for PlanConfig {
    fn default() -> Self {
        Self { profile: Profile::Auto, light_max_nodes: 12, light_max_business_actions: 20 }
    }
}

/// Which rules a new plan must meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Profile {
    /// Decided by its size.
    #[default]
    Auto,
    /// Those for a small plan.
    Light,
    /// All of them.
    Standard,
}

/// Final acceptance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct AcceptanceConfig {
    /// The most rounds of acceptance and repair.
    pub max_rounds: u32,
}

impl Default for AcceptanceConfig {
    fn default() -> Self {
        Self { max_rounds: 3 }
    }
}

/// Repairs of defects in nodes that have landed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Defects {
    /// Which defects are repaired without asking.
    pub auto_fix: AutoFix,
    /// The most automatic repairs for one reporting node.
    pub per_reporter: u32,
    /// The most repairs of one suspected node.
    pub per_suspected: u32,
    /// The most automatic repairs in a delivery: a whole number, or `auto`.
    pub max_auto_fixes: Value,
}

impl Default for Defects {
    fn default() -> Self {
        Self {
            auto_fix: AutoFix::DesignGap,
            per_reporter: 2,
            per_suspected: 2,
            max_auto_fixes: "auto".into(),
        }
    }
}

/// Which defects are repaired without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AutoFix {
    /// Those that a gap in the design caused.
    #[default]
    DesignGap,
    /// None.
    // A YAML 1.1 tool that reads `off` saves it as `false`.
    #[serde(alias = "false")]
    Off,
}
