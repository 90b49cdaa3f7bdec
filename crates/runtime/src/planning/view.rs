//! How a plan stands, with the commands that take it on.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use omac_core::evidence::{Question, Review, Usage};
use omac_core::{Decision, Focus, Hold, Kind, LOGIN_FAILED, Remedy, State, Task};
use omac_manifest::Manifest;
use serde::Serialize;

use super::Files;
use super::files::Notes;
use crate::text::quoted;
use crate::view::Snapshot;
use crate::{Conclusion, Error, Project, Result};

/// A plan at one moment.
#[derive(Debug)]
#[non_exhaustive]
pub struct Planned {
    /// [`Conclusion::Converged`] once the manifest is saved, and [`Conclusion::Bounded`] while the
    /// next run can go on unaided.
    pub conclusion: Conclusion,
    /// Its delivery.
    pub snapshot: Snapshot,
    name: String,
    plan_id: String,
    engine_flag: &'static str,
    /// The design, the rules and the acceptance document, if they are saved.
    saved: [Option<PathBuf>; 3],
    moves: BTreeSet<String>,
}

/// What the `plan` commands print.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PlanView<'a> {
    /// Whether nothing stops it.
    pub ok: bool,
    /// The plan's name.
    pub name: &'a str,
    /// Its id.
    pub plan_id: &'a str,
    /// The stage that it is at: `plan`, `acceptance` or `decompose`. A finished plan has none.
    pub stage: Option<&'static str>,
    /// `<stage>-<plan id>`.
    pub dag_key: Option<String>,
    /// A stable name for what stops it.
    pub reason_code: Option<&'a str>,
    /// What stops it.
    pub reason: Option<&'a str>,
    /// The errors or the output that show that.
    pub output: Option<&'a str>,
    /// What the planner has asked, with the answers.
    pub questions: &'a [Question],
    /// The stage's document so far.
    pub document: Option<Arc<str>>,
    /// With a design: the rules for `AGENTS.md`.
    pub project_rules: Option<Arc<str>>,
    /// The document's latest review.
    pub review: Option<&'a Review>,
    /// What the gate advised about the latest manifest.
    pub advice: &'a [String],
    /// The design, once it is saved.
    pub design_file: Option<&'a PathBuf>,
    /// The file with the rules, likewise.
    pub rules_file: Option<&'a PathBuf>,
    /// The acceptance document, likewise.
    pub acceptance_file: Option<&'a PathBuf>,
    /// The manifest, likewise.
    pub manifest: Option<&'a PathBuf>,
    /// The user's own branches that the manifest lands on, by `pr_base`.
    pub moves: &'a BTreeSet<String>,
    /// What the agents have cost.
    pub usage: Usage,
    /// The likeliest command to go on with.
    pub next_action: String,
    /// Other commands to choose from.
    pub alternatives: Vec<String>,
    /// The command to follow any of those with.
    pub then: Option<String>,
}

/// `omac plan <verb> --name <name> <rest>`, quoted for a shell.
pub(super) fn line(verb: &str, name: &str, engine_flag: &str, rest: &[&str]) -> String {
    let words: Vec<_> = ["--name", name].iter().chain(rest).map(|word| quoted(word)).collect();
    format!("omac plan {verb} {}{engine_flag}", words.join(" "))
}

/// The command for `remedy`, while the delivery is being planned.
pub(crate) fn command_for(state: &State, engine_flag: &str, remedy: Remedy) -> Option<String> {
    let task = state.paper(state.planning()?).map(|id| &state[id]);
    let is_obstructed =
        task.is_some_and(|it| matches!(it.hold.as_deref(), Some(Hold::Obstructed(_))));
    let (verb, rest): (_, &[&str]) = match remedy {
        Remedy::RunAgain if is_obstructed => ("resume", &["--overwrite"]),
        Remedy::Confirm(_) => ("confirm", &[]),
        Remedy::Reject(_) => ("confirm", &["--reject", "--reason", "what to change"]),
        Remedy::OneMoreRound(_) => ("continue-review", &[]),
        Remedy::AcceptNits(_) => ("accept-nits", &[]),
        Remedy::Accept(_) => ("accept", &[]),
        Remedy::Retry(_) => ("retry", &[]),
        Remedy::Answer(_) => ("retry", &["--answer", "your answer"]),
        Remedy::RetryReview(_) => ("retry", &["--review"]),
        _ => ("resume", &[]),
    };
    Some(line(verb, &state.goal()?.name, engine_flag, rest))
}

