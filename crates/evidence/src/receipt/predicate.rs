//! What a receipt says. Kinds are words and not enums, so that a reader can take in a later
//! version's. No command's output is included: a receipt is made to be passed on.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Acceptance, Amendment, Defect, Document};
use crate::{CheckResult, Oid, Review, Usage};

/// One delivery, as its journal has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Receipt {
    /// The version of omac that wrote it.
    pub omac: String,
    /// The delivery's name.
    pub name: String,
    /// What it set out to do.
    pub goal: String,
    /// Whether it had converged.
    pub complete: bool,
    /// If not, why.
    pub unfinished: Vec<String>,
    /// Whether it was a mock delivery.
    pub simulated: bool,
    /// The plan that was delivered.
    pub plan: PlanDigest,
    /// The journal that all this was read from.
    pub journal: JournalHead,
    /// What all of its agents cost.
    pub usage: Usage,
    /// The branches that something landed on.
    pub branches: Vec<Branch>,
    /// The plan's nodes, and then those that left it after work had begun.
    pub nodes: Vec<Node>,
    /// The tasks of planning, final acceptance and amending.
    pub documents: Vec<Document>,
    /// Final acceptance, if the delivery has one.
    pub acceptance: Option<Acceptance>,
    /// The defects that were reported, oldest first.
    pub defects: Vec<Defect>,
    /// The amendments that were applied, oldest first.
    pub amendments: Vec<Amendment>,
    /// Each sandbox that a run had, in full.
    pub sandboxes: Vec<Value>,
    /// The commands that make a checkout ready, as configured when the receipt was written.
    pub setup: Vec<Arc<str>>,
}

/// A plan's digest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PlanDigest {
    /// Of its nodes in order, as compact JSON with sorted keys.
    pub sha256: String,
    /// How many nodes it has.
    pub nodes: u64,
}

/// The end of a journal's hash chain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct JournalHead {
    /// How many records it had.
    pub records: u64,
    /// The hash of the last.
    pub head: String,
    /// The time of the last, in milliseconds since 1970.
    pub at: u64,
}

/// A target branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Branch {
    /// Its name.
    pub name: String,
    /// The commit of the closing run, or else the last that landed.
    pub commit: Oid,
    /// That commit's tree.
    pub tree: Option<Oid>,
    /// The run of every done node's commands, if it stands.
    pub closing: Option<Checks>,
}

/// Commands that were run on one commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Checks {
    /// The commit.
    pub commit: Oid,
    /// What confined them.
    pub sandbox: Option<Arc<Confinement>>,
    /// What was seen.
    pub results: Vec<Ran>,
}

/// One command's result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ran {
    /// The result, without its output.
    #[serde(flatten)]
    pub result: CheckResult,
    /// Why its failure did not count: `coverage_threshold`, `superseded` or `waived`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excused: Option<String>,
}

/// A sandbox, in short.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Confinement {
    /// `None` if it was turned off.
    pub backend: Option<String>,
    /// Whether checks could use the network.
    pub network: bool,
    /// Where the machine fell short.
    pub gaps: Vec<String>,
}

/// One task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Node {
    /// Its id.
    pub id: String,
    /// What it was to deliver.
    pub objective: String,
    /// Its status word, or `removed`.
    pub status: String,
    /// Where it lands.
    pub branch: String,
    /// Whether the delivery added it to the manifest's nodes, as a repair or a fix.
    pub added: bool,
    /// What another tool knew of it. omac saw nothing of the work done there.
    pub imported: Option<Value>,
    /// Its commits, oldest first. Any after the first is a repair.
    pub landings: Vec<Landed>,
    /// The latest machine gate, on the change as its author left it.
    pub gate: Option<Checks>,
    /// The commands that failed and then passed when they were run for it, in any attempt.
    pub flaky: BTreeSet<Arc<str>>,
    /// `proven` or `unproven`, once its change has been inspected.
    pub proof: Option<String>,
    /// Tests or commands that fail without the change.
    pub proven_by: Vec<String>,
    /// What the integrity gates found, in every attempt.
    pub findings: Vec<Found>,
    /// The coverage and metrics that its contract asks for.
    pub measures: Vec<Measure>,
    /// Its valid reviews, oldest first.
    pub reviews: Vec<Reviewed>,
    /// What a person let pass.
    pub waivers: Vec<Waiver>,
    /// Every run of an agent.
    pub agents: Vec<AgentRun>,
    /// What they cost.
    pub usage: Usage,
}

/// A commit that landed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Landed {
    /// The commit.
    pub commit: Oid,
    /// Its tree.
    pub tree: Oid,
    /// Its parent.
    pub onto: Oid,
    /// The commit that the checks ran on. In a batch that is the last commit, and not this one.
    pub checked_on: Oid,
    /// The node's commands, the project's checks, and any other that was flaky or excused.
    pub checks: Option<Checks>,
    /// The pull request whose merge it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_url: Option<String>,
}

/// A finding of the integrity gates, and what became of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Found {
    /// Its kind.
    pub kind: String,
    /// What was seen.
    pub message: String,
    /// The affected files.
    pub paths: Vec<String>,
    /// The first few of the affected tests.
    pub tests: Vec<String>,
    /// The commit that it was seen in.
    pub commit: Oid,
    /// `reworked` if that commit was replaced, `answered` by the reviewer, `waived` by a person, or
    /// else `open`.
    pub outcome: String,
    /// The reviewer that answered it.
    pub answered_by: Option<Arc<str>>,
    /// The answer, or the worker's justification.
    pub answer: Option<String>,
}

/// A value that a contract asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Measure {
    /// What is asked for, such as `coverage:gate`.
    pub id: String,
    /// The demand.
    pub required: Option<Value>,
    /// `observed` by omac in a report, `attested` by a reviewer, or `unverified`.
    pub basis: String,
    /// The value that was observed.
    pub value: Option<Value>,
    /// The report's path, or the reviewer's name.
    pub source: Option<String>,
}

/// One review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reviewed {
    /// Who gave it.
    pub reviewer: Arc<str>,
    /// The change that it judged, unless that was a document.
    pub commit: Option<Oid>,
    /// The report.
    #[serde(flatten)]
    pub report: Arc<Review>,
}

impl Reviewed {
    /// The review of a document.
    pub fn new(reviewer: Arc<str>, report: Arc<Review>) -> Self {
        Self { reviewer, commit: None, report }
    }
}

/// A person's consent to land a change without its review, and with its findings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Waiver {
    /// When, in milliseconds since 1970.
    pub at: u64,
    /// The change.
    pub commit: Option<Oid>,
    /// The commands that may fail.
    pub commands: BTreeSet<Arc<str>>,
}

/// One run of an agent, as it was configured then.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AgentRun {
    /// Its part.
    pub role: String,
    /// Its name.
    pub agent: Arc<str>,
    /// The program behind it.
    pub runtime: Option<Arc<str>>,
    /// The model that the config named.
    pub model: Option<Arc<str>>,
    /// What confined it.
    pub sandbox: Option<Arc<Confinement>>,
    /// How it ended, or `running`.
    pub outcome: String,
    /// What it cost, where known.
    pub usage: Option<Usage>,
}
