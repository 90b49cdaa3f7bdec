//! Views as text for people.

pub mod acceptance;
pub mod amend;
pub mod audit;
pub mod board;
pub mod brief;
pub mod clean;
pub mod dag;
pub mod defect;
pub mod doctor;
mod finding;
pub mod forecast;
pub mod graph;
pub mod hook;
pub mod init;
pub mod memory;
pub mod node;
pub mod plan;
pub mod plug;
pub mod receipt;
pub mod run;
mod sarif;
pub mod verify;

use std::fmt::Write;

use omac_core::WorkItem;
use omac_core::evidence::{Review, Usage};
use omac_runtime::view::DecisionView;

/// How many decisions, and how many lines of output for each, fit on a screen.
const DECISIONS: usize = 20;
const OUTPUT_LINES: usize = 12;

/// What the commands do when a change has findings.
const CHOICES: &str = "`retry` sends it back to the worker. `accept` lands it as it is, and waives \
                       its review too.";

/// An issue's key, and its page or else its id.
pub fn issue(it: &WorkItem) -> String {
    format!("{} ({})", it.key, it.url.as_ref().unwrap_or(&it.id))
}

/// "1 node", "2 nodes".
pub fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// Each line of `text` behind `prefix`.
pub fn indent(prefix: &str, text: &str) -> String {
    text.lines().fold(String::new(), |all, line| all + format!("{prefix}{line}").trim_end() + "\n")
}

/// Labelled values, aligned. A value may have several lines, and an empty one is left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let mut text = String::new();
    for (mut label, value) in facts {
        for line in value.lines() {
            let _ = writeln!(text, "{:<9}{line}", std::mem::take(&mut label));
        }
    }
    text
}

/// What agents have cost, if anything is known.
pub fn usage(usage: Usage) -> Option<String> {
    let cost = usage.cost_usd.map(|cost| format!("${cost:.*}", if cost < 1.0 { 4 } else { 2 }));
    let tokens = (usage.tokens() > 0).then(|| format!("{} tokens", usage.tokens()));
    let both: Vec<_> = cost.into_iter().chain(tokens).collect();
    (!both.is_empty()).then(|| both.join(", "))
}

/// A review's blockers and nits, one to a line.
pub fn findings(review: &Review) -> Vec<String> {
    let blockers = review.blockers.iter();
    let blockers = blockers
        .map(|it| format!("blocker: {} ({}) Fix: {}", it.summary, it.evidence, it.required_fix));
    blockers.chain(review.nits.iter().map(|nit| format!("nit: {nit}"))).collect()
}

/// Each cause, the output that shows it, and the commands to choose from.
pub fn decisions(decisions: &[DecisionView<'_>]) -> String {
    let mut text = String::new();
    for decision in decisions.iter().take(DECISIONS) {
        let nodes = match &decision.nodes[..] {
            [] => String::new(),
            [first, second, rest @ ..] if rest.len() > 1 => {
                format!("{first}, {second} and {} more: ", rest.len())
            }
            nodes => format!("{}: ", nodes.join(", ")),
        };
        // Only the commands below may look like something to copy.
        let (first, rest) = decision.reason.split_once('\n').unwrap_or((decision.reason, ""));
        let _ = writeln!(text, "{nodes}{first}");
        if decision.findings.is_empty() {
            let lines: Vec<_> = decision.output.unwrap_or(rest).lines().collect();
            text += &indent("  | ", &lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n"));
        } else {
            text += &indent("  | ", rest);
            let _ = writeln!(text, "\n{}", indent("  ", &finding::in_full(decision.findings)));
            text += &indent("  ", CHOICES);
        }
        let _ = writeln!(text, "{}", indent("  ", &decision.next_actions.join("\n")));
    }
    if let Some(rest @ 1..) = decisions.len().checked_sub(DECISIONS) {
        let _ = writeln!(text, "{rest} more: `omac dag decisions` with `--output json` lists all.");
    }
    text
}