impl Planned {
    pub(super) fn new(
        project: &Project,
        manifest: &Manifest,
        state: State,
        was_stopped: bool,
    ) -> Result<Self> {
        let none = || Error::Request("there is no such plan; `omac plan create` starts one".into());
        let (goal, stage) = (state.goal().cloned().ok_or_else(none)?, state.planning());
        let files = Files::of(project, &goal)?;
        let past = |kind, path: &PathBuf| {
            (stage.is_none_or(|it| it > kind) && path.exists()).then(|| path.clone())
        };
        let design =
            state.paper(Kind::Plan).and_then(|id| state[id].paper.as_ref()?.draft.as_ref());
        let has_rules =
            goal.design.is_none() && design.is_some_and(|it| it.project_rules.is_some());
        let rules = past(Kind::Plan, &files.rules).filter(|_| has_rules);
        let written = stage.is_none().then(|| project.parse(&files.manifest).ok()).flatten();
        let moves = written.iter().flat_map(|Manifest { plan, meta, .. }| {
            plan.nodes()
                .iter()
                .filter_map(|it| it.contract.pr_base.clone().or(meta.pr_base.clone()))
        });
        let moves = moves.collect();
        let saved =
            [past(Kind::Plan, &files.design), rules, past(Kind::Acceptance, &files.acceptance)];
        let mut snapshot = Snapshot::new(project, manifest, state)?;
        let Snapshot { overview, state, .. } = &mut snapshot;
        let is_planning = |id: &omac_core::TaskId| {
            state[*id].kind().is_some_and(|it| it.focus() == Focus::Planning)
        };
        overview.attention.retain(|it| it.tasks.iter().any(is_planning));
        let conclusion = match overview.attention.first() {
            _ if stage.is_none() => Conclusion::Converged,
            Some(it) if it.reason_code == LOGIN_FAILED => Conclusion::LoginFailed,
            _ if was_stopped => Conclusion::Interrupted,
            Some(_) => Conclusion::NeedsDecision,
            None => Conclusion::Bounded,
        };
        let (name, plan_id) = (goal.name.clone(), Notes::of(&goal)?.plan_id);
        let engine_flag = project.engine_flag();
        Ok(Self { conclusion, snapshot, name, plan_id, engine_flag, saved, moves })
    }

    /// The stage that it is at, unless it is finished.
    pub fn stage(&self) -> Option<Kind> {
        self.snapshot.state.planning()
    }

    /// The task of that stage, once it has begun.
    pub fn task(&self) -> Option<&Task> {
        let state = &self.snapshot.state;
        Some(&state[state.paper(self.stage()?)?])
    }

    /// `omac plan <verb>` for this plan, quoted for a shell.
    pub fn command_line(&self, verb: &str, rest: &[&str]) -> String {
        line(verb, &self.name, self.engine_flag, rest)
    }

    /// How it stands.
    pub fn view(&self) -> PlanView<'_> {
        let (state, stage) = (&self.snapshot.state, self.stage());
        let stop = self.snapshot.decisions().into_iter().next();
        let paper = self.task().and_then(|task| task.paper.as_ref());
        let (document, questions) =
            paper.map_or((None, &[][..]), |it| (it.document(), &it.questions[..]));
        let resume = self.command_line("resume", &[]);
        let mut actions = stop.iter().flat_map(|it| it.next_actions.clone()).collect::<Vec<_>>();
        let asks = self.task().and_then(Task::decision) == Some(&Decision::Questions);
        if let Some(first) = questions.first().filter(|_| asks) {
            let answer = format!("{}=your answer", first.id);
            actions.insert(1, self.command_line("confirm", &["--answer", &answer]));
        }
        let mut actions = actions.into_iter();
        let next_action = actions.next().unwrap_or_else(|| match stage {
            Some(_) => resume.clone(),
            None => self.snapshot.command_line("dag run", &[]),
        });
        let manifest = state.paper(Kind::Decompose).and_then(|id| state[id].paper.as_ref());
        let [design_file, rules_file, acceptance_file] = self.saved.each_ref().map(Option::as_ref);
        PlanView {
            ok: stop.is_none(),
            name: &self.name,
            plan_id: &self.plan_id,
            stage: stage.map(Kind::as_str),
            dag_key: stage.map(|it| format!("{}-{}", it.as_str(), self.plan_id)),
            reason_code: stop.as_ref().map(|it| it.reason_code),
            reason: stop.as_ref().map(|it| it.reason),
            output: stop.as_ref().and_then(|it| it.output),
            questions,
            project_rules: document.as_ref().and_then(|it| it.project_rules.clone()),
            document: document.map(|it| it.text.clone()),
            review: self.task().and_then(|task| task.review.as_deref()),
            advice: manifest.and_then(|it| it.vetted.as_ref()).map_or(&[], |it| &it.advice),
            design_file,
            rules_file,
            acceptance_file,
            manifest: stage.is_none().then_some(&self.snapshot.manifest),
            moves: &self.moves,
            usage: state.spent(),
            then: (stop.is_some() && !next_action.starts_with("omac plan resume"))
                .then_some(resume),
            alternatives: actions.collect(),
            next_action,
        }
    }
}
