//! One node and its attempts.

use std::fmt::Write;

use omac_core::evidence::{CheckResult, CheckStatus};
use omac_core::{Command, Purpose, TaskId};
use omac_runtime::view::{AgentRunView, Attempt, NodeView, Snapshot};
use serde_json::{Value, json};

use super::{decisions, finding, findings, indent, usage};

pub fn page(node: &NodeView<'_>) -> String {
    let mut text = format!("{}: {}\n", node.node_key, node.status.as_str());
    let landed = node.commit.map(|commit| format!("{} on {}", commit.short(), node.target));
    let facts = [
        ("Title", node.title.map(String::from)),
        ("Objective", node.contract["objective"].as_str().map(String::from)),
        ("Issue", node.work_item.map(super::issue)),
        ("After", Some(node.blocked_by.join(", "))),
        ("Request", node.pr_url.map(String::from)),
        ("Landed", landed),
        ("Imported", node.imported.map(|_| "from an earlier run's state".into())),
        ("Waived", node.waiver.as_ref().map(|_| "a person accepted it".into())),
        ("Cost", usage(node.usage)),
    ];
    for (name, value) in facts {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            let _ = writeln!(text, "  {name:<10} {value}");
        }
    }
    if let Some(plan) = node.plan {
        let _ = write!(text, "\nPlan\n{}", indent("  | ", plan));
    }
    node.attempts.iter().for_each(|it| attempt(&mut text, it));
    text.extend(node.document.map(|it| format!("\nLatest draft\n{}", indent("  | ", it))));
    text.extend(node.acceptance.as_ref().map(super::acceptance::history));
    let _ = write!(text, "\n{}", decisions(node.decision.as_slice()));
    text
}

fn attempt(text: &mut String, attempt: &Attempt) {
    let _ = write!(text, "\nAttempt {} {}", attempt.run.attempt, run(&attempt.run, "  "));
    if let (Some(change), Some(diff)) = (&attempt.change, &attempt.diff) {
        let _ = write!(text, "  Change {}\n{}", change.commit.short(), indent("    ", diff));
    }
    let checks = |text: &mut String, wanted: fn(Purpose) -> bool| {
        for checks in attempt.checks.iter().filter(|it| wanted(it.purpose)) {
            let on = match checks.purpose {
                Purpose::Gate => "the change",
                Purpose::Landing | Purpose::Preview => "the merged tree",
                _ => "the target alone",
            };
            let _ = writeln!(text, "  Checks on {on}, {}", checks.commit.short());
            checks.results.iter().for_each(|result| check(text, result));
        }
    };
    checks(text, |purpose| purpose == Purpose::Gate);
    text.extend(attempt.inspection.as_deref().map(|it| indent("  ", &finding::inspection(it))));
    for review in &attempt.reviews {
        let _ = write!(text, "  Review {}", run(review, "    "));
        if let Some(report) = &review.report {
            text.push_str(&indent("    ", &findings(report).join("\n")));
        }
    }
    checks(text, |purpose| purpose != Purpose::Gate);
    for failure in &attempt.hosted_failures {
        let _ = write!(
            text,
            "  FAIL in hosted CI: {}\n{}",
            failure.command,
            indent("    | ", &failure.tail)
        );
    }
    if let Some(landing) = &attempt.landing {
        let _ = writeln!(text, "  Landed as {}", landing.commit.short());
    }
    if let Some(setback) = &attempt.setback {
        text.push_str(&indent("  ", &format!("Not done: {setback}")));
    }
}

fn run(run: &AgentRunView, margin: &str) -> String {
    let verdict = run.report.as_ref().and_then(|it| serde_json::to_value(it.verdict).ok());
    let outcome = verdict.as_ref().and_then(|it| it.as_str()).unwrap_or(run.outcome);
    let details: Vec<_> =
        run.millis.map(seconds).into_iter().chain(run.usage.and_then(usage)).collect();
    let mut text = format!("by {}: {outcome}", run.agent);
    text.extend((!details.is_empty()).then(|| format!(" ({})", details.join(", "))));
    text.push('\n');
    text.push_str(&indent(&format!("{margin}| "), run.message.as_deref().unwrap_or_default()));
    text.extend(run.log.as_ref().map(|log| format!("{margin}Log: {}\n", log.display())));
    text
}

fn check(text: &mut String, result: &CheckResult) {
    let word = match result.status {
        CheckStatus::Passed if result.flaky => "flaky",
        CheckStatus::Passed => "pass",
        CheckStatus::TimedOut => "TIMEOUT",
        CheckStatus::BelowThreshold => "coverage",
        _ => "FAIL",
    };
    let took = if result.reused { "reused".into() } else { seconds(result.millis) };
    let _ = writeln!(text, "    {word:<5} {} ({took})", result.command.trim_end());
    if !result.passed() {
        text.push_str(&indent("      | ", &result.tail));
        text.extend(result.log.as_ref().map(|log| format!("      Log: {log}\n")));
    }
}

fn seconds(millis: u64) -> String {
    format!("{:.1} s", millis as f64 / 1000.0)
}

/// The JSON that answers a command on `task`.
pub fn commanded(snapshot: &Snapshot, task: TaskId, command: &Command) -> Value {
    let row = snapshot.row(task);
    let mut said =
        json!({"node_key": row.key, "status": row.status, "work_item_id": row.work_item_id});
    match command {
        Command::Retry(_) | Command::RetryReview => {
            said["stage"] =
                if *command == Command::RetryReview { "review" } else { "authoring" }.into();
            said["worker"] = json!(row.worker);
        }
        Command::Accept => said["commit"] = json!(row.commit),
        Command::AcceptNits => {
            // oh-my-multica's words for a node that has yet to merge.
            (said["status"], said["stage"]) = ("in_review".into(), "review".into());
        }
        Command::Abandon => {
            let affected = snapshot.state.downstream(task).into_iter();
            let mut affected: Vec<_> = affected.map(|task| snapshot.state[task].key()).collect();
            affected.sort_unstable();
            said["affected_downstream"] = affected.into();
        }
        Command::Hold(_) | Command::Release => {
            (said["held"], said["hold_reason"]) = (row.held.into(), json!(row.hold_reason));
        }
        _ => {}
    }
    said
}
