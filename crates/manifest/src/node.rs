//! A node of a plan and its contract.
//!
//! The serialised form of these types is stored in journals, so it only ever grows.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::HeldOut;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One task of a plan, without any run state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(extend("required" = ["id"])))]
#[serde(default)]
#[non_exhaustive]
pub struct Node {
    /// The unique id, exactly as typed.
    pub id: String,
    /// A one-line name.
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    /// What the worker should know beyond the contract.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// The agent that writes the change. Default: one of `roles.workers`.
    #[serde(skip_serializing_if = "is_default")]
    pub worker: Option<String>,
    /// The agent that reviews the change. Default: one of `roles.reviewers`.
    #[serde(skip_serializing_if = "is_default")]
    pub reviewer: Option<String>,
    /// Ids of the nodes that must be done first.
    #[serde(skip_serializing_if = "is_default")]
    pub blocked_by: Vec<String>,
    /// Stored and shown, never interpreted.
    #[serde(skip_serializing_if = "is_default")]
    pub risk: Option<String>,
    /// Stored and shown, never interpreted.
    #[serde(skip_serializing_if = "is_default")]
    pub gate: Option<Value>,
    /// What the node delivers and how that is verified.
    #[serde(skip_serializing_if = "is_default")]
    pub contract: Contract,
}

/// What a node delivers and how that is verified.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Contract {
    /// What the node delivers.
    #[serde(skip_serializing_if = "is_default")]
    pub objective: String,
    /// Design references.
    #[serde(skip_serializing_if = "is_default")]
    pub source_of_truth: Vec<Value>,
    /// What the node must not do.
    #[serde(skip_serializing_if = "is_default")]
    pub non_goals: Vec<String>,
    /// Paths that must exist when the manifest is checked.
    #[serde(skip_serializing_if = "is_default")]
    pub required_contracts: Vec<String>,
    /// Flows that the node claims in full (the older form of `acceptance_claims`).
    #[serde(skip_serializing_if = "is_default")]
    pub acceptance: Vec<String>,
    /// Flows that the node proves end to end.
    #[serde(skip_serializing_if = "is_default")]
    pub acceptance_claims: Vec<String>,
    /// Business actions that the node implements.
    #[serde(skip_serializing_if = "is_default")]
    pub acceptance_contributions: Vec<Contribution>,
    /// Flows named for tracing only.
    #[serde(skip_serializing_if = "is_default")]
    pub acceptance_refs: Vec<String>,
    /// Shell commands that omac runs on the change.
    #[serde(skip_serializing_if = "is_default")]
    pub verification_commands: Vec<Arc<str>>,
    /// Named groups of further commands.
    #[serde(skip_serializing_if = "is_default")]
    pub integration_gates: Vec<Gate>,
    /// The branch to land on. Default: `meta.pr_base`, else the delivery branch.
    #[serde(skip_serializing_if = "is_default")]
    pub pr_base: Option<String>,
    /// Least coverage, in percent. Applies only when set.
    #[serde(skip_serializing_if = "is_default")]
    pub coverage_gate: Option<f64>,
    /// Paths or globs that the change is expected to stay within.
    #[serde(skip_serializing_if = "is_default")]
    pub scope_paths: Vec<String>,
    /// What kind of evidence the node gives.
    #[serde(skip_serializing_if = "is_default")]
    pub evidence_mode: Option<EvidenceMode>,
    /// Artifacts that the node makes.
    #[serde(skip_serializing_if = "is_default")]
    pub produces: Vec<Produced>,
    /// Artifacts that the node uses. Left out: anything upstream.
    #[serde(skip_serializing_if = "is_default")]
    pub consumes: Option<Vec<Consumed>>,
    /// Registries that the node adds entries to.
    #[serde(skip_serializing_if = "is_default")]
    pub registers: Vec<String>,
    /// Technical requirements that the node owns.
    #[serde(skip_serializing_if = "is_default")]
    pub requirement_refs: Vec<String>,
    /// Defects that the node repairs.
    #[serde(skip_serializing_if = "is_default")]
    pub defect_refs: Vec<String>,
    /// Earlier nodes whose commands may fail once this node has landed.
    #[serde(skip_serializing_if = "is_default")]
    pub supersedes: Vec<String>,
    /// Names of checks that live outside the repository, where no agent can read them.
    #[serde(skip_serializing_if = "is_default")]
    pub held_out: Vec<HeldOut>,
    /// Whether the change must turn a test or a command from red to green.
    #[serde(skip_serializing_if = "is_default")]
    pub require_proof: bool,
}

