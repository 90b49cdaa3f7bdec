//! The acceptance document: the flows that the finished software must pass.

mod command;
mod rules;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::yaml::{Report, Tree};
use crate::{Diagnostics, file};

/// The flows that the finished software must pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[cfg_attr(feature = "schema", schemars(extend("required" = ["flows"])))]
pub struct Acceptance {
    /// The version of the format.
    pub schema: AcceptanceVersion,
    /// What the goal asks for (from v3).
    pub requirements: Vec<Requirement>,
    /// The paths through the software.
    pub flows: Vec<Flow>,
    #[serde(skip)]
    text: Written,
}

/// A document's text, which is no part of its meaning.
#[derive(Clone, Debug, Default)]
struct Written(Arc<str>);

impl PartialEq for Written {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The version of an acceptance document's format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum AcceptanceVersion {
    /// Actions need no `id` or `kind`.
    #[default]
    #[serde(rename = "omac.acceptance/v1")]
    V1,
    /// Actions have an `id` and a `kind`.
    #[serde(rename = "omac.acceptance/v2")]
    V2,
    /// Adds `requirements`.
    #[serde(rename = "omac.acceptance/v3")]
    V3,
}

/// One path through the software, from end to end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Flow {
    /// Unique in the document.
    pub id: String,
    /// A one-line name.
    pub name: String,
    /// Its steps, in order.
    pub actions: Vec<Action>,
}

/// One step of a flow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Action {
    /// Unique in its flow. In v1 it may be left out.
    pub id: String,
    /// Whether a node must implement it. In v1 it may be left out.
    pub kind: ActionKind,
    /// What is done.
    pub step: String,
    /// How, in prose or as a script.
    pub how: String,
    /// What is seen when it works.
    pub expected: String,
    /// A shell command that exits 0 when it works.
    pub run: Option<String>,
    /// The requirements that it shows to be met (from v3).
    pub requirement_ids: Vec<String>,
}

/// Whether a node must implement an action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ActionKind {
    /// A step of the procedure, such as starting the server.
    #[default]
    FlowStep,
    /// Behaviour that some node contributes.
    BusinessAction,
}

/// Something that the goal asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Requirement {
    /// Unique in the document: letters, digits, `.`, `_` and `-`.
    pub id: String,
    /// Where the goal asks for it.
    pub source: String,
    /// What it is, in at most 200 characters.
    pub summary: String,
    /// Whether this delivery meets it.
    pub disposition: Disposition,
    /// How it is shown to be met.
    pub verification: Option<Verification>,
    /// Why it is not in scope.
    pub reason: Option<String>,
}

/// Whether a delivery meets a requirement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Disposition {
    /// It does.
    #[default]
    InScope,
    /// It never will.
    OutOfScope,
    /// A later one will.
    Deferred,
}

/// How a requirement is shown to be met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verification {
    /// By an action of a flow.
    Action,
    /// By the node that names it in `requirement_refs`.
    Technical,
}

impl Flow {
    /// The ids of the actions that some node must implement.
    pub fn business_actions(&self) -> impl Iterator<Item = &str> {
        let actions = self.actions.iter().filter(|it| it.kind == ActionKind::BusinessAction);
        actions.map(|action| action.id.as_str())
    }
}

impl Acceptance {
    /// Reads an acceptance document. Afterwards every action has an id and a kind.
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        Self::parse(&file::read(path)?, path)
    }

    /// Like [`Acceptance::load`], for text. `file` names it in diagnostics.
    pub fn parse(text: &str, file: &Path) -> Result<Self, Diagnostics> {
        let tree = Tree::parse(text, file)?;
        let mut report = Report::new(&tree, file);
        let document = Self::read(&mut report);
        report.finish().into_notices().map(|_| Self { text: Written(text.into()), ..document })
    }

    /// The text that it was [parsed](Self::parse) from.
    pub fn text(&self) -> &Arc<str> {
        &self.text.0
    }

    pub(crate) fn read(report: &mut Report<'_>) -> Self {
        let mut document = report.read(&[], None);
        rules::apply(&mut document, report);
        document
    }

    /// The requirements in scope that are verified in this way, with their positions.
    pub(crate) fn in_scope(&self, by: Verification) -> impl Iterator<Item = (usize, &Requirement)> {
        self.requirements.iter().enumerate().filter(move |(_, requirement)| {
            requirement.disposition == Disposition::InScope && requirement.verification == Some(by)
        })
    }
}
