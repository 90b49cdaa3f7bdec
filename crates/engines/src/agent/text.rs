//! Pieces of text for an agent or a person to read.

use omac_evidence::{CheckResult, CheckStatus, Finding, report};
use omac_manifest::HeldOut;
use serde_json::Value;

use crate::process::Environment;

/// The start of `text` as one line with no secret in it, safe to print on a terminal.
pub(crate) fn line(text: &str, environment: &Environment, most_chars: usize) -> String {
    let text = environment.mask(&report::plain(text));
    let words = text.split_whitespace().flat_map(|word| [" ", word]).skip(1);
    words.flat_map(str::chars).take(most_chars).collect()
}

/// `text` as a Markdown code block that nothing inside it can close.
pub fn fence(text: &str) -> String {
    let fence = report::markdown::fence(text, 3);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// A command, how it ended and, unless it passed, the end of its output.
pub fn transcript(check: &CheckResult) -> String {
    if let Some(name) = HeldOut::named_by(&check.command) {
        let end = if check.passed() { "passed" } else { "failed" };
        return format!("The held-out check {name:?} {end}. Its contents and output are hidden.");
    }
    let end = match (check.status, check.exit_code) {
        (CheckStatus::Passed, _) if check.flaky => "failed, then passed when run again".into(),
        (CheckStatus::Passed, _) => "passed".into(),
        (CheckStatus::TimedOut, _) => "ran out of time".into(),
        (CheckStatus::BelowThreshold, _) => "missed its coverage threshold".into(),
        (CheckStatus::Failed, Some(code)) => format!("exited with code {code}"),
        _ => "failed".into(),
    };
    let tests = check.tests.map_or_else(String::new, |tests| {
        format!(
            "; tests: {} passed, {} failed, {} skipped",
            tests.passed, tests.failed, tests.skipped
        )
    });
    let output = if check.passed() { "" } else { &check.tail };
    format!("$ {}\n[{end}{tests}]\n{output}", check.command)
}

/// What an integrity gate saw: in which files and tests, the diff there, and the output.
pub fn finding(finding: &Finding) -> String {
    let mut text = format!("{}: {finding}.\n", finding.kind.as_str());
    let parts = [
        ("Files: ", finding.paths.join(", ")),
        ("Tests: ", finding.tests.join(", ")),
        ("Command: ", finding.command.as_deref().unwrap_or_default().to_owned()),
        ("\nDiff:\n", finding.diff.clone()),
        ("\nOutput:\n", finding.output.clone()),
    ];
    for (label, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
        text.extend([label, part.trim_end_matches('\n'), "\n"]);
    }
    text
}

/// A line for each term of a contract that is set, less those that a prompt gives by themselves.
pub fn terms(mut contract: Value) -> String {
    prune(&mut contract);
    let terms = contract.as_object().into_iter().flatten();
    let apart = ["objective", "verification_commands", "held_out", "require_proof"];
    let terms = terms.filter(|(key, _)| !apart.contains(&key.as_str()));
    terms.map(|(key, value)| format!("{key}: {value}\n")).collect()
}

/// Drops empty members, and says whether anything is left.
fn prune(value: &mut Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => {
            items.retain_mut(prune);
            !items.is_empty()
        }
        Value::Object(members) => {
            // An empty `consumes` says something: the task uses no other task's artifacts.
            members.retain(|key, member| prune(member) || key == "consumes" && member.is_array());
            !members.is_empty()
        }
        Value::Bool(_) | Value::Number(_) => true,
    }
}
