//! A verdict for a terminal.

use std::fmt::Write;

use omac_runtime::verify::Verdict;

use super::{DETAILED, ending, facts, findings, line, waiver};
use crate::render::{self, indent};

pub fn table(verdict: &Verdict) -> String {
    let mut text = render::facts(facts(verdict, line)) + "\n";
    for check in &verdict.checks {
        let tests = check.tests.map(|it| render::count(it.passed as usize, "test"));
        let tests = tests.filter(|_| check.passed()).map(|it| format!(" ({it})"));
        let (command, tests) = (line(&check.command), tests.unwrap_or_default());
        let _ = writeln!(text, "Check {}{tests}: {command}", ending(check));
        if !check.passed() {
            text += &indent("  | ", &check.tail);
            text.extend(check.log.iter().map(|log| format!("  Log: {}\n", line(log))));
        }
    }
    for (number, (finding, waived)) in findings(verdict).enumerate() {
        let lead = if waived { "Waived" } else { "Finding" };
        text.push('\n');
        text += &render::finding::finding(lead, finding, !waived && number < DETAILED);
    }
    if let Some(flags) = waiver(verdict) {
        let _ = write!(text, "\nIf that is meant, a person can waive it by adding:\n  {flags}\n");
    }
    format!("{text}\n{}.", verdict.summary)
}
