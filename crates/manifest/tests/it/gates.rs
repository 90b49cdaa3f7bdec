use std::path::Path;

use omac_manifest::{
    Decomposition, Diagnostics, Increment, PlanConfig, PlanScale, Profile, Stamp, build,
    gate_acceptance, gate_increment, gate_manifest,
};
use serde_json::json;

use crate::{ACCEPTANCE, FULL, assert_errors, context, parse, parse_acceptance};

fn standard() -> PlanConfig {
    build!(PlanConfig {
        profile: Profile::Standard,
        light_max_nodes: 12,
        light_max_business_actions: 20
    })
}

fn shop(text: &str, config: &PlanConfig) -> Result<Decomposition, Diagnostics> {
    let acceptance = parse_acceptance(ACCEPTANCE).unwrap();
    gate_manifest(text, Path::new("plan.yaml"), Some(&acceptance), config, &context())
}

/// A node that meets the full lint where there is no acceptance document.
fn node(id: &str, blocked_by: &str, scope: &str, more: &str) -> String {
    format!(
        "  - {{id: {id}, description: d, blocked_by: [{blocked_by}], contract: {{objective: o, \
         source_of_truth: [s], non_goals: [n], verification_commands: [t], scope_paths: ['{scope}'], \
         integration_gates: [{{name: g, layer: L1, delivery_goal: g, source_of_truth: [s], covers: [c], \
         acceptance_refs: [buy], commands: [t]}}], evidence_mode: fixture, \
         produces: [{{artifact_id: {id}}}], consumes: [{more}]}}}}\n"
    )
}

fn plan(nodes: &[String]) -> Result<Decomposition, Diagnostics> {
    let text = format!("nodes:\n{}", nodes.concat());
    let light = build!(PlanConfig { profile: Profile::Light, ..standard() });
    gate_manifest(&text, Path::new("plan.yaml"), None, &light, &context())
}

fn advice(nodes: &[String]) -> Vec<String> {
    plan(nodes).unwrap().advice.iter().map(|it| it.one_line()).collect()
}

#[test]
fn an_acceptance_document_is_v2_or_later() {
    let gate = |text: &str, config| gate_acceptance(text, Path::new("a.yaml"), &config);
    let scripts = gate(ACCEPTANCE, standard()).unwrap().scripts;
    assert_eq!(
        scripts[0].syntax_error("bash: unexpected end\nmore").one_line(),
        "action buy/add-item: the command is not valid shell: bash: unexpected end; correct its syntax (a.yaml:20)"
    );
    let flows = "flows: [{id: f, name: F, actions: [{id: a, kind: flow-step, step: s, how: h, expected: e}]}]";
    assert_errors(gate(flows, standard()), &["`schema` must be `omac.acceptance/v2`"]);
    assert_errors(gate(&format!("schema: omac.acceptance/v2\n{flows}"), standard()), &[]);
    let v3 = format!("schema: omac.acceptance/v3\n{flows}");
    assert_errors(gate(&v3, standard()), &["`requirements` is missing"]);
    assert_errors(gate(&v3, PlanConfig::default()), &[]);
}

#[test]
fn a_manifest_comes_with_its_matrix_and_commands() {
    let passed = shop(FULL, &PlanConfig::default()).unwrap();
    let row = json!({
        "flow_id": "buy", "full_claim_owners": ["checkout"], "business_action_count": 1,
        "contributed_business_action_count": 1, "contribution_owners": ["cart"],
        "full_owner_dependency_closure": ["cart"], "closure_is_cut": false,
        "missing_business_action_ids": [], "trace_nodes": [],
    });
    assert_eq!(json!(passed.matrix), json!([row]));
    assert_eq!(passed.advice, []);
    assert_eq!(passed.scripts.len(), 4);
    for script in passed.scripts {
        assert!(FULL.lines().nth(script.line - 1).unwrap().contains(&*script.text));
    }
}

#[test]
fn the_config_decides_the_scale_and_the_agent_does_not() {
    let text = FULL.replace("standard", "light").replace("  closeout_node: checkout\n", "");
    assert_eq!(shop(&text, &PlanConfig::default()).unwrap().scale, PlanScale::Light);
    let tiny = build!(PlanConfig { light_max_nodes: 1 });
    for config in [standard(), tiny] {
        assert_errors(shop(&text, &config), &["`meta.closeout_node` is missing"]);
    }
}

#[test]
fn an_agent_cannot_read_the_environment_or_write_run_state() {
    for (old, new, errors) in [
        ("[Refunds]", "['${SET}']", &["node checkout: `contract.non_goals[0]` holds `${SET}`"][..]),
        ("[Refunds]", "[{commands: '${SET:-x}'}]", &["holds `${SET}`"]),
        ("Not now:", "Not ${SET}:", &["holds `${SET}`"]),
        ("worker: ada", "worker: ${SET}", &["holds `${SET}`", "names `${SET}`"]),
        ("name: shop", "x-note: ${SET}", &["holds `${SET}`"]),
        ("[make e2e]", "['make ${SET}']", &[]),
        ("worker: ada", "status: done", &["node cart: `status` is run state"]),
        ("worker: ada", "status: todo\n    work_item_id: null", &[]),
    ] {
        assert_errors(shop(&FULL.replace(old, new), &standard()), errors);
    }
}

