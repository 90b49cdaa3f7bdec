//! A node of a plan and its contract.
//!
//! The serialised form of these types is stored in journals, so it only ever grows.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One task of a plan, without any run state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    /// The unique id, exactly as typed.
    pub id: String,
    /// A one-line name.
    pub title: Option<String>,
    /// What the worker should know beyond the contract.
    pub description: Option<String>,
    /// The agent that writes the change. Default: one of `roles.workers`.
    pub worker: Option<String>,
    /// The agent that reviews the change. Default: one of `roles.reviewers`.
    pub reviewer: Option<String>,
    /// Ids of the nodes that must be done first.
    pub blocked_by: Vec<String>,
    /// Stored and shown, never interpreted.
    pub risk: Option<String>,
    /// Stored and shown, never interpreted.
    pub gate: Option<Value>,
    /// What the node delivers and how that is verified.
    pub contract: Contract,
}

/// What a node delivers and how that is verified.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contract {
    /// What the node delivers.
    pub objective: String,
    /// Design references.
    pub source_of_truth: Vec<Value>,
    /// What the node must not do.
    pub non_goals: Vec<String>,
    /// Paths that must exist when the manifest is checked.
    pub required_contracts: Vec<String>,
    /// Flows that the node claims in full (the older form of `acceptance_claims`).
    pub acceptance: Vec<String>,
    /// Flows that the node proves end to end.
    pub acceptance_claims: Vec<String>,
    /// Business actions that the node implements.
    pub acceptance_contributions: Vec<Contribution>,
    /// Flows named for tracing only.
    pub acceptance_refs: Vec<String>,
    /// Shell commands that omac runs on the change.
    pub verification_commands: Vec<Arc<str>>,
    /// Named groups of further commands.
    pub integration_gates: Vec<Gate>,
    /// The branch to land on. Default: `meta.pr_base`, else the delivery branch.
    pub pr_base: Option<String>,
    /// Least coverage, in percent. Applies only when set.
    pub coverage_gate: Option<f64>,
    /// Paths or globs that the change is expected to stay within.
    pub scope_paths: Vec<String>,
    /// What kind of evidence the node gives.
    pub evidence_mode: Option<EvidenceMode>,
    /// Artifacts that the node makes.
    pub produces: Vec<Produced>,
    /// Artifacts that the node uses. Left out: anything upstream.
    pub consumes: Option<Vec<Consumed>>,
    /// Registries that the node adds entries to.
    pub registers: Vec<String>,
    /// Technical requirements that the node owns.
    pub requirement_refs: Vec<String>,
    /// Defects that the node repairs.
    pub defect_refs: Vec<String>,
    /// Earlier nodes whose commands may fail once this node has landed.
    pub supersedes: Vec<String>,
}

impl Contract {
    /// Every command of the contract, its gates' included, in order and with repeats.
    pub fn commands(&self) -> impl Iterator<Item = &Arc<str>> {
        let of_gates = self.integration_gates.iter().flat_map(|gate| &gate.commands);
        self.verification_commands.iter().chain(of_gates)
    }
}

/// The business actions of one flow that a node implements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contribution {
    /// The flow.
    pub flow_id: String,
    /// Its actions.
    pub action_ids: Vec<String>,
}

/// A named group of commands with a goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// The gate's name.
    pub name: String,
    /// Free text, such as `L1`.
    pub layer: String,
    /// What passing it shows.
    pub delivery_goal: String,
    /// Design references.
    pub source_of_truth: Vec<Value>,
    /// What it covers.
    pub covers: Vec<String>,
    /// Flows that it bears on.
    pub acceptance_refs: Vec<String>,
    /// Shell commands that omac runs on the change.
    pub commands: Vec<Arc<str>>,
    /// Least values for numbers, exact values for the rest.
    pub required_metrics: BTreeMap<String, Value>,
    /// Files that the change must leave.
    pub artifacts: Vec<String>,
    /// Any other keys, kept as written.
    #[serde(flatten)]
    pub extra: BTreeMap<String, Value>,
}

/// What kind of evidence a node gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceMode {
    /// Made-up inputs.
    Fixture,
    /// Artifacts of other nodes.
    Artifact,
    /// Live systems.
    Live,
}

/// An artifact that a node makes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Produced {
    /// The artifact.
    pub artifact_id: String,
    /// The interfaces that it offers.
    pub provides: Vec<Provided>,
}

/// An interface of an artifact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provided {
    /// The interface.
    pub id: String,
    /// Where the design describes it.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
}

/// An artifact that a node uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consumed {
    /// The artifact.
    pub artifact_id: String,
    /// The node that makes it.
    pub producer: String,
    /// What kind of evidence it is.
    pub evidence_mode: Option<EvidenceMode>,
    /// The interfaces needed from it.
    pub requires: Vec<String>,
}
