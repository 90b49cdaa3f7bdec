//! An amendment: changes to the manifest and the acceptance document of a delivery under way.

mod apply;
mod edit;
mod rules;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::apply::{Amended, Documents, NodeChange};
use crate::yaml::{Report, Tree, Yaml, rewrite};
use crate::{Contract, Contribution, Diagnostics, Flow, Node, Requirement, digest};

/// Changes to the manifest and the acceptance document of a delivery under way.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(extend("required" = ["schema", "reason", "operations"])))]
#[serde(default)]
pub struct Amendment {
    /// The version of the format.
    pub schema: Option<AmendmentVersion>,
    /// Why the plan must change.
    pub reason: String,
    /// The changes: at most one for each node, and one for the acceptance document.
    pub operations: Vec<Operation>,
    /// The proposal's id. omac writes it.
    pub amendment_id: Option<String>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    file: PathBuf,
}

/// The version of an amendment's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum AmendmentVersion {
    /// The first.
    #[serde(rename = "omac.dag-amendment/v1")]
    V1,
}

/// What an operation does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OperationKind {
    /// Adds the node `value`.
    #[default]
    Add,
    /// Removes a node that has not started.
    Remove,
    /// Starts a node again at `stage`.
    Resume,
    /// Changes the keys in `set`.
    Update,
    /// Changes which flows and actions a node answers for.
    UpdateResponsibility,
    /// Changes the acceptance document.
    UpdateAcceptance,
}

/// Where a node starts again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum ResumeStage {
    /// With its worker.
    Authoring,
    /// With its checks and its reviewer.
    Review,
    /// With landing.
    Merging,
}

/// One change. Each `op` takes only its own keys.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(extend("required" = ["op"])))]
#[serde(default)]
#[non_exhaustive]
pub struct Operation {
    /// What it does.
    pub op: OperationKind,
    /// The id of the node to change.
    pub node: String,
    /// Why.
    pub reason: String,
    /// For `add`: the new node.
    pub value: Node,
    /// For `resume`: where the node starts again.
    pub stage: Option<ResumeStage>,
    /// For `update`: the keys to replace. Null removes one.
    pub set: NodeKeys,
    /// For `update`: consent to give started work another worker or scope.
    pub migration: Option<Migration>,
    /// For `update`: the new contract drops `evidence_mode`, `produces` and `consumes` on purpose.
    pub clear_contract_boundary: bool,
    /// For `update-responsibility`: the flows that the node proves.
    pub acceptance_claims: Vec<String>,
    /// For `update-responsibility`: the business actions that it implements.
    pub acceptance_contributions: Vec<Contribution>,
    /// For `update-responsibility`: the flows that it names for tracing.
    pub acceptance_refs: Vec<String>,
    /// For `update-responsibility`: must be true if the contract has `acceptance`, which goes.
    pub clear_legacy_acceptance: bool,
    /// For `update-responsibility`: new `acceptance_refs` for gates.
    pub integration_gate_responsibility_patches: Vec<GatePatch>,
    /// For `update-responsibility`: where the node starts again. Default: `review`.
    pub resume_stage: Option<ResumeStage>,
    /// For `update-responsibility`: the node is done, and only the manifest changes.
    pub historical_contract_correction: bool,
    /// For `update-acceptance`: the whole new document, as a map or as text.
    pub document: Value,
    /// For `update-acceptance`: flows that replace those with their ids, or are added.
    pub flows: Vec<Flow>,
    /// For `update-acceptance`: the ids of flows to remove.
    pub remove_flows: Vec<String>,
    /// For `update-acceptance`: requirements that replace those with their ids, or are added.
    pub requirements: Vec<Requirement>,
}

/// The keys of a node that `update` may replace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct NodeKeys {
    /// The agent that writes the change.
    pub worker: Option<String>,
    /// The agent that reviews it.
    pub reviewer: Option<String>,
    /// The nodes that must be done first.
    pub blocked_by: Option<Vec<String>>,
    /// A one-line name.
    pub title: Option<String>,
    /// What the worker should know beyond the contract.
    pub description: Option<String>,
    /// Stored and shown.
    pub risk: Option<String>,
    /// Stored and shown.
    pub gate: Option<Value>,
    /// The whole new contract.
    pub contract: Option<Contract>,
}

/// Consent to give started work another worker or scope.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Migration {
    /// Must be true.
    pub ownership_transfer: bool,
    /// Why.
    pub reason: String,
}

/// New `acceptance_refs` for one gate.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct GatePatch {
    /// The gate.
    pub name: String,
    /// The flows that it bears on.
    pub acceptance_refs: Vec<String>,
}

impl Amendment {
    /// Reads an amendment, with the rules that need no manifest. `file` names it in diagnostics.
    pub fn parse(text: &str, file: &Path) -> Result<Self, Diagnostics> {
        let tree = Tree::parse(text, file)?;
        let mut report = Report::new(&tree, file);
        let amendment: Self = report.read(&[], None);
        rules::alone(&amendment, &mut report);
        report.finish().into_notices()?;
        Ok(Self { text: text.to_owned(), file: file.to_owned(), ..amendment })
    }

    /// The SHA-256, in hex, of the reason and the operations. Comments and layout do not count,
    /// and neither does what [`Amendment::annotated`] adds.
    pub fn digest(&self) -> String {
        let tree = Tree::parse(&self.text, &self.file).ok();
        let root = tree.map(|tree| Yaml::of(&tree, tree.root)).unwrap_or_default();
        digest::digest(&(&self.reason, root.get("operations").map(Yaml::exact)))
    }

    /// The amendment's text with these top-level keys set: `amendment_id`, `base`, `review`,
    /// `analysis`, `human_confirmation`, `human_reason` or `apply_result`.
    pub fn annotated(&self, keys: &Map<String, Value>) -> Result<String, Diagnostics> {
        rewrite(&self.text, &self.file, |root| {
            keys.iter().for_each(|(key, value)| root.set(key, value.into()));
        })
    }
}

impl Operation {
    /// The id of the node that it is about, if any.
    pub fn target(&self) -> Option<&str> {
        match self.op {
            OperationKind::Add => Some(&self.value.id),
            OperationKind::UpdateAcceptance => None,
            _ => Some(&self.node),
        }
    }
}
