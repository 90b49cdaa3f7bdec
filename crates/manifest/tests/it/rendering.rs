use serde_json::json;

use crate::{context, parse, parse_config, shape};

#[test]
fn all_errors_come_at_once_with_their_places() {
    let text = "\
nodes:
  - id: 登录
    blocked_by: [b]
    contract: {objective: 登录, coverage_gate: high}
  - id: b
    blockedby: [登录]
    title: one
    title: two
    contract:
      objective: x
      verification_commands:
        - echo a: b
  - id: b
    worker: \"bobb\"
";
    insta::assert_snapshot!(parse(text, &context()).unwrap_err());
}

#[test]
fn syntax_errors_and_notices() {
    let syntax = parse("nodes:\n  - id: a\n    title: a: b\n", &shape()).unwrap_err();
    let (_, notices) = parse_config("defaults:\n  coverage_gate: 90\n").unwrap();
    insta::assert_snapshot!(format!("{syntax}\n\n{notices}"));
}

#[test]
fn long_lines_are_cut_and_control_characters_are_spelled_out() {
    let filler = "x".repeat(5000);
    let text =
        format!("{{x-a: {filler}, nodes: [{{id: \"\\e[2J\", x-b: '\u{202e}\t'}}], x-c: {filler}}}");
    insta::assert_snapshot!(parse(&text, &shape()).unwrap_err());
}

#[test]
fn the_display_is_capped_and_the_data_is_not() {
    let found = parse(&format!("nodes:\n{}", "- {}\n".repeat(60)), &shape()).unwrap_err();
    assert_eq!(found.error_lines().len(), 60);
    assert_eq!(found.error_lines()[1], "node #2: `id` is missing (plan.yaml:3)");
    assert!(found.to_string().ends_with("... and 10 more"));
    let first = json!({"severity": "error", "file": "plan.yaml", "line": 2, "column": 3, "message": "node #1: `id` is missing", "help": null});
    assert_eq!(json!(found)[0], first);
}
