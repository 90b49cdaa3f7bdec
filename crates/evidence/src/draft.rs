//! What an agent writes when its task is a document or a judgment, and not a change.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The most questions that a planner may ask.
pub const MAX_QUESTIONS: usize = 5;

/// A planner's, an orchestrator's or an acceptor's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Draft {
    /// The document. It is empty if a planner only asks, and for an acceptor.
    pub text: Arc<str>,
    /// With a design: lasting rules for the whole repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_rules: Option<Arc<str>>,
    /// With or in place of a design: what the planner would like to know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    /// An acceptor's results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<FlowResult>,
}

/// Something that a planner cannot find out from the repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// A short name, by which it is answered.
    pub id: String,
    /// The question.
    pub question: String,
    /// What the planner assumes if nobody answers.
    pub default: String,
    /// What a person answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

/// Whether one flow of the acceptance document works.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FlowResult {
    /// The flow.
    pub id: String,
    /// Whether it works.
    pub passed: bool,
    /// What shows that.
    pub notes: String,
    /// omac saw this itself, by running the flow's scripts. Otherwise it is an acceptor's word.
    pub observed: bool,
    /// It passed in the round before, and fails now.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub regressed: bool,
}

impl Draft {
    /// Every way in which an acceptor's results fail to judge each of the `asked` flows once, with
    /// evidence. Results for flows that are only `known` do no harm, and count for nothing.
    pub fn result_faults(&self, asked: &[String], known: impl Fn(&str) -> bool) -> Vec<String> {
        let asked: BTreeSet<_> = asked.iter().map(String::as_str).collect();
        let (mut faults, mut seen) = (Vec::new(), BTreeSet::new());
        for FlowResult { id, notes, .. } in &self.results {
            if !seen.insert(id.as_str()) {
                faults.push(format!("flow {id:?} has two results: keep one"));
            } else if !asked.contains(id.as_str()) {
                faults.extend((!known(id)).then(|| format!("there is no flow {id:?}: drop it")));
            } else if notes.trim().is_empty() {
                faults.push(format!("flow {id:?} has no notes: say what you did and what you saw"));
            }
        }
        faults
            .extend(asked.difference(&seen).map(|id| format!("flow {id:?} has no result: add it")));
        faults
    }
}
