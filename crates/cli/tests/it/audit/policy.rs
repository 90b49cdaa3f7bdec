//! The policy of allowed MCP tools, on single calls and on logs.

use omac_manifest::Config;
use omac_runtime::audit::{Ruling, ToolCall, judge};
use serde_json::{Value, json};

use super::{found, token};
use crate::harness::Scratch;

const POLICY: &str = "mcp:\n  allow: [my-db, 'git/get_*_list', mcp__web__read]\n  \
                      ask: [git/push]\n  deny: ['*/drop*']\n";

fn ruling(policy: &str, input: &Value) -> &'static str {
    let (config, _) = Config::parse(policy, "config.yaml".as_ref()).unwrap();
    match ToolCall::from_hook(input).map(|call| judge(&config.mcp, &call)) {
        None => "none",
        Some(Ruling::Allow) => "allow",
        Some(Ruling::Ask(_)) => "ask",
        Some(Ruling::Deny(_)) => "deny",
    }
}

#[test]
fn every_agents_name_for_a_tool_gets_the_same_ruling() {
    for (server, tool, expected) in [
        ("my-db", "query", "allow"),
        ("my_db", "a__b", "allow"),
        ("my-db", "Drop-table", "deny"),
        ("my-db2", "query", "deny"),
        ("git", "get_tag_list", "allow"),
        ("git", "get_list", "deny"),
        ("git", "push", "ask"),
        ("web", "read", "allow"),
        ("web", "write", "deny"),
        ("omac", "verify", "allow"),
    ] {
        for input in [
            json!({"tool_name": format!("mcp__{server}__{tool}")}),
            json!({"tool_name": "cut...short", "mcp_context": {"server_name": server, "tool_name": tool}}),
            json!({"tool_name": format!("{server}_{tool}"), "mcp_servers": ["other", server]}),
            json!({"tool_name": tool, "mcp_server_name": server}),
        ] {
            assert_eq!(
                (ruling(POLICY, &input), ruling("", &input)),
                (expected, "allow"),
                "{input}"
            );
        }
    }
    assert_eq!(ruling(POLICY, &json!({"tool_name": "Bash"})), "none");
    assert_eq!(ruling("mcp: {allow: []}", &json!({"tool_name": "mcp__a__b"})), "deny");
}

#[test]
fn a_person_decides_where_the_ruling_depends_on_a_server_that_is_not_told() {
    let call = |tool| json!({"hook_event_name": "beforeMCPExecution", "tool_name": tool});
    assert_eq!(["query", "drop"].map(|it| ruling(POLICY, &call(it))), ["ask", "deny"]);
    let policy = "mcp: {deny: [git/push]}";
    assert_eq!(["push", "pull"].map(|it| ruling(policy, &call(it))), ["ask", "allow"]);
}

#[test]
fn it_is_run_over_each_kind_of_log() {
    let scratch = Scratch::new();
    let item = json!({"id": "1", "type": "mcp_tool_call", "server": "web", "tool": "write"});
    let denied = [
        json!({"hook_event_name": "PreToolUse", "tool_name": "mcp__web__write"}),
        json!({"message": {"content": [{"type": "tool_use", "name": "mcp__web__write"}]}}),
        json!({"payload": {"type": "function_call", "namespace": "mcp__web", "name": "write"}}),
        json!({"type": "item.started", "item": item}),
        json!({"type": "tool_use", "tool_name": "mcp_web_write"}),
        json!({"type": "tool_use", "part": {"type": "tool", "tool": "web_write"}}),
        json!({"server": "web", "tool": "write", "args": {}}),
    ];
    let rest = [
        json!({"type": "item.completed", "item": item}),
        json!({"name": "Write", "input": {"name": "mcp__web__write"}}),
        json!({"server": "git", "tool": "push"}),
        json!({"server": "my-db", "tool": "query", "args": {"key": token()}}),
    ];
    let lines: String = denied.iter().chain(&rest).map(|it| format!("{it}\r\n")).collect();
    scratch.write("log", format!("\u{feff}{lines}\n{{\"torn"));
    scratch.omac("audit --log log").exits(5).says("there is no policy");
    scratch.config(POLICY);

    let output = scratch.omac("audit --log log --output json").exits(5);
    let mut expected = vec!["log:11:secret:critical".to_owned()];
    expected.extend((1..=denied.len()).map(|line| format!("log:{line}:tool-denied:high")));
    expected.extend(["log:13:unreadable:high", "log:10:tool-needs-consent:medium"].map(Into::into));
    assert_eq!((found(&output.json()), &output.json()["calls"]), (expected, &json!(9)));
    assert!(!output.stdout.contains(&token()));

    scratch.call("hook pre-tool").input(denied[0].to_string()).run().exits(0);
    scratch.sh("omac hook log --output json | omac audit --log -").exits(5).says("web/write");
    scratch.omac("audit --log absent").exits(5).says("cannot read absent");
}

#[test]
fn a_pattern_that_would_match_nothing_is_refused() {
    let scratch = Scratch::new();
    for pattern in ["git/", "mcp__.*", "git/(push|pull)"] {
        scratch.config(&format!("mcp: {{deny: ['{pattern}']}}"));
        scratch.omac("audit").exits(5).says("the only wildcard is `*`");
    }
}
