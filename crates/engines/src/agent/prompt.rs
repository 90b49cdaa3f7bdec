//! Prompts: templates rendered with the task file's keys.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use omac_core::{AgentJob, Brief, JobId, Kind, Role, Setback, Target, Tree, build};
use omac_evidence::{
    Blocker, Candidate, CheckResult, Finding, FindingKind, Ledger, Review, obligations,
};
use serde_json::Value;

use super::runtime::AnswerBy;
use super::task::Rules;
use super::{AgentError, Place, task, text};

const BUILT_IN: [(&str, &str); 19] = [
    ("omac/author.md", include_str!("prompts/author.md")),
    ("omac/orchestrator.md", include_str!("prompts/author.md")),
    ("omac/acceptor.md", include_str!("prompts/author.md")),
    ("omac/paper.md", include_str!("prompts/paper.md")),
    ("omac/answer.md", include_str!("prompts/answer.md")),
    ("omac/sources.md", include_str!("prompts/sources.md")),
    ("omac/draft.md", include_str!("prompts/draft.md")),
    ("omac/redraft.md", include_str!("prompts/redraft.md")),
    ("omac/fresh.md", include_str!("prompts/fresh.md")),
    ("omac/planner.md", include_str!("prompts/planner.md")),
    ("omac/again.md", include_str!("prompts/again.md")),
    ("omac/worker.md", include_str!("prompts/worker.md")),
    ("omac/reviewer.md", include_str!("prompts/reviewer.md")),
    ("omac/page.md", include_str!("prompts/page.md")),
    ("omac/task.md", include_str!("prompts/task.md")),
    ("omac/rework.md", include_str!("prompts/rework.md")),
    ("omac/review.md", include_str!("prompts/review.md")),
    ("omac/remote.md", include_str!("prompts/remote.md")),
    ("omac/open.md", include_str!("prompts/open.md")),
];
/// Ends a template that loops without bound. The largest answer's blockers need far less.
const FUEL: u64 = 2_000_000;
/// A longer diff stays out of the prompt, which names its file.
const INLINE_DIFF_BYTES: usize = 100_000;

/// The built-in templates, and a project's own.
pub(super) struct Prompts(Environment<'static>);

impl Prompts {
    pub fn built_in() -> Self {
        let mut templates = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
        templates.set_syntax(syntax.expect("the default delimiters are valid"));
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_fuel(Some(FUEL));
        templates.add_filter("fence", text::fence);
        templates.add_filter("json", |value: Serde<Value>| value.0.to_string());
        templates.add_filter("terms", |contract: Serde<Value>| text::terms(contract.0));
        templates.add_filter("transcript", |check: Serde<CheckResult>| text::transcript(&check.0));
        templates.add_filter("finding", |finding: Serde<Finding>| text::finding(&finding.0));
        for (name, source) in BUILT_IN {
            templates.add_template(name, source).expect("the built-in templates are valid");
        }
        Self(templates)
    }

    /// Adds the templates in `project`, and tries each so that its faults show before any run.
    pub fn of_project(project: &Path, rules: &Rules) -> Result<Self, AgentError> {
        let mut prompts = Self::built_in();
        for role in
            [Role::Worker, Role::Reviewer, Role::Planner, Role::Orchestrator, Role::Acceptor]
        {
            let name = own_name(role);
            let path = project.join(&name);
            let source = match std::fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                source => source.map_err(AgentError::file("read", &path))?,
            };
            let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            prompts.0.add_template_owned(name, source).map_err(AgentError::template)?;
            for (job, place) in samples(role) {
                for by in [AnswerBy::File, AnswerBy::Message, AnswerBy::Tool, AnswerBy::Submit] {
                    let task = task::describe(&job, &place, rules, by);
                    prompts.prompt(role, &task, place.diff.as_deref())?;
                }
            }
        }
        Ok(prompts)
    }

    /// The prompt for `role`.
    pub fn prompt(
        &self,
        role: Role,
        task: &Value,
        diff: Option<&str>,
    ) -> Result<String, AgentError> {
        let built_in = format!("omac/{}.md", role.as_str());
        let own = Some(own_name(role)).filter(|name| self.0.get_template(name).is_ok());
        let diff = diff.filter(|diff| diff.len() <= INLINE_DIFF_BYTES);
        let mut prompt = self.render(own.as_ref().unwrap_or(&built_in), task, diff);
        // A project's template for these roles need only fit a change.
        let has_paper = !task["context"]["paper"].is_null();
        if prompt.is_err() && has_paper && matches!(role, Role::Planner | Role::Reviewer) {
            prompt = self.render(&built_in, task, diff);
        }
        prompt.map_err(AgentError::template)
    }

    /// What an agent on another machine is told before its prompt.
    pub fn preface(&self, task: &Value) -> Result<String, AgentError> {
        self.render("omac/remote.md", task, None).map_err(AgentError::template)
    }

    /// The task as a Markdown page.
    pub fn page(&self, task: &Value) -> Result<String, minijinja::Error> {
        self.render("omac/page.md", task, None)
    }

    fn render(
        &self,
        name: &str,
        task: &Value,
        diff: Option<&str>,
    ) -> Result<String, minijinja::Error> {
        #[derive(serde::Serialize)]
        struct Variables<'a> {
            #[serde(flatten)]
            task: &'a Value,
            diff: Option<&'a str>,
        }
        self.0.get_template(name)?.render(Serde(Variables { task, diff }))
    }
}

