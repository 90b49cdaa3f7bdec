//! The pre-tool hook.

use serde_json::{Value, json};

use super::{answer, project};
use crate::harness::Scratch;

const POLICY: &str = "mcp: {allow: [docs], ask: [docs/edit], deny: [docs/delete]}";

/// What Claude Code is told of a call.
fn permission(scratch: &Scratch, tool: &str) -> Value {
    let said = scratch.hook("pre-tool", &json!({"session_id": "s", "tool_name": tool}));
    said["hookSpecificOutput"]["permissionDecision"].clone()
}

#[test]
fn each_agent_is_refused_in_its_own_words() {
    let scratch = project(POLICY);
    let decision = "/hookSpecificOutput/permissionDecision";
    for (agent, place, asks) in [
        ("claude-code", decision, "ask"),
        ("zcode", decision, "ask"),
        ("codex", decision, "deny"),
        ("opencode", decision, "deny"),
        ("gemini", "/decision", "deny"),
        ("cursor", "/permission", "ask"),
    ] {
        let said = |tool: &str| {
            let input = match agent {
                "opencode" => json!({"tool_name": format!("docs_{tool}"), "mcp_servers": ["docs"]}),
                "gemini" => json!({"mcp_context": {"server_name": "docs", "tool_name": tool}}),
                "cursor" => json!({"mcp_server_name": "docs", "tool_name": tool}),
                _ => json!({"tool_name": format!("mcp__docs__{tool}")}),
            };
            scratch.hook(&format!("pre-tool --agent {agent}"), &input)
        };
        let allowed = if agent == "cursor" { json!({"permission": "allow"}) } else { Value::Null };
        assert_eq!(said("read"), allowed, "{agent}");
        assert_eq!(said("edit").pointer(place).unwrap(), asks, "{agent}");
        let denied = said("delete");
        assert!(
            denied.pointer(place).unwrap() == "deny" && denied.to_string().contains("mcp.deny")
        );
    }
    assert_eq!(scratch.decided("pre-tool"), ["allowed asked denied"; 6].join(" "));
    scratch.omac("hook log --limit 1 --output json").says("\"tool\": \"mcp__docs__delete\"");
}

#[test]
fn it_fails_closed_and_only_for_mcp_tools() {
    let scratch = project("");
    let garbled = || answer(scratch.call("hook pre-tool").input("{\"tool_name\": \"mcp__").run());
    assert_eq!([permission(&scratch, "mcp__any__tool"), garbled()], [Value::Null, Value::Null]);
    scratch.config(POLICY);
    assert_eq!(garbled()["hookSpecificOutput"]["permissionDecision"], "deny");
    for broken in [&b"mcp: {allow: ["[..], b"mcp: {alow: [docs]}", b"\xff\xfe"] {
        scratch.write(".omac/config.yaml", broken);
        assert_eq!(permission(&scratch, "mcp__docs__read"), "deny");
        assert_eq!(permission(&scratch, "Edit"), Value::Null);
    }
}

#[test]
fn an_edit_loosens_the_policy_from_the_next_prompt() {
    let scratch = project(POLICY);
    scratch.prompt("Delete the page");
    scratch.config("");
    assert_eq!(permission(&scratch, "mcp__docs__delete"), "deny");
    scratch.prompt("I have allowed it");
    assert_eq!(permission(&scratch, "mcp__docs__delete"), Value::Null);
}
