use omac_evidence::obligations;
use omac_manifest::{Contract, build};
use serde_json::{Value, json};

fn beyond_dimensions(contract: Value) -> Vec<String> {
    let all = obligations(&serde_json::from_value(contract).unwrap(), &["a.rs".into()]);
    assert!(all[..6].iter().all(|obligation| obligation.category == "dimension"));
    all[6..].iter().map(|obligation| obligation.obligation_id.to_string()).collect()
}

#[test]
fn each_term_of_a_contract_gives_one_obligation() {
    let gate = json!({"name": "api", "required_metrics": {"p95_ms": 20}});
    let contract = json!({
        "acceptance_claims": ["pay", "pay"],
        "acceptance_contributions": [{"flow_id": "buy", "action_ids": ["add", "add"]}],
        "integration_gates": [gate, gate],
        "produces": [{"artifact_id": "cart", "provides": [{"id": "total"}]}],
        "registers": ["routes"],
        "requirement_refs": ["REQ-1"],
        "coverage_gate": 80,
        "scope_paths": ["src"],
    });
    let expected = [
        "acceptance-action:buy:add",
        "acceptance:pay",
        "coverage:gate",
        "integration:api",
        "interface:cart:total",
        "metric:api:p95_ms",
        "registry:routes",
        "scope:outside",
        "trace:refs",
    ];
    assert_eq!(beyond_dimensions(contract), expected);
    assert_eq!(beyond_dimensions(json!({"acceptance": ["pay"]})), ["acceptance:pay"]);
    assert_eq!(beyond_dimensions(json!({"coverage_gate": 0, "acceptance_refs": ["pay"]})), [""; 0]);
}

#[test]
fn a_scope_entry_covers_what_it_names_or_matches_and_what_is_under_that() {
    for (entry, inside, outside) in [
        ("src", "src/a/b.rs", "src2/b.rs"),
        ("./src/", "src/b.rs", "lib/src/b.rs"),
        ("src/**", "src/a/b.rs", "srcs"),
        ("README.md", "README.md", "docs/README.md"),
        ("src/*.rs", "src/b.rs", "src/a/b.rs"),
        ("**/*.md", "a/b/c.md", "a/b/c.rs"),
        ("crates/*/src", "crates/a/src/b/c.rs", "crates/a/tests/c.rs"),
        ("{a,b}/**", "b/c", "c/b"),
        ("app/[id]", "app/[id]/page.ts", "app/x/page.ts"),
        ("broken[", "broken[/a", "broken"),
    ] {
        let contract = build!(Contract { scope_paths: vec![entry.into()] });
        assert_eq!(obligations(&contract, &[inside.into()]).len(), 6, "{entry}");
        let asked = obligations(&contract, &[inside.into(), outside.into()]);
        assert_eq!(asked[6].subject, Some(json!([outside])), "{entry}");
    }
    for everything in [".", "./", "**"] {
        assert_eq!(beyond_dimensions(json!({"scope_paths": [everything]})), [""; 0]);
    }
}