/// Where a project keeps its own template for `role`.
fn own_name(role: Role) -> String {
    format!(".omac/prompts/{}.md", role.as_str())
}

/// A first run, and a later one for each setback, to take a template through its branches.
fn samples(role: Role) -> impl Iterator<Item = (AgentJob, Place)> {
    let text = || String::from("sample");
    let target = Arc::new(Target::new(text()));
    let paper = match role {
        Role::Orchestrator => Some(Kind::Decompose),
        Role::Acceptor => Some(Kind::FinalAcceptance),
        _ => None,
    };
    let first = build!(AgentJob {
        brief: paper.map(|kind| Brief::new(kind).into()),
        worker: Some(text().into()),
        reviewer: Some(text().into()),
        candidate: (role == Role::Reviewer).then(Arc::default),
        obligations: obligations(&Default::default(), &[]),
        ..AgentJob::first(JobId(0), role, text().into(), Arc::default(), target)
    });
    let place = Place { diff: (role == Role::Reviewer).then(text), ..Place::default() };
    let mut ledger = Ledger::default();
    ledger.record(&Review::rejecting(&[], &[], vec![Blocker::default()]));
    let later = build!(AgentJob {
        attempt: 2,
        standing: Some(Setback::Rejected.into()),
        candidate: Some(Arc::new(build!(Candidate { paths: vec![text()] }))),
        interrupted: Some(text().into()),
        unchanged: true,
        open_blockers: ledger.open(),
        review_cycles: 1,
        checked: [CheckResult::default()].into(),
        inspection: (role == Role::Reviewer).then(Arc::default),
        project_checks: [text().into()].into(),
        plan: Some(text().into()),
        memory: Some(text().into()),
        note: Some(text().into()),
        answer: Some(text().into()),
        ..first.clone()
    });
    let findings = vec![Finding::new(FindingKind::OldTestsFail, text(), vec![text()])];
    let setbacks = [
        Setback::Findings { findings, may_justify: true },
        Setback::RunFailed { reason: text(), tail: text() },
        Setback::Malformed { errors: vec![text()] },
        Setback::NoChange,
        Setback::ChecksFailed { on: Tree::Candidate, failures: vec![CheckResult::default()] },
        Setback::Rejected,
        Setback::Conflict { paths: vec![text()] },
        Setback::Asked { reason: text() },
        Setback::Nits { nits: vec![text()] },
        Setback::Upstream { fixes: vec![text()] },
        Setback::Invalid { errors: vec![text()] },
        Setback::Advised { advice: vec![text()] },
        Setback::Declined { reason: text() },
    ];
    let conflicted = Place { conflicts: vec![text()], ..place.clone() };
    let later = setbacks.map(|setback| {
        (build!(AgentJob { setback: Some(setback.into()), ..later.clone() }), conflicted.clone())
    });
    [(first, place)].into_iter().chain(later)
}
