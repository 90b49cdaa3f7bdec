//! What a running agent does with `omac work show`, `submit` and `block`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use omac_core::{AgentEnd, Role};
use omac_evidence::{Obligation, TrackedBlocker, answer, report};
use serde::Deserialize;
use serde_json::{Value, json};

use super::answer::{judge, read_limited};
use super::prompt::Prompts;
use super::write_whole;

/// Why a `work` command did nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorkError {
    /// The caller is not an agent that omac started.
    #[error(
        "{0} is not set. `omac work` is for an agent that omac has started; \
         to look at a task, use `omac node show`"
    )]
    NotAnAgent(&'static str),
    /// `OMAC_TASK` names something other than a task file.
    #[error("{} is not a task file ({reason}). Leave OMAC_TASK as omac set it", path.display())]
    NotATask {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The caller named another task than its own.
    #[error("this agent's task is `{own}`, not `{named}`. Name that one, or none")]
    OtherTask {
        /// Its task.
        own: String,
        /// The one that it named.
        named: String,
    },
    /// The answer is not valid, in each of these ways.
    #[error("the answer was not taken. Correct it and try again:\n- {}", .0.join("\n- "))]
    Invalid(Vec<String>),
    /// The answer's file could not be read.
    #[error("cannot read {}: {source}. Check the path", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The result file could not be written.
    #[error("cannot write {}: {source}. Check OMAC_RESULT and the free space", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

impl WorkError {
    fn invalid(error: impl Into<String>) -> Self {
        Self::Invalid(vec![error.into()])
    }
}

/// What is read back from a task file.
#[derive(Deserialize)]
struct Asked {
    task: AskedTask,
    context: AskedContext,
}

#[derive(Deserialize)]
struct AskedTask {
    issue_id: String,
    role: Role,
}

#[derive(Deserialize)]
struct AskedContext {
    review_obligations: Vec<Obligation>,
    prior_open_blockers: Vec<TrackedBlocker>,
}

/// The task of a running agent.
pub struct Work {
    json: Value,
    asked: Asked,
    task_file: PathBuf,
    result_file: PathBuf,
}

impl Work {
    /// [`Work::open`] on the files that `OMAC_TASK` and `OMAC_RESULT` name.
    pub fn from_env(issue_id: Option<&str>) -> Result<Self, WorkError> {
        let path =
            |name| std::env::var_os(name).map(PathBuf::from).ok_or(WorkError::NotAnAgent(name));
        Self::open(&path("OMAC_TASK")?, &path("OMAC_RESULT")?, issue_id)
    }

    /// Reads a task file. `issue_id`, if given, must be that task's.
    pub fn open(task: &Path, result: &Path, issue_id: Option<&str>) -> Result<Self, WorkError> {
        let read = || -> io::Result<_> {
            let json: Value = serde_json::from_slice(&fs::read(task)?)?;
            Ok((Asked::deserialize(&json)?, json))
        };
        let (asked, json) = read().map_err(|error| WorkError::NotATask {
            path: task.into(),
            reason: error.to_string(),
        })?;
        if let Some(named) = issue_id.filter(|named| *named != asked.task.issue_id) {
            return Err(WorkError::OtherTask { own: asked.task.issue_id, named: named.into() });
        }
        Ok(Self { json, asked, task_file: task.into(), result_file: result.into() })
    }

    /// The task file's content.
    pub fn show(&self) -> &Value {
        &self.json
    }

    /// The task as a Markdown page that is safe to print on a terminal.
    pub fn page(&self) -> Result<String, WorkError> {
        let page = Prompts::built_in().page(&self.json).map_err(|error| WorkError::NotATask {
            path: self.task_file.clone(),
            reason: error.to_string(),
        })?;
        Ok(report::plain(&page) + "\n")
    }

    /// Validates an answer and writes it to the result file. Returns what to print.
    ///
    /// `file` holds the answer as JSON or YAML; `-` is standard input. A reviewer's `verdict` may
    /// be given apart from it. A worker needs neither: oh-my-multica's pull request and
    /// verification file count for nothing here, so a front end accepts and drops them.
    pub fn submit(&self, file: Option<&Path>, verdict: Option<&str>) -> Result<Value, WorkError> {
        let role = self.asked.task.role;
        let mut answer = match (file, role) {
            (Some(file), _) => read_answer(file)?,
            (None, Role::Worker) => json!({}),
            (None, Role::Planner | Role::Orchestrator | Role::Acceptor) => {
                return Err(WorkError::invalid("a plan needs its file: give --report-file"));
            }
            (None, Role::Reviewer) => {
                return Err(WorkError::invalid("a review needs its report: give --report-file"));
            }
        };
        if let (Some(verdict), Some(members)) = (verdict, answer.as_object_mut()) {
            if role != Role::Reviewer {
                return Err(WorkError::invalid("only a reviewer gives a verdict: drop --verdict"));
            }
            if *members.entry("verdict").or_insert(verdict.into()) != verdict {
                return Err(WorkError::invalid("--verdict and the report's differ: give only one"));
            }
        }
        self.answer(&answer)
    }

    /// Writes a worker's answer that it is blocked, from a report in JSON or YAML or from a
    /// reason. Returns what to print; oh-my-multica then exits 20, which is its `exit_code`.
    pub fn block(&self, report: Option<&Path>, reason: Option<&str>) -> Result<Value, WorkError> {
        if self.asked.task.role != Role::Worker {
            return Err(WorkError::invalid("only a worker can block: submit your answer instead"));
        }
        let blocked = match (report, reason) {
            (Some(file), None) => Some(read_answer(file)?),
            (None, Some(reason)) => Some(reason.into()),
            _ => None,
        };
        match blocked.filter(|blocked| !blocked.is_null()) {
            Some(blocked) => self.answer(&json!({"usage": blocked["usage"], "blocked": blocked})),
            None => Err(WorkError::invalid("give either a report file or a reason")),
        }
    }

    /// Holds the answer to the same limits and rules as the runner will.
    fn answer(&self, answer: &Value) -> Result<Value, WorkError> {
        let Asked { task, context } = &self.asked;
        let bytes = answer.to_string().into_bytes();
        let answer = answer::parse(&bytes).map_err(WorkError::invalid)?;
        let end =
            judge(task.role, &answer, &context.review_obligations, &context.prior_open_blockers)
                .map_err(WorkError::Invalid)?;
        write_whole(&self.result_file, &bytes)
            .map_err(|source| WorkError::Write { path: self.result_file.clone(), source })?;
        Ok(self.receipt(&end))
    }

    fn receipt(&self, end: &AgentEnd) -> Value {
        let task = &self.json["task"];
        let (key, status) = match end {
            AgentEnd::Blocked { reason, report } => {
                let decision = json!({
                    "schema": "omac.decision-required/v1",
                    "reason_code": "worker-decision-required",
                    "kind": task["kind"],
                    "phase": task["phase"],
                    "resume_issue_id": task["issue_id"],
                    "node_id": task["issue_id"],
                    "reason": reason,
                    "blocker": report,
                });
                return json!({
                    "ok": false,
                    "exit_code": 20,
                    "terminal": true,
                    "decision_required": decision,
                    "next_action": "stop",
                });
            }
            AgentEnd::Reviewed(_) => ("review_report", "in_review"),
            AgentEnd::Planned(_) => ("plan", "in_progress"),
            _ => ("verification", "done"),
        };
        let mut receipt = json!({
            "ok": true,
            "issue_id": task["issue_id"],
            "kind": task["kind"],
            "submitted_phase": task["phase"],
            "next_phase": null,
            "deliverable_key": key,
            "deliverable_keys": [key],
            "advanced_to": status,
            "message": "The answer is written. Exit now, with code 0.",
            "terminal": true,
            "next_action": "stop",
        });
        if let AgentEnd::Reviewed(review) = end {
            receipt["verdict"] = json!(review.verdict);
        }
        receipt
    }
}

fn read_answer(file: &Path) -> Result<Value, WorkError> {
    let bytes = if file == "-" {
        read_limited(io::stdin())
    } else {
        File::open(file).and_then(read_limited)
    };
    let bytes = bytes.map_err(|source| WorkError::Read { path: file.into(), source })?;
    match answer::parse(&bytes) {
        Err(_) if bytes.len() <= answer::MAX_BYTES => {
            let budget = serde_saphyr::budget! { max_events: 200_000, max_total_scalar_bytes: answer::MAX_BYTES };
            let options = serde_saphyr::options! { budget: budget, strict_booleans: true, with_snippet: false };
            serde_saphyr::from_slice_with_options(&bytes, options).map_err(|error| {
                WorkError::invalid(format!("the file is neither JSON nor YAML: {error}"))
            })
        }
        json => json.map_err(WorkError::invalid),
    }
}
