//! A fault in a node that is already done.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{Blocker, CheckResult};

/// The most defects in one report.
pub const MAX_DEFECTS: usize = 6;

/// A fault in a node that is already done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Defect {
    /// What kind of fault it is.
    #[serde(default)]
    pub class: DefectClass,
    /// The id of the node whose work is at fault.
    pub suspected_node: String,
    /// What it affects: ids of flows, actions, requirements or interfaces.
    #[serde(default)]
    pub anchors: Vec<String>,
    /// Where the design says how it should be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub design_ref: Option<String>,
    /// What should happen.
    #[serde(default)]
    pub expected: String,
    /// What happens.
    #[serde(default)]
    pub observed: String,
    /// Where in the code.
    #[serde(default)]
    pub locations: Vec<String>,
    /// How to see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repro: Option<Reproduction>,
}

/// What kind of fault a [`Defect`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DefectClass {
    /// The node does not do what the design says.
    #[default]
    DesignGap,
    /// No contract asks for what is needed.
    ContractGap,
    /// It is a choice that a person should make.
    Tradeoff,
}

/// A command that shows a [`Defect`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reproduction {
    /// A shell command that fails on the target as it is, and will pass once the fault is fixed. It
    /// cannot use files that have not landed.
    pub command: Arc<str>,
    /// The code that it exits with now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
}

impl Reproduction {
    /// Whether `result` shows the fault. A command that the shell cannot start shows nothing,
    /// unless that is what was reported.
    pub fn is_shown_by(&self, result: &CheckResult) -> bool {
        let unstarted = matches!(result.exit_code, Some(126 | 127));
        !result.passed() && (!unstarted || result.exit_code == self.exit_code)
    }
}

impl Defect {
    /// The defects that a worker's blocker report lists.
    pub fn in_report(report: &Value) -> Vec<Self> {
        Vec::deserialize(&report["defects"]).unwrap_or_default()
    }

    /// A reviewer's blocker as a defect of its `owner`.
    pub fn of_blocker(blocker: &Blocker) -> Option<Self> {
        Some(Self {
            suspected_node: blocker.owner.clone()?,
            anchors: vec![blocker.root_cause_key.clone()],
            expected: blocker.required_fix.clone(),
            observed: blocker.summary.clone(),
            repro: blocker.repro.clone(),
            ..Self::default()
        })
    }

    /// Its identity, which follows from the node and the anchors or, with none, the reproduction.
    pub fn fingerprint(&self) -> String {
        let mut anchors: BTreeSet<_> = self.anchors.iter().map(String::as_str).collect();
        if anchors.is_empty() {
            anchors.insert(self.repro.as_ref().map_or(&self.observed, |it| &it.command));
        }
        let digest = Sha256::digest(serde_json::json!([self.suspected_node, anchors]).to_string());
        format!("dfx-{}", crate::receipt::hex(&digest[..6]))
    }
}
