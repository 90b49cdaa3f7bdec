//! Amendments edit the manifest's text in place.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::amendment::amend;
use crate::hostile::seeded;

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
    let node = |id: &str| json!({"id": id, "contract": {"objective": "o"}});
    let plan = json!({"nodes": [node("a"), node("b"), node("c")]});
    let add = format!("- {{op: add, value: {}}}\n", node("d"));
    for text in [plan.to_string(), format!("{plan:#}")] {
        for gone in ["a", "b", "c", "ab", "bc", "ac", "abc"] {
            let removals: String =
                gone.chars().map(|id| format!("- {{op: remove, node: {id}}}\n")).collect();
            let left = "abcd".chars().filter(|&id| !gone.contains(id));
            let left: Vec<_> = left.map(|id| node(&id.to_string())).collect();
            let got: Value = serde_json::from_str(&edited(&text, &(removals + &add))).unwrap();
            assert_eq!(got["nodes"], json!(left));
        }
    }
}

/// Values over so few names that two of them often have parts in common.
fn value() -> impl Strategy<Value = Value> {
    let texts = ["a", "b", "", "no", "010", "é: #x", "a\n\n  b\n", " a\nb", "- [", "\u{85}\t"];
    let leaf = prop_oneof![
        4 => prop::sample::select(texts.to_vec()).prop_map(Value::from),
        1 => prop::sample::select(vec![json!(null), json!(1.5), json!(true)]),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        let key = prop::sample::select(&["id", "a", "b", "é é"][..]);
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// What follows a `:` or a `-` in column `indent`, in the style that `choices` pick.
fn written(value: &Value, indent: usize, choices: &mut impl Iterator<Item = u8>) -> String {
    let choice = choices.next().unwrap();
    let pad = " ".repeat(indent + 2);
    let entries: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().map(|item| ("-".into(), item)).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (format!("{key}:"), item)).collect(),
        _ => Vec::new(),
    };
    match (choice, value) {
        (0, _) => format!(" {value} # note"),
        (1, _) => format!(" &n {}", format!("{value:#}").replace('\n', &format!(" # note\n{pad}"))),
        (2, Value::Null) => String::new(),
        (2 | 3, Value::String(text)) if text.starts_with('a') => {
            let lines: String = text.lines().map(|line| format!("\n{pad}{line}")).collect();
            format!(" |{} # note{lines}", if text.ends_with('\n') { "" } else { "-" })
        }
        _ if entries.is_empty() => format!(" {value}"),
        _ => {
            let gap = if choice == 4 { format!(" # note\n\n{pad}# note") } else { String::new() };
            let entry = |(lead, item): (String, _)| {
                let below = written(item, indent + 2, choices);
                let is_compact = lead == "-" && choice == 5 && below.starts_with('\n');
                let below = if is_compact { format!(" {}", below.trim_start()) } else { below };
                format!("\n{pad}{lead}{below}")
            };
            gap + &entries.into_iter().map(entry).collect::<String>()
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_value_in_any_style_becomes_any_other(
        old in value(),
        new in value(),
        choices in prop::collection::vec(0..7_u8, 1..20),
    ) {
        let gate = written(&json!({"a": old}), 2, &mut choices.into_iter().cycle());
        let (head, tail) = ("# top\nnodes:\n- id: n # id\n  gate:", "\n  # below\n  contract: {objective: o}");
        let new = json!({"a": new});
        let operation = format!("- {}", json!({"op": "update", "node": "n", "set": {"gate": new}}));
        let operation = operation.replace('\u{85}', "\\N");
        let text = format!("{head}{}{tail}", gate.replace('\u{85}', "\\N"));
        let amended = amend(&text, None, &operation);
        let amended = amended.map_err(|found| TestCaseError::fail(format!("{found}\n{text}")))?;
        prop_assert_eq!(amended.manifest.plan.nodes()[0].gate.as_ref(), Some(&new));
        let text = amended.manifest_text;
        prop_assert!(text.starts_with(head) && text.ends_with(tail), "{}", text);
    }
}
