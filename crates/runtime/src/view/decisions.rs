//! What needs a person, with commands to copy.

use std::collections::HashMap;

use omac_core::evidence::{Finding, Verdict};
use omac_core::{Attention, HELD, Remedy, Setback, Stage, Status, Task, TaskId};
use serde::Serialize;

use super::{AcceptanceView, Snapshot};

/// One thing that a person must decide or mend.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct DecisionView<'a> {
    /// Stays the same for as long as the decision does.
    pub decision_key: String,
    /// `blocked`, or `held` for a node that waits to be released.
    pub kind: &'static str,
    /// The first node that it stops. A decision about a branch may stop none.
    pub node: Option<&'a str>,
    /// All that it stops directly.
    pub nodes: Vec<&'a str>,
    /// `blocked`, unless the node is only held.
    pub status: Status,
    /// The id by which the first node's agents know it.
    pub work_item_id: Option<&'a str>,
    /// A stable name for its kind.
    pub reason_code: &'a str,
    /// The cause.
    pub reason: &'a str,
    /// The useful end of the output that shows it.
    pub output: Option<&'a str>,
    /// What the integrity gates saw, if that is the cause.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub findings: &'a [Finding],
    /// Commands to choose from.
    pub next_actions: Vec<String>,
}

/// What an exit with 20 reports.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report<'a> {
    /// Every blocked node, by key.
    pub failed_nodes: Vec<FailedNode<'a>>,
    /// The nodes that wait to be released.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_nodes: Vec<HeldNode<'a>>,
    /// Those that wait only for one that is blocked or held.
    pub blocked_downstream: Vec<&'a str>,
    /// Commands to choose from.
    pub next_actions: Vec<String>,
    /// The causes, each once.
    pub decisions: Vec<DecisionView<'a>>,
    /// Final acceptance, if flows failed in its latest round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<AcceptanceView<'a>>,
}

/// A node that waits to be released.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct HeldNode<'a> {
    /// Its id.
    pub key: &'a str,
    /// Why.
    pub reason: &'a str,
}

/// A blocked node.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FailedNode<'a> {
    /// Its id.
    pub key: &'a str,
    /// Always `blocked`.
    pub status: Status,
    /// Why.
    pub reason: String,
    /// The id by which its agents know it.
    pub work_item_id: Option<&'a str>,
    /// Its pull request, if it has one.
    pub pr_url: Option<&'a str>,
    /// What is known about its change, if it has one.
    pub evidence_summary: Option<EvidenceSummary>,
}

/// What is known about a blocked node's change.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct EvidenceSummary {
    /// The latest verdict.
    pub review_verdict: Option<Verdict>,
    /// That review's blockers and nits.
    pub review_comment: Option<String>,
    /// Whether its checks have been run.
    pub has_verification: bool,
    /// Whether it has been reviewed.
    pub has_review: bool,
}

