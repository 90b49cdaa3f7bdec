//! How a plan stands.

use std::fmt::Write;
use std::path::PathBuf;

use omac_core::evidence::Question;
use omac_core::{Command, Kind};
use omac_runtime::planning::{self, PlanView, Planned};
use serde_json::{Value, json};

use super::{OUTPUT_LINES, findings, indent, usage};

/// The files so far, the document at hand, and what to do next.
pub fn page(planned: &Planned, view: &PlanView<'_>) -> String {
    let mut text = String::new();
    for (label, path) in [
        ("Design", view.design_file),
        ("Rules", view.rules_file),
        ("Acceptance", view.acceptance_file),
        ("Manifest", view.manifest),
    ] {
        text.extend(path.map(|path| format!("{label:<12}{}\n", path.display())));
    }
    text.extend(usage(view.usage).map(|usage| format!("{:<12}{usage}\n", "Used")));
    if !view.advice.is_empty() {
        let _ = write!(
            text,
            "\nThe gate's advice stands:\n{}",
            indent("  | ", &view.advice.join("\n"))
        );
    }
    for branch in view.moves {
        let _ = write!(
            text,
            "\nThe run will move your branch {branch}. To have it land on a branch of its own, take \
             `pr_base` out of the manifest."
        );
    }
    let next = match view.ok {
        true => format!("Next: {}", view.next_action),
        false => stop(planned, view),
    };
    let parts = [text, document(planned, view), next];
    Vec::from_iter(parts.iter().map(|it| it.trim_end()).filter(|it| !it.is_empty())).join("\n\n")
}

/// The document at hand, with its rules and what its reviewer found.
pub fn document(planned: &Planned, view: &PlanView<'_>) -> String {
    let title = planned.stage().map(planning::document).unwrap_or_default();
    let found = view.review.map(|review| findings(review).join("\n"));
    let parts = [
        (format!("This is {title} of {}", view.name), view.document.as_deref()),
        ("Its rules for AGENTS.md".into(), view.project_rules.as_deref()),
        ("Its reviewer found".into(), found.as_deref().filter(|it| !it.is_empty())),
    ];
    let parts = parts
        .iter()
        .filter_map(|(title, text)| Some(format!("{title}:\n{}", indent("  | ", (*text)?))));
    Vec::from_iter(parts).join("\n")
}

/// What stops the plan, and the commands to choose from.
pub fn stop(planned: &Planned, view: &PlanView<'_>) -> String {
    let title = planned.stage().map(planning::document).unwrap_or_default();
    let reason = view.reason.unwrap_or_default();
    // Only the commands below may look like something to copy.
    let (first, rest) = reason.split_once('\n').unwrap_or((reason, ""));
    let lines = view.output.unwrap_or(rest).lines().map(str::trim_end);
    let lines = Vec::from_iter(lines);
    let output = lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n");
    let mut text = format!("{title} of {}: {first}\n{}\n", view.name, indent("  | ", &output));
    let show = view.document.as_ref().map(|_| ("Read:", planned.command_line("show", &[])));
    let others = view.alternatives.iter().map(|it| ("Or:", it.clone()));
    let commands = show.into_iter().chain([("Next:", view.next_action.clone())]).chain(others);
    let issue =
        planned.task().and_then(|task| Some(("Issue:", super::issue(task.work_item.as_ref()?))));
    let commands = issue.into_iter().chain(commands);
    for (label, command) in commands.chain(view.then.clone().map(|it| ("Then:", it))) {
        let _ = writeln!(text, "{label:<5} {command}");
    }
    text
}

pub fn question(question: &Question) -> String {
    let asked = format!("{}\nDefault: {}", question.question, question.default);
    format!("\nThe planner asks:\n{}", indent("  | ", &asked))
}

pub fn in_the_way(paths: &[PathBuf]) -> String {
    let paths = paths.iter().map(|path| format!("\n  {}", path.display()));
    format!("Planning would replace:{}", paths.collect::<String>())
}

/// The JSON and the sentence that answer a decision. `reworks` is what `retry.review` allows.
pub fn decided(planned: &Planned, command: &Command, reworks: u32) -> (Value, String) {
    let (mode, done) = match command {
        Command::Confirm(answers) if answers.is_empty() => ("confirm", "is confirmed"),
        Command::Confirm(_) => ("answer", "has your answers"),
        Command::Reject(_) => ("reject", "goes back to its author"),
        Command::OneMoreRound(_) => ("producer-rework", "has one more round"),
        Command::RetryReview => ("review-only", "will be reviewed again"),
        Command::Accept => ("accept", "is accepted as it is"),
        Command::AcceptNits => ("accept-nits", "is accepted with its nits"),
        _ => ("retry", "will be tried again"),
    };
    let view = planned.view();
    let issue = planned.task().and_then(|task| Some(&*task.work_item.as_ref()?.id));
    let mut said = json!({
        "ok": true, "name": view.name, "item_id": issue.or(planned.stage().map(Kind::key)),
        "dag_key": view.dag_key, "plan_id": view.plan_id, "stage": view.stage, "mode": mode,
        "next_action": view.next_action,
    });
    if let (Some(task), Command::OneMoreRound(reason)) = (planned.task(), command) {
        let (round, usual) = (task.ledger.cycles() + 1, reworks + 1);
        said["authorized_through_round"] = round.into();
        said["decision_count"] = round.saturating_sub(usual).max(1).into();
        said["reason"] = reason.as_deref().into();
    }
    (said, format!("The stage `{}` of {} {done}.", view.stage.unwrap_or_default(), view.name))
}
