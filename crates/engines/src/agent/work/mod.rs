//! What a running agent does with `omac work show`, `read`, `submit` and `block`.

mod error;
mod files;

use std::path::{Path, PathBuf};
use std::{fs, io};

use omac_core::{AgentEnd, Kind, Role};
use omac_evidence::answer::Form;
use omac_evidence::{FlowResult, Obligation, TrackedBlocker, answer, report};
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::error::WorkError;
use self::files::{read_answer, read_part};
use super::expected::Expected;
use super::prompt::Prompts;
use super::{paper, sha256, write_whole};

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
    paper: Option<Kind>,
    to_judge: Vec<String>,
    flow_results: Vec<FlowResult>,
    source_issues: Vec<AskedSource>,
}

#[derive(Deserialize)]
struct AskedSource {
    issue_id: String,
    label: String,
    file: Option<PathBuf>,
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

    /// Copies the source called `label` to `output`. Returns what to print.
    pub fn read(&self, label: &str, output: &Path) -> Result<Value, WorkError> {
        let sources = self.asked.context.source_issues.iter();
        let mut files = sources.filter_map(|source| Some((source, source.file.as_ref()?)));
        let known = Vec::from_iter(files.clone().map(|it| &*it.0.label)).join(", ");
        let named = |it: &str| {
            it == label || it == label.replace('_', "-") || (it, label) == ("design", "plan")
        };
        let Some((source, file)) = files.find(|it| named(&it.0.label)) else {
            let known = if known.is_empty() { "none".into() } else { known };
            return Err(WorkError::NoSource { label: label.into(), known });
        };
        let text =
            fs::read(file).map_err(|source| WorkError::Read { path: file.into(), source })?;
        let written = output
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(output, &text));
        written.map_err(|source| WorkError::Write { path: output.into(), source })?;
        Ok(json!({
            "ok": true,
            "issue_id": self.asked.task.issue_id,
            "source": label,
            "source_issue_id": source.issue_id,
            "output_file": output.display().to_string(),
            "sha256": sha256(&text),
            "bytes": text.len(),
        }))
    }

    /// Like [`Work::submit`], for an answer whose parts are files: each is given with its key,
    /// such as `plan`.
    pub fn submit_parts(&self, parts: &[(&str, &Path)]) -> Result<Value, WorkError> {
        let (expected, mut answer) = (self.expected(), json!({}));
        for &(key, file) in parts {
            if expected.schema()["properties"].get(key).is_none() {
                return Err(self.misused(&format!("this task takes no {}", paper::flag(key))));
            }
            answer[key] = read_part(key, file, expected.max_bytes())?;
        }
        self.answer(&answer)
    }

    /// Validates an answer and writes it to the result file. Returns what to print.
    ///
    /// `file` holds the answer as JSON or YAML; `-` is standard input. A reviewer's `verdict` may
    /// be given apart from it. A worker needs neither: oh-my-multica's verification file
    /// counts for nothing, so a front end accepts and drops it.
    pub fn submit(&self, file: Option<&Path>, verdict: Option<&str>) -> Result<Value, WorkError> {
        let role = self.asked.task.role;
        let mut answer = match (file, role) {
            (Some(file), _) => read_answer(file, self.expected().max_bytes())?,
            (None, Role::Worker) => json!({}),
            (None, Role::Planner | Role::Orchestrator | Role::Acceptor) => {
                return Err(self.misused("the answer needs its file"));
            }
            (None, Role::Reviewer) => {
                return Err(WorkError::invalid("a review needs its report: give --report-file"));
            }
            _ => return Err(WorkError::invalid("this role needs its answer: give --report-file")),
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

    /// Like [`Work::submit`], for a worker's account of its change.
    pub fn submit_summary(&self, summary: &str) -> Result<Value, WorkError> {
        if self.asked.task.role != Role::Worker {
            return Err(self.misused("only a worker gives a summary"));
        }
        self.answer(&json!({"summary": summary}))
    }

    /// Writes an author's answer that it is blocked, from a report in JSON or YAML or from a
    /// reason. Returns what to print; oh-my-multica then exits 20, which is its `exit_code`.
    pub fn block(&self, report: Option<&Path>, reason: Option<&str>) -> Result<Value, WorkError> {
        if self.asked.task.role != Role::Worker && self.expected().form().is_none() {
            return Err(WorkError::invalid("only an author can block: submit your answer instead"));
        }
        let blocked = match (report, reason) {
            (Some(file), None) => Some(read_answer(file, answer::MAX_BYTES)?),
            (None, Some(reason)) => Some(reason.into()),
            _ => None,
        };
        match blocked.filter(|blocked| !blocked.is_null()) {
            Some(blocked) => self.answer(&json!({"usage": blocked["usage"], "blocked": blocked})),
            None => Err(WorkError::invalid("give either a report file or a reason")),
        }
    }

    fn expected(&self) -> Expected<'_> {
        let Asked { task, context } = &self.asked;
        Expected {
            role: task.role,
            paper: context.paper,
            obligations: &context.review_obligations,
            open: &context.prior_open_blockers,
            to_judge: &context.to_judge,
            settled: &context.flow_results,
        }
    }

    fn misused(&self, fault: &str) -> WorkError {
        let usage = self.json["submit"].as_str().unwrap_or_default();
        WorkError::invalid(format!("{fault}: use `{usage}`"))
    }

    /// Like [`Work::submit`], for an answer that is at hand. It is held to the same limits and rules
    /// as the runner will hold it to.
    pub fn answer(&self, answer: &Value) -> Result<Value, WorkError> {
        let (expected, bytes) = (self.expected(), answer.to_string().into_bytes());
        let answer =
            answer::parse_up_to(&bytes, expected.max_bytes()).map_err(WorkError::invalid)?;
        let end = expected.judge(&answer).map_err(WorkError::Invalid)?;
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
                    "node_id": task["dag_key"],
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
            _ => match self.expected().form() {
                None => ("verification", "done"),
                Some(form @ Form::Results) => (form.key(), "done"),
                Some(form) => (form.key(), "in_review"),
            },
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
        match end {
            AgentEnd::Reviewed(review) => receipt["verdict"] = json!(review.verdict),
            AgentEnd::Wrote(draft) if !draft.text.is_empty() => {
                receipt["next_phase"] = json!("review");
                if draft.project_rules.is_some() {
                    receipt["deliverable_keys"] = json!([key, "project_rules"]);
                }
            }
            _ => {}
        }
        receipt
    }
}