impl Contract {
    /// Every command of the contract, its gates' and its held-out checks included, in order and with
    /// repeats.
    pub fn commands(&self) -> impl Iterator<Item = &Arc<str>> {
        let of_gates = self.integration_gates.iter().flat_map(|gate| &gate.commands);
        let held_out = self.held_out.iter().map(HeldOut::command);
        self.verification_commands.iter().chain(of_gates).chain(held_out)
    }

    /// The flows that the node proves end to end, in either spelling.
    pub fn claims(&self) -> &[String] {
        if self.acceptance_claims.is_empty() { &self.acceptance } else { &self.acceptance_claims }
    }

    /// Whether any of the four acceptance fields is set.
    pub fn bears_on_acceptance(&self) -> bool {
        !self.acceptance.is_empty() || self.shares_out_acceptance()
    }

    /// Whether the contract uses claims, contributions or references, which replace `acceptance`.
    pub fn shares_out_acceptance(&self) -> bool {
        !(self.acceptance_claims.is_empty()
            && self.acceptance_contributions.is_empty()
            && self.acceptance_refs.is_empty())
    }

    /// The contract as JSON with every field, set or not, for programs that index it blindly. Only
    /// `consumes` may be left out, since that means something.
    pub fn to_full_json(&self) -> Value {
        let mut json = serde_json::json!({
            "objective": "", "source_of_truth": [], "non_goals": [], "required_contracts": [],
            "acceptance": [], "acceptance_claims": [], "acceptance_contributions": [],
            "acceptance_refs": [], "verification_commands": [], "integration_gates": [],
            "pr_base": null, "coverage_gate": null, "scope_paths": [], "evidence_mode": null,
            "produces": [], "registers": [], "requirement_refs": [], "defect_refs": [],
            "supersedes": [], "held_out": [], "require_proof": false,
        });
        if let (Value::Object(all), Ok(Value::Object(set))) =
            (&mut json, serde_json::to_value(self))
        {
            all.extend(set);
        }
        json
    }

    /// Whether nothing is set, as for a node that was written without a contract.
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }
}

/// The business actions of one flow that a node implements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Contribution {
    /// The flow.
    #[serde(skip_serializing_if = "is_default")]
    pub flow_id: String,
    /// Its actions.
    #[serde(skip_serializing_if = "is_default")]
    pub action_ids: Vec<String>,
}

/// A named group of commands with a goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Gate {
    /// The gate's name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Free text, such as `L1`.
    #[serde(skip_serializing_if = "is_default")]
    pub layer: String,
    /// What passing it shows.
    #[serde(skip_serializing_if = "is_default")]
    pub delivery_goal: String,
    /// Design references.
    #[serde(skip_serializing_if = "is_default")]
    pub source_of_truth: Vec<Value>,
    /// What it covers.
    #[serde(skip_serializing_if = "is_default")]
    pub covers: Vec<String>,
    /// Flows that it bears on.
    #[serde(skip_serializing_if = "is_default")]
    pub acceptance_refs: Vec<String>,
    /// Shell commands that omac runs on the change.
    #[serde(skip_serializing_if = "is_default")]
    pub commands: Vec<Arc<str>>,
    /// Least values for numbers, exact values for the rest.
    #[serde(skip_serializing_if = "is_default")]
    pub required_metrics: BTreeMap<String, Value>,
    /// Files that the change must leave.
    #[serde(skip_serializing_if = "is_default")]
    pub artifacts: Vec<String>,
    /// Any other keys, kept as written.
    #[serde(flatten)]
    pub extra: BTreeMap<String, Value>,
}

/// What kind of evidence a node gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Produced {
    /// The artifact.
    #[serde(skip_serializing_if = "is_default")]
    pub artifact_id: String,
    /// The interfaces that it offers.
    #[serde(skip_serializing_if = "is_default")]
    pub provides: Vec<Provided>,
}

/// An interface of an artifact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Provided {
    /// The interface.
    pub id: String,
    /// Where the design describes it.
    #[serde(rename = "ref", skip_serializing_if = "is_default")]
    pub reference: Option<String>,
}

/// An artifact that a node uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Consumed {
    /// The artifact.
    #[serde(skip_serializing_if = "is_default")]
    pub artifact_id: String,
    /// The node that makes it.
    #[serde(skip_serializing_if = "is_default")]
    pub producer: String,
    /// What kind of evidence it is.
    #[serde(skip_serializing_if = "is_default")]
    pub evidence_mode: Option<EvidenceMode>,
    /// The interfaces needed from it.
    #[serde(skip_serializing_if = "is_default")]
    pub requires: Vec<String>,
}
