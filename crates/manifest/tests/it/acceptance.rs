use omac_manifest::ActionKind::{BusinessAction, FlowStep};

use crate::{ACCEPTANCE, assert_errors, parse_acceptance};

fn v1(actions: impl IntoIterator<Item = String>) -> String {
    let actions: String =
        actions.into_iter().map(|keys| format!("  - {{step: s, {keys}}}\n")).collect();
    format!("flows:\n- id: f\n  name: n\n  actions:\n{actions}")
}

#[test]
fn v1_actions_get_ids_and_kinds() {
    let actions = [
        "how: h, expected: e",
        "how: 'Action ID=`A1`', expected: 'Action ID=`A1`'",
        "id: own, how: h, expected: e",
    ];
    let document = parse_acceptance(&v1(actions.map(String::from))).unwrap();
    let got: Vec<_> =
        document.flows[0].actions.iter().map(|it| (it.id.as_str(), it.kind)).collect();
    assert_eq!(got, [("f/STEP-01", FlowStep), ("A1", BusinessAction), ("own", FlowStep)]);
    let torn = v1(["how: 'Action ID=`A`', expected: 'Action ID=`B`'".to_owned()]);
    assert_errors(parse_acceptance(&torn), &["two action ids, `A` and `B`"]);
}

#[test]
fn a_large_document_may_not_expect_the_same_everywhere() {
    let with = |same: usize, total: usize| {
        let expected = |n: usize| {
            if n < same { format!("it{}works", " ".repeat(n + 1)) } else { n.to_string() }
        };
        parse_acceptance(&v1((0..total).map(|n| format!("how: h, expected: {}", expected(n)))))
    };
    assert_errors(with(19, 19), &[]);
    assert_errors(with(11, 20), &[]);
    assert_errors(with(12, 20), &["12 or more of 20 actions"]);
    assert_errors(with(15, 51), &[]);
    assert_errors(with(16, 51), &["16 or more of 51 actions"]);
}

#[test]
fn later_versions_have_their_rules() {
    assert_eq!(
        parse_acceptance(ACCEPTANCE).unwrap().flows[0].actions[1].run.as_deref(),
        Some("./e2e add")
    );
    let cases: &[(&str, &str, &[&str])] = &[
        ("/v3", "/v2", &["`requirements` needs `schema: omac.acceptance/v3`"]),
        ("/v3", "/v9", &["`schema` must be one of"]),
        ("id: start", "x-id: start", &["`flows[0].actions[0].id` is missing"]),
        ("id: start", "id: add-item", &["repeats `add-item`"]),
        ("kind: flow-step", "kind:", &["kind` is empty"]),
        ("how: make serve", "how: ''", &["how` is empty"]),
        ("run: ./e2e add", "run: ' '", &["run` is empty"]),
        ("id: R3", "id: R 3", &["only letters"]),
        ("id: R3", "id: R2", &["repeats `R2`"]),
        (", reason: Next release", "", &["reason` is missing"]),
        (", verification: technical", "", &["verification` is missing"]),
        ("Refunds", &"x".repeat(201), &["longer than 200"]),
        ("[R1]", "[R2]", &["(`R1`) has no action", "`R2`, which is not an in-scope requirement"]),
    ];
    for (from, to, parts) in cases {
        assert_errors(parse_acceptance(&ACCEPTANCE.replacen(from, to, 1)), parts);
    }
    assert_errors(parse_acceptance(""), &["`flows` is missing"]);
}
