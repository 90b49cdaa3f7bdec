//! A verdict as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use omac_core::evidence::{Finding, Proof};
use omac_runtime::verify::Verdict;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{UNPROVEN, ending, findings, line};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const CHECK_FAILED: &str = "check-failed";

/// What a path cannot hold as a relative URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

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
    let rule = |id: &&str| json!({"id": id, "shortDescription": {"text": id.replace('-', " ")}});
    let is_unproven = verdict.proof == Some(Proof::Unproven) && !verdict.paths.is_empty();
    let notes = is_unproven.then(|| json!({"level": "note", "message": message(UNPROVEN)}));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "omac",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": ids.iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": notes.as_slice(),
            }],
            "results": results,
            "properties": {
                "passed": verdict.passed,
                "summary": verdict.summary,
                "base": verdict.base,
                "commit": verdict.commit,
                "allowed": verdict.allowed,
                "proof": verdict.proof,
            },
        }],
    })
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
        let why = "A person waived it with --allow";
        // Not every viewer knows suppressions.
        result["level"] = "note".into();
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": why}]);
    }
    result
}

fn result(rule: &str, text: &str, location: Value) -> Value {
    json!({"ruleId": rule, "level": "error", "message": message(text), "locations": [location]})
}

fn location(path: &str, line: Option<u32>) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": utf8_percent_encode(path, ESCAPED).to_string()},
        "region": {"startLine": line.unwrap_or(1).max(1)},
    }})
}

/// Even in SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({"text": text.trim_end().replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}