#[test]
fn only_parallel_nodes_are_told_about_their_scopes() {
    for (a, b, overlaps) in [
        ("src/**", "./src/cart/a.rs", true),
        ("src/cart/", "src", true),
        ("**/*.rs", "src/a.rs", true),
        (".", "docs/*.md", true),
        ("src/*.py", "src/*.rs", false),
        ("src/cart", "src/cart2/**", false),
    ] {
        let told = advice(&[node("a", "", a, ""), node("b", "", b, "")]);
        assert_eq!(told.len(), usize::from(overlaps), "{a} {b} {told:?}");
        assert!(told.iter().all(|it| it.starts_with("node b: may run in parallel with `a`")));
        assert_eq!(advice(&[node("a", "", a, ""), node("b", "a", b, "")]), [""; 0]);
    }
    assert_errors(plan(&[node("a", "", "x", ""), node("b", "a", "x", "")]), &[]);
    assert_errors(plan(&[node("a", "", "x", ""), node("b", "", "x", "")]), &["also has `x`"]);
    let mut many = vec![node("all", "", "src", "")];
    many.extend((0..50).map(|at| node(&format!("n{at}"), "", &format!("src/{at}"), "")));
    let told = advice(&many);
    assert!(told.len() == 9 && told[8].starts_with("42 more pairs"), "{told:?}");
}

#[test]
fn a_long_path_is_questioned_where_its_edges_have_no_reason() {
    let input = |id| format!("{{artifact_id: {id}, producer: {id}, evidence_mode: fixture}}");
    let chain = |last: &str| {
        advice(&[
            node("a", "", "a", ""),
            node("b", "a", "b", &input("a")),
            node("c", "b", "c", last),
            node("d", "c", "d", ""),
        ])
    };
    let told = chain("");
    assert!(told[0].starts_with("the critical path has 4 nodes, and the contracts call for 2."));
    assert!(told[0].contains(": `c` for `b`, `d` for `c`;") && told[0].ends_with("plan.yaml:4)"));
    assert_eq!(chain(&input("b")), [""; 0]);
}

#[test]
fn a_repair_is_linted_with_the_existing_nodes() {
    let old = shop(FULL, &standard()).unwrap().manifest;
    let gate = |nodes: &str| -> Result<Increment, Diagnostics> {
        let (text, file) = (format!("nodes:\n{nodes}"), Path::new("fix.yaml"));
        gate_increment(
            &text,
            file,
            &old.meta,
            old.plan.nodes(),
            old.acceptance.as_ref(),
            &context(),
        )
    };
    let input = "{artifact_id: cart-api, producer: cart, evidence_mode: artifact}";
    let fix = node("fix", "checkout", "cart/**", input)
        .replace("objective", "acceptance_claims: [buy], objective");
    assert_eq!(gate(&fix).unwrap().nodes[0].blocked_by, ["checkout"]);
    for (old, new, error) in [
        ("{id: fix", "{id: cart", "node cart: `id` is the id of an existing node"),
        ("[checkout]", "[]", "node fix: `blocked_by` does not lead to `cart`"),
        (
            "[checkout]",
            "[cart, gone]",
            "node fix: `blocked_by[1]` names `gone`, which is not a node (fix.yaml:2)",
        ),
        ("non_goals: [n]", "non_goals: []", "node fix: `contract.non_goals` is empty"),
        ("claims: [buy]", "claims: [sell]", "names `sell`, which is not a flow"),
    ] {
        assert_errors(gate(&fix.replace(old, new)), &[error]);
    }
    assert!(gate("").unwrap().nodes.is_empty(), "an orchestrator may have no repair");
}

#[test]
fn a_stamp_keeps_the_text_and_overrides_the_agent() {
    let stamp = build!(Stamp {
        design_file: Some("docs/a b.md".into()),
        ..Stamp::new("010".into(), "p-1".into(), PlanScale::Light)
    });
    let nodes = "nodes: # all\n- {id: a, contract: {objective: o}}";
    let stamped = |text: &str| stamp.apply(text, Path::new("plan.yaml")).unwrap();
    assert_eq!(
        stamped(&format!("# top\nmeta:\n  name: x # mine\n  acceptance_file: /etc/x\n{nodes}")),
        format!(
            "# top\nmeta:\n  name: \"010\" # mine\n  plan_id: p-1\n  design_file: docs/a b.md\n  \
             acceptance_required: false\n  omac_schema: 3\n  plan_scale: light\n{nodes}"
        )
    );
    let json = stamped(r#"{"nodes": [{"id": "a", "contract": {"objective": "o"}}]}"#);
    serde_json::from_str::<serde_json::Value>(&json).unwrap();
    for text in [stamped(nodes), stamped(&format!("meta:\n{nodes}")), json] {
        assert_eq!(parse(&text, &context()).unwrap().meta.design_file, stamp.design_file);
    }
}

#[test]
fn digests_follow_what_is_said_and_not_how() {
    let digest = |text: &str| parse(text, &context()).unwrap().digest();
    let reworded = FULL.replace(
        "    worker: ada\n    reviewer: bob",
        "    reviewer: 'bob' # b\n    worker: ada\n    status: done",
    );
    assert_eq!(digest(&reworded.replace('\n', "\r\n")), digest(FULL));
    for (old, new) in [("make e2e", "true"), ("pr_base: main", "pr_base: b"), ("consumes: []", "")]
    {
        assert_ne!(digest(&FULL.replace(old, new)), digest(FULL));
    }
    let digest = |text: &str| parse_acceptance(text).unwrap().digest();
    assert_eq!(digest(&format!("# a\n{ACCEPTANCE}")), digest(ACCEPTANCE));
    assert_ne!(digest(&ACCEPTANCE.replace("./e2e add", "true")), digest(ACCEPTANCE));
}
