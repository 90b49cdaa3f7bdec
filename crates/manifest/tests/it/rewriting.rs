//! Amendments edit the manifest's text in place.

use crate::amendment::amend;

#[track_caller]
fn edited(text: &str, operations: &str) -> String {
    let edit = |text: &str| amend(text, None, operations).unwrap().manifest_text;
    let saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    let plain = edit(text);
    assert_eq!(edit(&saved(text)), saved(&plain));
    plain
}

const PLAN: &str = "\
# The plan
nodes:
  # First
  - id: 010 # as typed
    title: 'Old' # stays
    contract: &shared
      objective: |
        Two
        lines
      # why
      verification_commands:
      - make a # fast
      - make b

  # Second
  - id: b
    blocked_by: # after
      - 010
    contract: *shared
# The end
";

#[test]
fn only_what_differs_is_touched() {
    for (operation, old, new) in [
        ("update, node: 010, set: {title: 'no'}", "'Old'", "\"no\""),
        ("update, node: 010, set: {title: null}", "title: 'Old' # stays", "# stays"),
        ("update, node: b, set: {blocked_by: []}", "# after\n      - 010", "[] # after"),
        (
            "update, node: b, set: {description: \"a\\nb\"}",
            "*shared\n",
            "*shared\n    description: |-\n      a\n      b\n",
        ),
        (
            "remove, node: b",
            "  - id: b\n    blocked_by: # after\n      - 010\n    contract: *shared\n",
            "",
        ),
        (
            "add, value: {id: 1.10, blocked_by: [b], contract: {objective: 'a: b'}}",
            "*shared\n",
            "*shared\n  - id: 1.10\n    blocked_by: [b]\n    contract:\n      objective: \"a: b\"\n",
        ),
    ] {
        assert_eq!(edited(PLAN, &format!("- {{op: {operation}}}")), PLAN.replace(old, new));
    }
}

#[test]
fn a_new_contract_keeps_its_comments_and_leaves_its_aliases_the_old_value() {
    let contract = "{objective: One, verification_commands: [lint, make a, make c]}";
    let wanted = PLAN
        .replace("|\n        Two\n        lines", "One")
        .replace("- make a # fast\n      - make b", "- lint\n      - make a # fast\n      - make c")
        .replace(" *shared", "\n      objective: |\n        Two\n        lines\n      verification_commands:\n        - make a\n        - make b");
    assert_eq!(
        edited(PLAN, &format!("- {{op: update, node: 010, set: {{contract: {contract}}}}}")),
        wanted
    );
}

#[test]
fn json_stays_json() {
    let node = |id: &str| serde_json::json!({"id": id, "contract": {"objective": "o"}});
    let plan = serde_json::json!({"nodes": [node("a"), node("b"), node("c")]});
    let add = format!("- {{op: add, value: {}}}\n", node("d"));
    for text in [plan.to_string(), format!("{plan:#}")] {
        for gone in ["a", "b", "c", "ab", "bc", "ac", "abc"] {
            let removals: String =
                gone.chars().map(|id| format!("- {{op: remove, node: {id}}}\n")).collect();
            let left = "abcd".chars().filter(|&id| !gone.contains(id));
            let left: Vec<_> = left.map(|id| node(&id.to_string())).collect();
            let got: serde_json::Value =
                serde_json::from_str(&edited(&text, &(removals + &add))).unwrap();
            assert_eq!(got["nodes"], serde_json::json!(left));
        }
    }
}
