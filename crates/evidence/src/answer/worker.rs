//! A worker's answer.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Schema, Spent, defect_faults, first_errors};
use crate::Defect;
use crate::report::plain;

/// What a worker says about its run.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum WorkerAnswer {
    /// It has finished.
    Done {
        /// Its own account, which is not evidence.
        summary: Option<String>,
    },
    /// It cannot go on without a person.
    Blocked {
        /// Why, and what must be decided.
        reason: String,
        /// The blocker report, whole, if it gave one.
        report: Option<Value>,
    },
}

/// A worker's answer. It is optional: edits and exit code 0 are enough.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "WorkerAnswer")]
struct Written {
    /// What was changed and why.
    summary: Option<String>,
    /// Why the task cannot be finished without a person's decision.
    blocked: Option<Blocked>,
    #[serde(flatten)]
    _spent: Spent,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Blocked {
    Text(#[schemars(pattern(r"\S"))] String),
    Report {
        /// What is in the way.
        #[schemars(pattern(r"\S"))]
        summary: String,
        /// What a person must decide.
        decision_needed: Option<String>,
        /// The kind of obstacle, such as `upstream-defect`.
        reason_code: Option<String>,
        /// Faults in nodes that are already done.
        #[serde(default)]
        defects: Vec<Defect>,
    },
}

static WORKER: LazyLock<Schema<Written>> = LazyLock::new(Schema::new);

/// The JSON Schema of a worker's answer.
pub fn worker_schema() -> &'static Value {
    WORKER.json()
}

/// Reads a worker's answer.
pub fn worker(answer: &Value) -> Result<WorkerAnswer, Vec<String>> {
    // A blocker report has a `summary` too, and by itself must not pass for a delivery.
    let schema = answer["schema"].as_str().unwrap_or_default();
    let defects = answer.get("defects").filter(|it| !it.is_null() && **it != json!([]));
    let is_report = schema.starts_with("omac.worker-blocker/")
        || answer["decision_needed"].is_string()
        || defects.is_some();
    if is_report && answer["blocked"].is_null() {
        return worker(&json!({"blocked": answer}));
    }
    if defects.is_some() {
        return Err(vec!["defects: put them inside `blocked`, beside its `summary`".into()]);
    }
    let written = WORKER.read(answer)?;
    Ok(match written.blocked {
        None => {
            let summary = written.summary.as_deref().map(plain);
            WorkerAnswer::Done { summary: summary.filter(|summary| !summary.is_empty()) }
        }
        Some(blocked) => {
            blocked.check()?;
            let report = answer.get("blocked").filter(|it| it.is_object()).cloned();
            WorkerAnswer::Blocked { reason: blocked.reason(), report }
        }
    })
}

impl Blocked {
    pub(super) fn reason(&self) -> String {
        match self {
            Self::Text(summary) | Self::Report { summary, decision_needed: None, .. } => {
                plain(summary)
            }
            Self::Report { summary, decision_needed: Some(what), .. } => {
                plain(&format!("{summary}\nDecision needed: {what}"))
            }
        }
    }

    fn check(&self) -> Result<(), Vec<String>> {
        let Self::Report { reason_code, defects, .. } = self else { return Ok(()) };
        let mut faults = defect_faults(defects);
        if defects.is_empty() && reason_code.as_deref() == Some("upstream-defect") {
            faults.push("defects: the reason `upstream-defect` needs at least one".into());
        }
        let faults = Vec::from_iter(faults.iter().map(|fault| format!("blocked/{fault}")));
        if faults.is_empty() { Ok(()) } else { Err(first_errors(faults)) }
    }
}
