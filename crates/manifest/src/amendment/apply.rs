//! Applies an amendment to the documents' text, and says what it asks of the run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Amendment, Operation, OperationKind as Kind, ResumeStage, edit, rules};
use crate::planning::scripts::Scripts;
use crate::planning::untrusted;
use crate::yaml::{Report, Tree, Yaml, at, rewrite};
use crate::{Acceptance, Context, Contract, Diagnostics, Level, Manifest, Node, Script};

/// The documents of a delivery, as they are on disk.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Documents<'a> {
    /// The manifest's text.
    pub manifest: &'a str,
    /// Its file.
    pub manifest_file: &'a Path,
    /// The acceptance document's text, if there is one.
    pub acceptance: Option<&'a str>,
    /// Its file, or where it would be.
    pub acceptance_file: &'a Path,
}

impl<'a> Documents<'a> {
    /// A manifest that has no acceptance document yet.
    pub fn new(manifest: &'a str, manifest_file: &'a Path, acceptance_file: &'a Path) -> Self {
        Self { manifest, manifest_file, acceptance: None, acceptance_file }
    }
}

/// The documents after an amendment. They have passed the lint.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Amended {
    /// The manifest's new text.
    pub manifest_text: String,
    /// The acceptance document's new text, if the amendment has an operation on it.
    pub acceptance_text: Option<String>,
    /// The new manifest, with its plan and its acceptance document.
    pub manifest: Manifest,
    /// What each operation on a node asks of the run, in the order written.
    pub changes: Vec<NodeChange>,
    /// The commands that the amendment brings, for a check of their syntax.
    pub scripts: Vec<Script>,
}

/// What an operation asks of the run. Whether the node's state allows it is for the caller to say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeChange {
    /// The node.
    pub node: String,
    /// The operation.
    pub op: Kind,
    /// Where the node starts again if it has started. `None` when its work is not touched.
    pub restart: Option<ResumeStage>,
    /// The amendment names that stage, so the node must have got that far.
    pub is_stage_named: bool,
    /// Dependants that have started go back to authoring.
    pub ripples: bool,
    /// The worker or the scope changes, which for a started node needs a migration.
    pub moves_ownership: bool,
    /// A migration is given.
    pub has_migration: bool,
    /// It corrects the contract of a done node, which stays done.
    pub is_historical: bool,
}

impl Amendment {
    /// Edits the documents' text in place and lints the result in `context`. Nothing is written.
    pub fn apply(&self, before: Documents<'_>, context: &Context) -> Result<Amended, Diagnostics> {
        let shape = Context { level: Level::Shape, agents: None, root: None, ..context.clone() };
        let old = Manifest::parse(before.manifest, before.manifest_file, None, &shape)?;
        // A document that is replaced whole need not be valid.
        let is_replaced = self.operations.iter().any(|it| !it.document.is_null());
        let old_acceptance = before.acceptance.filter(|_| !is_replaced);
        let old_acceptance =
            old_acceptance.map(|it| Acceptance::parse(it, before.acceptance_file)).transpose()?;
        let old_nodes = by_id(&old);

        let tree = Tree::parse(&self.text, &self.file)?;
        let mut report = Report::new(&tree, &self.file);
        let shown = untrusted::variables(&Tree::parse(before.manifest, before.manifest_file)?);
        untrusted::no_variables(&mut report, &shown);
        rules::against(self, &old_nodes, old_acceptance.as_ref(), &mut report);
        report.finish().into_notices()?;

        let written =
            tree.find(at!["operations"]).map(|id| Yaml::of(&tree, id)).unwrap_or_default();
        let operations = || self.operations.iter().zip(written.items());
        let places =
            old.plan.nodes().iter().zip(0..).map(|(it, at)| (it.id.as_str(), at)).collect();
        let manifest_text = rewrite(before.manifest, before.manifest_file, |root| {
            edit::manifest(root, operations(), &places);
        })?;
        let acceptance_text = operations().find(|it| it.0.target().is_none());
        let acceptance_text =
            acceptance_text.map(|it| new_acceptance(before, it.0, it.1)).transpose()?;
        let acceptance = match &acceptance_text {
            Some(text) => Some(Acceptance::parse(text, &as_amended(before.acceptance_file))?),
            None => old_acceptance,
        };
        let file = as_amended(before.manifest_file);
        let mut manifest = Manifest::parse(&manifest_text, &file, acceptance, context)?;
        manifest.path = before.manifest_file.to_owned();

        let mut report = Report::new(&tree, &self.file);
        let changes = self.changes(&old_nodes, &by_id(&manifest), &mut report);
        let scripts = self.scripts(&manifest, &report);
        report.finish().into_notices()?;
        Ok(Amended { manifest_text, acceptance_text, manifest, changes, scripts })
    }

