//! The parts of a SARIF 2.1.0 log, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What a path cannot hold as a relative URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A log of one run.
pub fn log(rules: Vec<Value>, results: Vec<Value>, notes: &[Value], properties: Value) -> Value {
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "omac",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules,
            }},
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": notes,
            }],
            "results": results,
            "properties": properties,
        }],
    })
}

pub fn rule(id: &str) -> Value {
    json!({"id": id, "shortDescription": {"text": id.replace('-', " ")}})
}

pub fn result(rule: &str, text: &str, location: Value) -> Value {
    json!({"ruleId": rule, "level": "error", "message": message(text), "locations": [location]})
}

/// Marks a result as one that a person has accepted.
pub fn suppress(result: &mut Value, why: &str) {
    // Not every viewer knows suppressions.
    result["level"] = "note".into();
    result["suppressions"] =
        json!([{"kind": "external", "status": "accepted", "justification": why}]);
}

pub fn location(path: &str, line: Option<u32>) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": utf8_percent_encode(path, ESCAPED).to_string()},
        "region": {"startLine": line.unwrap_or(1).max(1)},
    }})
}

/// Even in SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link.
pub fn message(text: &str) -> Value {
    json!({"text": text.trim_end().replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}
