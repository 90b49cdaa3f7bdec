//! The answer of an agent that writes a document or judges flows.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::worker::Blocked;
use super::{Schema, Spent, first_errors};
use crate::report::plain;
use crate::{Draft, FlowResult, MAX_QUESTIONS, Question};

/// The size of the largest answer that holds a document.
pub const MAX_PAPER_BYTES: usize = 8 << 20;

/// What an author is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// A design, or questions about the goal.
    Design,
    /// An acceptance document.
    Acceptance,
    /// A manifest, or the nodes of a repair.
    Manifest,
    /// An amendment.
    Amendment,
    /// A result for each flow.
    Results,
}

/// What an author says about its run.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum PaperAnswer {
    /// It has done what was asked.
    Wrote(Draft),
    /// It cannot go on without a person, for this reason.
    Blocked(String),
}

/// The document or judgment, or else why you are blocked.
// Models' tools take no choice of schemas at the top, so no key can be required there.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Answer")]
struct Written<T> {
    #[serde(flatten)]
    paper: T,
    /// In place of the rest: what is in the way, and what a person must decide.
    blocked: Option<Blocked>,
    #[serde(flatten)]
    _spent: Spent,
}

#[derive(Deserialize, JsonSchema)]
struct Design {
    /// The whole design, in Markdown.
    plan: Option<String>,
    /// Lasting rules for the whole repository, in Markdown.
    project_rules: Option<String>,
    /// What the repository cannot answer.
    #[schemars(length(max = MAX_QUESTIONS))]
    questions: Option<Vec<Asked>>,
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    /// A short name of letters, digits, `_` and `-`. The default is q1, q2, ...
    id: Option<String>,
    /// The question.
    #[schemars(pattern(r"\S"), length(max = 2000))]
    question: String,
    /// What holds if nobody answers.
    #[schemars(pattern(r"\S"), length(max = 2000))]
    default: String,
}

#[derive(Deserialize, JsonSchema)]
struct Acceptance {
    /// The whole acceptance document, as YAML text.
    acceptance: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Manifest {
    /// The manifest, as YAML text. For a repair, it has only the new nodes.
    manifest: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Amendment {
    /// The whole amendment, as YAML text.
    amendment: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Results {
    /// One result for each flow that you were asked to judge.
    acceptance_results: Option<Vec<Judged>>,
}

#[derive(Deserialize, JsonSchema)]
struct Judged {
    /// The flow.
    id: String,
    status: Status,
    /// What you did and what you saw. A pass needs this too.
    notes: Option<String>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pass,
    Fail,
}

type Lazy<T> = LazyLock<Schema<Written<T>>>;
static DESIGN: Lazy<Design> = LazyLock::new(Schema::new);
static ACCEPTANCE: Lazy<Acceptance> = LazyLock::new(Schema::new);
static MANIFEST: Lazy<Manifest> = LazyLock::new(Schema::new);
static AMENDMENT: Lazy<Amendment> = LazyLock::new(Schema::new);
static RESULTS: Lazy<Results> = LazyLock::new(Schema::new);

impl Form {
    /// The key of the answer that holds it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Design => "plan",
            Self::Acceptance => "acceptance",
            Self::Manifest => "manifest",
            Self::Amendment => "amendment",
            Self::Results => "acceptance_results",
        }
    }

    /// The JSON Schema of the answer.
    pub fn schema(self) -> &'static Value {
        match self {
            Self::Design => DESIGN.json(),
            Self::Acceptance => ACCEPTANCE.json(),
            Self::Manifest => MANIFEST.json(),
            Self::Amendment => AMENDMENT.json(),
            Self::Results => RESULTS.json(),
        }
    }

    /// Reads an answer, which must fit the schema and have no `faults`.
    pub fn read(
        self,
        answer: &Value,
        faults: impl FnOnce(&Draft) -> Vec<String>,
    ) -> Result<PaperAnswer, Vec<String>> {
        let read = match self {
            Self::Design => read(&DESIGN, answer, design),
            Self::Acceptance => read(&ACCEPTANCE, answer, |it| document(it.acceptance)),
            Self::Manifest => read(&MANIFEST, answer, |it| document(it.manifest)),
            Self::Amendment => read(&AMENDMENT, answer, |it| document(it.amendment)),
            Self::Results => read(&RESULTS, answer, results),
        }?;
        let PaperAnswer::Wrote(draft) = &read else { return Ok(read) };
        let mut errors = question_faults(&draft.questions);
        if draft.text.is_empty() && draft.questions.is_empty() && draft.results.is_empty() {
            errors.push(format!("{}: it is missing or empty: give it", self.key()));
        }
        errors.extend(faults(draft));
        if errors.is_empty() { Ok(read) } else { Err(first_errors(errors)) }
    }
}

fn read<T: JsonSchema + DeserializeOwned>(
    schema: &Schema<Written<T>>,
    answer: &Value,
    draft: fn(T) -> Draft,
) -> Result<PaperAnswer, Vec<String>> {
    let Written { paper, blocked, .. } = schema.read(answer)?;
    Ok(match blocked {
        Some(blocked) => PaperAnswer::Blocked(blocked.reason()),
        None => PaperAnswer::Wrote(draft(paper)),
    })
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

fn document(text: Option<String>) -> Draft {
    Draft { text: filled(text).unwrap_or_default().into(), ..Draft::default() }
}

fn design(Design { plan, project_rules, questions }: Design) -> Draft {
    let questions = (1..).zip(questions.unwrap_or_default()).map(|(number, asked)| Question {
        id: filled(asked.id).unwrap_or_else(|| format!("q{number}")),
        question: plain(&asked.question),
        default: plain(&asked.default),
        answer: None,
    });
    let project_rules = filled(project_rules).map(Into::into);
    Draft { project_rules, questions: questions.collect(), ..document(plan) }
}

fn results(Results { acceptance_results }: Results) -> Draft {
    let results = acceptance_results.into_iter().flatten().map(|it| FlowResult {
        id: it.id,
        passed: it.status == Status::Pass,
        notes: plain(&it.notes.unwrap_or_default()),
        ..FlowResult::default()
    });
    Draft { results: results.collect(), ..Draft::default() }
}

/// A person types a question's id in a shell.
fn question_faults(questions: &[Question]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let faults = questions.iter().enumerate().filter_map(|(at, Question { id, .. })| {
        let is_word = id.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let fault = if !is_word || id.starts_with('-') || id.len() > 64 {
            "must be at most 64 letters, digits, `_`, `.` and `-`, and not start with `-`"
        } else if !seen.insert(id) {
            "is another question's too: give each its own"
        } else {
            return None;
        };
        Some(format!("questions/{at}/id: {fault}"))
    });
    faults.collect()
}