    fn changes(&self, old: &ById<'_>, new: &ById<'_>, report: &mut Report<'_>) -> Vec<NodeChange> {
        let change = |(index, operation): (usize, &Operation)| {
            let id = operation.target()?;
            let versions = old.get(id).copied().zip(new.get(id).copied());
            if operation.historical_contract_correction && versions.is_some_and(|(a, b)| a == b) {
                report.error(at!["operations", index], "corrects nothing").help("remove it");
            }
            Some(change(operation, id, versions))
        };
        self.operations.iter().enumerate().filter_map(change).collect()
    }

    fn scripts(&self, amended: &Manifest, report: &Report<'_>) -> Vec<Script> {
        let mut scripts = Scripts::new(report, &self.file);
        for (index, operation) in self.operations.iter().enumerate() {
            let path = |key| *at!["operations", index, key];
            scripts.node(&path("value"), &operation.value.id, &operation.value.contract);
            if let Some(contract) = &operation.set.contract {
                scripts.node(&path("set"), &operation.node, contract);
            }
            scripts.flows(&path("flows"), &operation.flows);
            if let Some(new) = amended.acceptance.as_ref().filter(|_| !operation.document.is_null())
            {
                scripts.flows(at![path("document"); "flows"], &new.flows);
            }
        }
        scripts.found
    }
}

type ById<'a> = HashMap<&'a str, &'a Node>;

fn by_id(manifest: &Manifest) -> ById<'_> {
    manifest.plan.nodes().iter().map(|node| (node.id.as_str(), &**node)).collect()
}

/// Names a text whose lines are not those of the file.
fn as_amended(file: &Path) -> PathBuf {
    format!("{} as amended", file.display()).into()
}

fn new_acceptance(
    before: Documents<'_>,
    operation: &Operation,
    written: &Yaml,
) -> Result<String, Diagnostics> {
    if let Some(text) = operation.document.as_str() {
        return Ok(text.to_owned());
    }
    rewrite(before.acceptance.unwrap_or_default(), before.acceptance_file, |root| {
        edit::acceptance(root, operation, written);
    })
}

/// `versions` is the node before and after, if it is there both times.
fn change(operation: &Operation, id: &str, versions: Option<(&Node, &Node)>) -> NodeChange {
    let differs = |by: fn(&Node, &Node) -> bool| versions.is_some_and(|(old, new)| by(old, new));
    let is_new_work = operation.op == Kind::Update
        && differs(|old, new| {
            let task = |it: &Node| Contract {
                acceptance: Vec::new(),
                integration_gates: Vec::new(),
                ..it.contract.clone()
            };
            old.worker != new.worker || old.blocked_by != new.blocked_by || task(old) != task(new)
        });
    let named = operation.stage.or(operation.resume_stage);
    let is_historical = operation.historical_contract_correction;
    let restart = match operation.op {
        Kind::Add => Some(ResumeStage::Authoring),
        _ if is_new_work => Some(ResumeStage::Authoring),
        _ => named.or((!is_historical && differs(Node::ne)).then_some(ResumeStage::Review)),
    };
    NodeChange {
        node: id.to_owned(),
        op: operation.op,
        restart,
        is_stage_named: named.is_some(),
        ripples: versions.is_none() || is_new_work || differs(|old, new| old.gate != new.gate),
        moves_ownership: differs(|old, new| {
            old.worker != new.worker || old.contract.scope_paths != new.contract.scope_paths
        }),
        has_migration: operation.migration.is_some(),
        is_historical,
    }
}
