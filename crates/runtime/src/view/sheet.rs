//! What a task's issue shows, gathered from the journal as it grows.
//!
//! Every text of a person's, an agent's or a command's is in a code block, so none is markup.

use std::collections::{HashMap, VecDeque};

use omac_core::evidence::{CheckResult, Review, integrity};
use omac_core::{
    Checked, Decision, Fact, Focus, Outcome, Purpose, Stage, State, Task, TaskId, Work,
};
use omac_engines::agent::sha256;
use omac_engines::agent::text::{fence, terms, transcript};
use omac_engines::multica::mirror::{self, Gate, Pace, Sheet};
use omac_engines::process::Environment;
use omac_manifest::{HeldOut, build};

use super::timeline;
use crate::journal::Entry;
use crate::text::{inert, label};

/// Older events are left to `omac dag log`.
const EVENTS: usize = 200;
const EVENT_CHARS: usize = 3000;
/// A longer document is not shown, and so cannot be confirmed on the issue.
const DOCUMENT_BYTES: usize = 1 << 20;

/// The timelines of a delivery's tasks.
#[derive(Debug)]
pub(crate) struct Sheets {
    environment: Environment,
    timelines: HashMap<TaskId, VecDeque<String>>,
}

impl Sheets {
    /// Sheets that leave out the secrets of `environment`.
    pub fn new(environment: Environment) -> Self {
        Self { environment, timelines: HashMap::new() }
    }

    /// Takes in a record that `state` has taken in. Gives the tasks that it is about.
    pub fn follow(&mut self, entry: &Entry, state: &State) -> Vec<TaskId> {
        let keys = timeline::nodes(entry, state);
        let tasks = Vec::from_iter(keys.into_iter().filter_map(|key| state.find(key)));
        let told = timeline::tell(entry, state).filter(|_| !tasks.is_empty());
        let Some(told) = told else { return tasks };
        let at = jiff::Timestamp::from_millisecond(told.at.cast_signed()).unwrap_or_default();
        let said = self.clean(&format!("{}\n{}", told.reason, details(entry, state)));
        let said = String::from_iter(said.chars().take(EVENT_CHARS)).replace('\n', "\n    ");
        for &task in &tasks {
            let timeline = self.timelines.entry(task).or_default();
            timeline.push_back(format!("{}  {said}", at.strftime("%Y-%m-%d %H:%M:%S")));
            if timeline.len() > EVENTS {
                timeline.pop_front();
            }
        }
        tasks
    }

    fn clean(&self, text: &str) -> String {
        mirror::inert(&self.environment.mask(&integrity::redact(&inert(text))))
    }

    fn section(&self, heading: &str, text: &str) -> String {
        match self.clean(text) {
            blank if blank.is_empty() => blank,
            text => format!("## {heading}\n\n{}\n\n", fence(&text)),
        }
    }

    /// What the issue of a task should show.
    pub fn of(&self, id: TaskId, state: &State) -> Sheet {
        let (task, gate) = (&state[id], self.gate(id, state));
        let goal = state.goal().filter(|_| is_planning(task)).map_or("", |goal| &goal.text);
        let goal = self.section("Goal", &String::from_iter(goal.chars().take(EVENT_CHARS)));
        let mut body = goal + &self.contract(task) + &upstream(task, state);
        match (gate, state.attention_to(id)) {
            (Some(gate), _) => body += &gate.shown,
            (None, Some(it)) => {
                let why = format!("{}\n{}", it.reason, it.output.unwrap_or_default());
                body += &self.section("Waiting for a person", &why);
                body += "`omac dag decisions` gives the commands to choose from.\n\n";
            }
            (None, None) if task.stage == Stage::Done => {
                body += &self.document(task).unwrap_or_default()
            }
            (None, None) => {}
        }
        if let Some(timeline) = self.timelines.get(&id) {
            let lines = Vec::from_iter(timeline.iter().map(String::as_str)).join("\n");
            body += &format!("## Timeline (UTC)\n\n{}", fence(&lines));
        }
        let status = match &task.stage {
            Stage::Done => "done",
            Stage::Abandoned => "cancelled",
            _ if asks(task) => "in_review",
            Stage::Decision(_) => "blocked",
            _ if task.hold.is_some() => "blocked",
            _ if task.parked.is_some() => "todo",
            Stage::Todo => "todo",
            Stage::Review | Stage::Land => "in_review",
            _ => "in_progress",
        };
        let is_held = task.hold.is_some() || task.parked.is_some();
        let waits = task.stage.is_final() || task.decision().is_some() || is_held;
        let pace = match task.job.and_then(|job| state.open_jobs().get(&job)).map(|job| &job.work) {
            Some(Work::Agent { .. }) => Pace::Running,
            None if waits => Pace::AtRest,
            _ => Pace::Between,
        };
        build!(Sheet { issue: task.work_item.clone(), body, status, pace })
    }

