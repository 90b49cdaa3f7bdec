//! Tasks whose product is a document or a judgment. They go through the same life cycle as a
//! change: only their gate differs, and what landing means.

use std::sync::Arc;

use omac_evidence::{Draft, FlowResult, Obligation, Oid, Question};
use omac_manifest::{Node, build};
use serde::{Deserialize, Serialize};

use crate::{Amendment, Role};

/// What a [`Paper`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// The design, with the project's rules.
    Plan,
    /// The acceptance document.
    Acceptance,
    /// The manifest.
    Decompose,
    /// A change to the manifest or the acceptance document.
    Amendment,
    /// A round of final acceptance.
    FinalAcceptance,
    /// The nodes that repair the flows that failed in it.
    Repair,
}

/// Which of a delivery's tasks a run is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Focus {
    /// The documents that lead from a goal to a manifest.
    Planning,
    /// The plan's nodes, and final acceptance with its repairs.
    #[default]
    Nodes,
    /// The proposed amendment.
    Amendment,
}

impl Kind {
    /// The key of a delivery's one task of this kind.
    pub fn key(self) -> &'static str {
        match self {
            Self::Plan => "@plan",
            Self::Acceptance => "@acceptance",
            Self::Decompose => "@decompose",
            Self::Amendment => "@amendment",
            Self::FinalAcceptance => "@final-acceptance",
            Self::Repair => "@repair",
        }
    }

    /// Its name as `task.kind`, where a repair is a decomposition too.
    pub fn as_str(self) -> &'static str {
        &if self == Self::Repair { Self::Decompose } else { self }.key()[1..]
    }

    /// Who writes it.
    pub fn author(self) -> Role {
        match self {
            Self::Plan | Self::Acceptance => Role::Planner,
            Self::Decompose | Self::Amendment | Self::Repair => Role::Orchestrator,
            Self::FinalAcceptance => Role::Acceptor,
        }
    }

    /// The runs that work on it.
    pub fn focus(self) -> Focus {
        match self {
            Self::Plan | Self::Acceptance | Self::Decompose => Focus::Planning,
            Self::Amendment => Focus::Amendment,
            Self::FinalAcceptance | Self::Repair => Focus::Nodes,
        }
    }

    pub(crate) fn objective(self) -> &'static str {
        match self {
            Self::Plan => "Write the design",
            Self::Acceptance => "Write the acceptance document",
            Self::Decompose => "Write the manifest",
            Self::Amendment => "Propose an amendment",
            Self::FinalAcceptance => "Judge the flows of the acceptance document",
            Self::Repair => "Plan the repair of the flows that failed",
        }
    }
}

/// What a person asks for, and the steps by which it is planned.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Goal {
    /// The plan's name.
    pub name: String,
    /// The requirement.
    pub text: Arc<str>,
    /// A design that exists already, so that none is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub design: Option<Arc<str>>,
    /// Whether an acceptance document is written.
    pub acceptance: bool,
    /// Whether each document is reviewed, if there are reviewers.
    pub review: bool,
    /// Whether a person answers the planner, and confirms the design and the acceptance document.
    pub confirm: bool,
    /// Whatever else the host must remember to go on. It is recorded, never interpreted.
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub extra: serde_json::Value,
}

/// A text that an author or a reviewer works from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// What it is: `goal`, `design`, `project-rules`, `acceptance`, or a name of the host's.
    pub label: String,
    /// The text.
    pub text: Arc<str>,
}

impl Source {
    /// A text under its label.
    pub fn new(label: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        Self { label: label.into(), text: text.into() }
    }
}

/// What a paper is to be written from, beyond what the delivery knows anyway.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Assignment {
    /// The texts to work from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// The commit that is judged or repaired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Oid>,
    /// Its author, in place of the policy's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<Arc<str>>,
    /// Its reviewers, in place of the policy's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reviewers: Vec<Arc<str>>,
    /// How often a rejection may be reworked, in place of the policy's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revisions: Option<u32>,
}

/// The part of a task that only a document or a judgment has.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Paper {
    /// What it is.
    pub kind: Kind,
    /// What it is written from.
    pub assignment: Arc<Assignment>,
    /// The author's latest answer.
    pub draft: Option<Arc<Draft>>,
    /// What the machine gate made of that.
    pub vetted: Option<Arc<Vetted>>,
    /// What the planner has asked, with a person's answers.
    pub questions: Vec<Question>,
    /// Its author has been given the gate's advice.
    pub(crate) advised: bool,
}

/// What the machine gate made of a document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Vetted {
    /// What its author must correct.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// What its author is told once, and may leave as it is. The reviewer is told too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
    /// What the reviewer must answer beyond the usual.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub obligations: Vec<Obligation>,
    /// For a repair: the new nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<Node>,
    /// For an amendment: what it would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amendment: Option<Amendment>,
}

/// All that a job on a paper needs to know about it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Brief {
    /// What it is.
    pub kind: Kind,
    /// The delivery's goal, if it was planned here.
    pub goal: Option<Arc<Goal>>,
    /// The texts to work from.
    pub sources: Vec<Source>,
    /// The document so far, as it would be published.
    pub draft: Option<Arc<Draft>>,
    /// The machine gate's advice about it.
    pub advice: Vec<String>,
    /// What the planner has asked, with a person's answers. It may ask only while there is none.
    pub questions: Vec<Question>,
    /// For an amendment or a repair: the plan's nodes, and whether each has landed.
    pub plan: Vec<(Arc<Node>, bool)>,
    /// The commit to work on, in place of the target's head.
    pub commit: Option<Oid>,
    /// For an acceptor: what omac saw itself. For a repair: the round that failed.
    pub results: Vec<FlowResult>,
    /// For an acceptor: the flows to judge.
    pub to_judge: Vec<String>,
}

impl Brief {
    /// A first brief, with nothing to work from yet.
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            goal: None,
            sources: Vec::new(),
            draft: None,
            advice: Vec::new(),
            questions: Vec::new(),
            plan: Vec::new(),
            commit: None,
            results: Vec::new(),
            to_judge: Vec::new(),
        }
    }

    /// The text of the source called `label`.
    pub fn source(&self, label: &str) -> Option<&Arc<str>> {
        self.sources.iter().find(|it| it.label == label).map(|it| &it.text)
    }
}

impl Paper {
    pub(crate) fn new(kind: Kind, assignment: Arc<Assignment>) -> Self {
        Self { kind, assignment, draft: None, vetted: None, questions: Vec::new(), advised: false }
    }

    /// The document as it would be published. A design ends with the defaults that it adopted.
    pub fn document(&self) -> Option<Arc<Draft>> {
        let draft = self.draft.as_ref().filter(|draft| !draft.text.is_empty())?;
        let adopted = self.questions.iter().filter(|it| it.answer.is_none());
        let line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let list: String =
            adopted.map(|it| format!("- {} {}\n", line(&it.question), line(&it.default))).collect();
        if list.is_empty() {
            return Some(draft.clone());
        }
        // A planner that reworks its design may have kept the list.
        let body = draft.text.rsplit_once(DEFAULTS).map_or(&*draft.text, |(before, after)| {
            if after.lines().all(|it| it.is_empty() || it.starts_with("- ")) {
                before
            } else {
                &draft.text
            }
        });
        let text = format!("{}{DEFAULTS}{list}", body.trim_end()).into();
        Some(Arc::new(build!(Draft { text, ..Draft::clone(draft) })))
    }
}

const DEFAULTS: &str = "\n\n## Defaults adopted\n\n";
