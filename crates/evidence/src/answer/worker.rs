//! A worker's answer.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Schema, Spent};
use crate::report::plain;

/// What a worker says about its run.
#[derive(Clone, Debug, PartialEq)]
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
enum Blocked {
    Text(#[schemars(pattern(r"\S"))] String),
    Report {
        /// What is in the way.
        #[schemars(pattern(r"\S"))]
        summary: String,
        /// What a person must decide.
        decision_needed: Option<String>,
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
    let is_report =
        schema.starts_with("omac.worker-blocker/") || answer["decision_needed"].is_string();
    if is_report && answer["blocked"].is_null() {
        return worker(&json!({"blocked": answer}));
    }
    let written = WORKER.read(answer)?;
    Ok(match written.blocked {
        None => {
            let summary = written.summary.as_deref().map(plain);
            WorkerAnswer::Done { summary: summary.filter(|summary| !summary.is_empty()) }
        }
        Some(Blocked::Text(reason)) => {
            WorkerAnswer::Blocked { reason: plain(&reason), report: None }
        }
        Some(Blocked::Report { mut summary, decision_needed }) => {
            summary.extend(decision_needed.map(|what| format!("\nDecision needed: {what}")));
            WorkerAnswer::Blocked {
                reason: plain(&summary),
                report: answer.get("blocked").cloned(),
            }
        }
    })
}
