//! The `meta` section of a manifest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// About a plan as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Meta {
    /// A short name.
    pub name: Option<String>,
    /// A one-line name.
    pub title: Option<String>,
    /// The id of the final integration node.
    pub closeout_node: Option<String>,
    /// The branch to land on, for contracts that name none.
    pub pr_base: Option<String>,
    /// The prefix of the nodes' keys on Multica.
    pub dag_key: Option<String>,
    /// The planning run that wrote the manifest.
    pub plan_id: Option<String>,
    /// Whether a missing acceptance document is an error.
    pub acceptance_required: Option<bool>,
    /// The acceptance document, relative to the manifest. Default: `<name>.acceptance.yaml`.
    pub acceptance_file: Option<String>,
    /// The design, relative to the repository.
    pub design_file: Option<String>,
    /// The version of the format, at most 3.
    pub omac_schema: Option<u32>,
    /// Which rules the plan was written to meet.
    pub plan_scale: Option<PlanScale>,
    /// Shared tables that several nodes add entries to.
    pub registries: Vec<Registry>,
    /// Any other keys, kept as written.
    #[serde(flatten)]
    pub extra: BTreeMap<String, Value>,
}

/// Which rules a plan was written to meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PlanScale {
    /// Those for a small plan.
    Light,
    /// Also those on interfaces and on the closeout node.
    Standard,
}

/// A shared table that several nodes add entries to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Registry {
    /// Unique in the manifest.
    pub id: String,
    /// Where the design describes it.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// The node that tests the whole table.
    pub guard: String,
}
