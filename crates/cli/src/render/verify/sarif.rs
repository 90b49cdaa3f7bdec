//! A verdict as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use omac_core::evidence::{Finding, Proof};
use omac_runtime::verify::Verdict;
use serde_json::{Value, json};

use super::{UNPROVEN, ending, findings, line};
use crate::render::sarif::{location, log, message, result, rule, suppress};

const CHECK_FAILED: &str = "check-failed";

pub fn sarif(verdict: &Verdict) -> Value {
    // Viewers drop a result that has no place, so one that is about no file gets the first changed.
    let anywhere = verdict.paths.first().or(verdict.rules.file.as_ref());
    let anywhere = anywhere.map_or(".", String::as_str);
    let failures = verdict.failures().map(|check| {
        let text = format!("`{}` {}.\n{}", line(&check.command), ending(check), check.tail);
        result(CHECK_FAILED, &text, location(anywhere, None))
    });
    let found = findings(verdict).map(|(it, waived)| finding(it, waived, anywhere));
    let results: Vec<_> = failures.chain(found).collect();
    let ids: BTreeSet<_> = results.iter().filter_map(|it| it["ruleId"].as_str()).collect();
    let rules = ids.into_iter().map(rule).collect();
    let is_unproven = verdict.proof == Some(Proof::Unproven) && !verdict.paths.is_empty();
    let notes = is_unproven.then(|| json!({"level": "note", "message": message(UNPROVEN)}));
    let properties = json!({
        "passed": verdict.passed,
        "summary": verdict.summary,
        "base": verdict.base,
        "commit": verdict.commit,
        "allowed": verdict.allowed,
        "proof": verdict.proof,
    });
    log(rules, results, notes.as_slice(), properties)
}

fn finding(finding: &Finding, waived: bool, anywhere: &str) -> Value {
    let tests = finding.tests.iter().map(|test| format!("\n{}", line(test)));
    let text = format!("{}.{}", line(&finding.message), tests.collect::<String>());
    let first = finding.paths.first().map_or(anywhere, String::as_str);
    let mut result = result(finding.kind.as_str(), &text, location(first, finding.line));
    if let [_, rest @ ..] = &finding.paths[..] {
        result["relatedLocations"] = rest.iter().map(|path| location(path, None)).collect();
    }
    if waived {
        suppress(&mut result, "A person waived it with --allow");
    }
    result
}
