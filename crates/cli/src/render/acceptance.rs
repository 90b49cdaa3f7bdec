//! Final acceptance, for people.

use std::fmt::Write;

use omac_runtime::view::{AcceptanceStatus, AcceptanceView, FlowView, RoundView};

use super::indent;
use crate::output::table;

/// How much of a flow's notes fits in a table, in characters.
const NOTE_CHARS: usize = 72;

fn result(flow: &FlowView<'_>) -> String {
    format!("{}{}", flow.status, if flow.regressed { " (regressed)" } else { "" })
}

fn heading(round: &RoundView<'_>) -> String {
    let passed = round.results.iter().filter(|flow| flow.status == "pass").count();
    let (all, commit) = (round.results.len(), round.commit.short());
    let by = if round.outdated { " of an earlier document" } else { "" };
    format!("Round {} on {commit}: {passed} of {all} flows{by} passed\n", round.round)
}

/// The line of the notes that says most: a script's last, an acceptor's first.
fn gist(flow: &FlowView<'_>) -> String {
    let mut lines = flow.notes.lines().map(str::trim).filter(|line| !line.is_empty());
    let line = if flow.basis == "observed" { lines.next_back() } else { lines.next() };
    let line = line.unwrap_or_default();
    match line.char_indices().nth(NOTE_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.into(),
    }
}

/// A line for each round, and a table of the latest.
pub fn rounds(view: &AcceptanceView<'_>) -> String {
    let status = match view.status {
        AcceptanceStatus::Pending => "to come",
        AcceptanceStatus::Passed => "passed",
        AcceptanceStatus::Failed => "failed",
        AcceptanceStatus::Waived => "waived by a person",
        _ => "not settled",
    };
    let mut text = format!("\nFinal acceptance: {status}\n");
    text.extend(view.reports.iter().map(heading));
    if let Some(round) = view.latest() {
        let rows =
            round.results.iter().map(|it| [it.id.into(), result(it), it.basis.into(), gist(it)]);
        let _ = write!(text, "\n{}", table(["FLOW", "RESULT", "BASIS", "NOTES"], rows));
    }
    text
}

/// Every round, with each flow's whole notes.
pub fn history(view: &AcceptanceView<'_>) -> String {
    let mut text = String::new();
    for round in &view.reports {
        let _ = write!(text, "\n{}", heading(round));
        for flow in &round.results {
            let _ = writeln!(text, "  {}: {}, {}", flow.id, result(flow), flow.basis);
            text.push_str(&indent("    | ", flow.notes));
            text.extend(flow.log.as_ref().map(|log| format!("    Log: {}\n", log.display())));
        }
    }
    text
}
