//! A verdict for a pull request. Whatever comes from the repository is set as code, in which no
//! link, mention, image or HTML is live.

use std::fmt::Write;

use omac_core::evidence::report::markdown as code;
use omac_runtime::text::inert;
use omac_runtime::verify::Verdict;

use super::{DETAILED, ending, facts, findings, line, places, waiver};

pub fn markdown(verdict: &Verdict) -> String {
    let mut text = format!("## omac verify\n\n**{}.**\n\n", verdict.summary);
    for (label, value) in facts(verdict, span).iter().filter(|it| !it.1.is_empty()) {
        let _ = writeln!(text, "- **{label}:** {value}");
    }
    text += "\n### Checks\n\n";
    for check in &verdict.checks {
        let _ = writeln!(text, "- {} {}", span(&check.command), ending(check));
    }
    for check in verdict.failures().filter(|check| !check.tail.trim().is_empty()) {
        let _ =
            write!(text, "\nOutput of {}:\n{}", span(&check.command), block("text", &check.tail));
    }
    for (number, (finding, waived)) in findings(verdict).enumerate() {
        let lead = if waived { "Waived" } else { "Finding" };
        let _ = writeln!(text, "\n### {lead}: {}", finding.kind.as_str());
        if !finding.paths.is_empty() {
            let _ = writeln!(text, "\nIn {}.", places(finding, span));
        }
        let tests = finding.tests.iter().map(|test| format!("\n  {}", line(test)));
        text += &block("text", &(line(&finding.message) + &tests.collect::<String>()));
        if number < DETAILED {
            text += &block("text", &finding.output);
            text += &block("diff", &finding.diff);
        }
    }
    if let Some(flags) = waiver(verdict) {
        text += "\nIf that is meant, a person can waive it by adding:\n";
        text += &block("text", &flags);
    }
    text
}

fn span(text: &str) -> String {
    code::span(&line(text))
}

fn block(language: &str, text: &str) -> String {
    // Escapes go first, since taking one out can join two runs of backticks.
    code::block(language, &inert(text))
}
