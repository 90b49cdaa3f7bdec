//! What the integrity gates saw, for a terminal.

use omac_core::build;
use omac_core::evidence::{Finding, Inspection, Proof};

use super::verify::{line, places};
use super::{facts, indent};

/// A finding with its files and tests, and if `detailed` the output and the diff that show it.
pub fn finding(lead: &str, finding: &Finding, detailed: bool) -> String {
    let mut text = format!("{lead} ({}): {}\n", finding.kind.as_str(), line(&finding.message));
    let tests: Vec<_> = finding.tests.iter().map(|test| line(test)).collect();
    text += &indent("  ", &facts([("Files", places(finding, line)), ("Tests", tests.join("\n"))]));
    if detailed {
        text += &indent("  | ", &finding.output);
        text += &indent("  > ", &finding.diff);
    }
    text
}

/// Each finding in full. A diff that several share is shown with the last of them.
pub fn in_full(findings: &[Finding]) -> String {
    let shown = findings.iter().enumerate().map(|(at, it)| {
        let again = findings.get(at + 1).is_some_and(|next| next.diff == it.diff);
        let diff = if again { String::new() } else { it.diff.clone() };
        finding("Finding", &build!(Finding { diff, ..it.clone() }), true)
    });
    shown.collect()
}

/// Whether a change turned anything from red to green.
pub fn proof(proof: &Proof) -> String {
    match proof {
        Proof::Proven(tests) => {
            let tests: Vec<_> = tests.iter().map(|test| line(test)).collect();
            format!("red before and green now: {}", tests.join(", "))
        }
        Proof::Unproven => "none, since nothing that passes now failed before".into(),
    }
}

/// All that was seen in one attempt, less the diffs, which the attempt shows.
pub fn inspection(seen: &Inspection) -> String {
    let mut text = String::new();
    // A finding may have ended the inspection before it came to the proof.
    if seen.findings.is_empty() || seen.proof != Proof::Unproven {
        text = format!("Proof: {}\n", proof(&seen.proof));
    }
    for it in &seen.measured {
        text += &line(&format!("Measured: {} is {}, in {}", it.obligation_id, it.value, it.report));
        text.push('\n');
    }
    for it in &seen.findings {
        text += &finding("Finding", &build!(Finding { diff: String::new(), ..it.clone() }), true);
    }
    text
}