pub(super) fn review_comment(task: &Task) -> Option<String> {
    let review = task.review.as_ref()?;
    let blockers = review.blockers.iter().map(|blocker| blocker.summary.as_str());
    let lines: Vec<_> = blockers.chain(review.nits.iter().map(String::as_str)).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// All that accepting the task would waive, if findings have stopped it.
fn findings(task: &Task) -> &[Finding] {
    match (&task.stage, task.setback.as_deref(), &task.mishap) {
        (Stage::Decision(_), Some(Setback::Findings { .. }), None) => task.findings(),
        _ => &[],
    }
}

impl Snapshot {
    /// What needs a person, one entry for each cause.
    pub fn decisions(&self) -> Vec<DecisionView<'_>> {
        self.overview.attention.iter().map(|it| self.decision(it)).collect()
    }

    pub(super) fn decision<'a>(&'a self, attention: &'a Attention) -> DecisionView<'a> {
        let first = attention.tasks.first().map(|&task| self.row(task));
        let is_held = attention.reason_code == HELD;
        let status = first.as_ref().filter(|_| is_held).map_or(Status::Blocked, |row| row.status);
        let kind = if is_held { HELD } else { status.as_str() };
        let (node, work_item_id) =
            first.map_or((None, None), |row| (Some(row.key), row.work_item_id));
        let subject = node.unwrap_or(&attention.reason_code);
        DecisionView {
            decision_key: format!("{subject}:{kind}:{}", work_item_id.unwrap_or_default()),
            kind,
            node,
            nodes: attention.tasks.iter().map(|&task| self.state[task].key()).collect(),
            status,
            work_item_id,
            reason_code: &attention.reason_code,
            reason: &attention.reason,
            output: attention.output.as_deref().filter(|output| !output.is_empty()),
            findings: attention.tasks.first().map_or(&[], |&task| findings(&self.state[task])),
            next_actions: self.with_more_room(attention, self.commands_for(attention)),
        }
    }

    fn commands_for(&self, attention: &Attention) -> Vec<String> {
        let key = attention.tasks.first().map_or("", |&id| self.state[id].key());
        let remedies = attention.remedies.iter();
        let mut commands = Vec::from_iter(remedies.map(|&it| self.command_for(it, key)));
        commands.dedup();
        commands
    }

    /// The command for `remedy`, which is meant for the task `key`.
    fn command_for(&self, remedy: Remedy, key: &str) -> String {
        if let Some(line) = crate::planning::command_for(&self.state, self.engine_flag, remedy) {
            return line;
        }
        let naming =
            |words, flag, task: TaskId| self.command_line(words, &[flag, self.state[task].key()]);
        let (words, task, flags): (_, TaskId, &[&str]) = match remedy {
            Remedy::RunAgain => return self.after(key),
            Remedy::Retry(task) | Remedy::OneMoreRound(task) => ("node retry", task, &[]),
            Remedy::Answer(task) => ("node retry", task, &["--answer", "your answer"]),
            Remedy::RetryReview(task) => ("node retry", task, &["--stage", "review"]),
            Remedy::Accept(task) => ("node accept", task, &[]),
            Remedy::AcceptNits(task) => ("node accept-nits", task, &[]),
            Remedy::Abandon(task) => ("node abandon", task, &[]),
            Remedy::Release(task) => ("node release", task, &[]),
            Remedy::Confirm(_) => return self.command_line("dag amend accept", &[]),
            Remedy::Reject(_) => return self.command_line("dag amend reject", &[]),
            Remedy::Amend(task) => return naming("dag amend propose", "--blocked-node", task),
            Remedy::Report(task) => return naming("defect report", "--before", task),
            _ => return self.command_line("dag status", &[]),
        };
        self.command_line(words, &[&[self.state[task].key()], flags].concat())
    }

    /// What an exit with 20 reports, if anything needs a person.
    pub fn report(&self) -> Option<Report<'_>> {
        let attention = &self.overview.attention;
        if attention.is_empty() {
            return None;
        }
        let (held, stops): (Vec<_>, Vec<_>) =
            attention.iter().partition(|it| it.reason_code == HELD);
        let held = Vec::from_iter(held.iter().flat_map(|it| &it.tasks).copied());
        let reasons = stops.iter().flat_map(|it| it.tasks.iter().map(|&task| (task, &it.reason)));
        let reasons: HashMap<_, _> = reasons.collect();
        let (mut failed_nodes, mut blocked_downstream) = (Vec::new(), Vec::new());
        for (id, task) in self.state.tasks() {
            let reason = match (reasons.get(&id), self.overview.blocked_by(id)) {
                (Some(&reason), _) => reason.clone(),
                (None, Some(cause)) if self.overview.status(id) == Status::Blocked => {
                    blocked_downstream.push(task.key());
                    format!("it waits for {}", self.state[cause].key())
                }
                _ => continue,
            };
            failed_nodes.push(FailedNode {
                key: task.key(),
                status: Status::Blocked,
                reason,
                work_item_id: self.row(id).work_item_id,
                pr_url: self.row(id).pr_url,
                evidence_summary: task.candidate.as_ref().map(|_| EvidenceSummary {
                    review_verdict: task.review.as_ref().map(|review| review.verdict),
                    review_comment: review_comment(task),
                    has_verification: !task.checked.is_empty(),
                    has_review: task.review.is_some(),
                }),
            });
        }
        failed_nodes.sort_by_key(|node| node.key);
        let waiting = self.state.downstream_of(&held).into_iter().map(|id| &self.state[id]);
        blocked_downstream.extend(waiting.filter(|it| !it.stage.is_final()).map(Task::key));
        blocked_downstream.sort_unstable();
        blocked_downstream.dedup();
        let held_nodes = held.iter().map(|&id| &self.state[id]).map(|task| HeldNode {
            key: task.key(),
            reason: task.parked.as_deref().unwrap_or_default(),
        });
        let held_nodes = held_nodes.collect();
        let decisions = self.decisions();
        let mut seen = std::collections::HashSet::new();
        let actions = decisions.iter().flat_map(|decision| &decision.next_actions);
        let next_actions = actions.filter(|action| seen.insert(*action)).cloned().collect();
        let acceptance = self.acceptance().filter(|it| !it.failed_items.is_empty());
        Some(Report {
            failed_nodes,
            held_nodes,
            blocked_downstream,
            next_actions,
            decisions,
            acceptance,
        })
    }
}