    fn contract(&self, task: &Task) -> String {
        let (node, contract) = (&task.node, &task.node.contract);
        let description = node.description.as_ref().filter(|it| **it != contract.objective);
        let objective = format!("{}\n\n{}", contract.objective, description.map_or("", |it| it));
        let commands = contract.commands().map(|command| match HeldOut::named_by(command) {
            Some(name) => format!("(the held-out check {name:?})\n"),
            None => format!("{command}\n"),
        });
        self.section("Objective", &objective)
            + &self.section("Contract", &terms(contract.to_full_json()))
            + &self.section("Commands that must pass", &String::from_iter(commands))
    }

    /// A paper's latest draft, unless it is too long to show.
    fn document(&self, task: &Task) -> Option<String> {
        let paper = task.paper.as_ref()?;
        let questions = paper.questions.iter().map(|it| {
            let answer = it
                .answer
                .as_ref()
                .map_or_else(|| format!("Default: {}", it.default), |it| format!("Answer: {it}"));
            format!("{}: {}\n    {answer}\n", it.id, it.question)
        });
        let draft = paper.document().unwrap_or_default();
        let shown = self.section("Document", &draft.text)
            + &self.section("Project rules", draft.project_rules.as_deref().unwrap_or_default())
            + &self.section("Questions", &String::from_iter(questions));
        Some(shown).filter(|it| it.len() <= DOCUMENT_BYTES)
    }

    /// The version of a plan's document that waits for a person, if its issue can show that.
    pub fn gate(&self, id: TaskId, state: &State) -> Option<Gate> {
        let task = &state[id];
        let document = (is_planning(task) && asks(task)).then(|| self.document(task))??;
        // The same text, handed in again after a rejection, is another version.
        let version = format!("{} {document}", task.runs(task.author()));
        Some(Gate::new(
            &sha256(version)[..8],
            &document,
            task.paper.as_ref().is_some_and(|it| !it.questions.is_empty()),
        ))
    }
}

fn is_planning(task: &Task) -> bool {
    task.kind().is_some_and(|kind| kind.focus() == Focus::Planning)
}

fn asks(task: &Task) -> bool {
    matches!(task.decision(), Some(Decision::Confirmation | Decision::Questions))
}

/// Links to the issues that a task builds on.
fn upstream(task: &Task, state: &State) -> String {
    let papers = state.papers().map(|it| it.1).filter(|paper| {
        let is_earlier = task.kind().is_none() || paper.kind() < task.kind();
        is_earlier && is_planning(paper)
    });
    let nodes = task.node.blocked_by.iter().filter_map(|key| Some(&state[state.find(key)?]));
    let word =
        |text: &str| text.replace(|c: char| !c.is_alphanumeric() && !"@._-/".contains(c), " ");
    let lines = nodes.chain(papers).map(|it| {
        let link = it.work_item.as_ref().map(|issue| {
            let to = issue.url.clone().unwrap_or_else(|| format!("mention://issue/{}", issue.id));
            format!("[{}]({to}) ", word(&issue.key))
        });
        format!("- {}`{}`\n", link.unwrap_or_default(), word(it.key()))
    });
    match String::from_iter(lines) {
        none if none.is_empty() => none,
        lines => format!("## Upstream\n\n{lines}\n"),
    }
}

/// What the checks or the reviewer said.
fn details(entry: &Entry, state: &State) -> String {
    match (&entry.record.fact, entry.ended.as_ref().map(|job| &job.work)) {
        (
            Fact::Finished { outcome: Outcome::Checked(Checked::Results(results)), .. },
            Some(Work::Check { purpose, .. }),
        ) => {
            // A landing runs the commands of many nodes.
            let shown = results.iter().filter(|it| *purpose == Purpose::Gate || !it.passed());
            let named = |it: &CheckResult| {
                build!(CheckResult { command: label(&it.command).into(), ..it.clone() })
            };
            shown.map(|it| format!("{}\n", transcript(&named(it)).trim_end())).collect()
        }
        (Fact::Reviewed { task }, _) => {
            state[*task].review.as_deref().map(remarks).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn remarks(review: &Review) -> String {
    let blockers = review
        .blockers
        .iter()
        .map(|it| format!("blocker: {}\n  fix: {}\n", it.summary, it.required_fix));
    blockers.chain(review.nits.iter().map(|nit| format!("nit: {nit}\n"))).collect()
}
