use std::collections::BTreeSet;
use std::path::Path;

use omac_manifest::{Context, Diagnostics, Level, Manifest, build};
use proptest::prelude::*;

use crate::hostile::seeded;
use crate::{ACCEPTANCE, FULL, assert_errors, context, parse, parse_acceptance, shape};

/// Lints the sample after one replacement.
fn edited(from: &str, to: &str, level: Level) -> Result<Manifest, Diagnostics> {
    assert!(FULL.contains(from), "{from}");
    let acceptance = parse_acceptance(ACCEPTANCE).ok();
    let context =
        build!(Context { level, root: Some(env!("CARGO_MANIFEST_DIR").into()), ..context() });
    Manifest::parse(&FULL.replacen(from, to, 1), Path::new("plan.yaml"), acceptance, &context)
}

#[test]
fn the_sample_meets_the_full_lint() {
    let manifest =
        edited("coverage_gate: 80", "required_contracts: src/lib.rs", Level::Full).unwrap();
    assert!(manifest.notices.is_empty());
}

#[test]
fn a_gate_without_commands_is_a_notice_unless_an_agent_wrote_it() {
    let notices = edited("[make cart]", "[]", Level::Written).unwrap().notices;
    assert!(notices.to_string().contains("has no `commands`"), "{notices}");
    let empty = "`contract.integration_gates[0].commands` is empty";
    assert_errors(edited("[make cart]", "[]", Level::Full), &[empty]);
}

#[test]
fn what_is_written_must_be_well_formed_at_every_level() {
    let gate = "coverage_gate: 80";
    let cases: &[(&str, &str, &[&str])] = &[
        ("closeout_node: checkout", "closeout_node: chekout", &["did you mean `checkout`?"]),
        ("omac_schema: 3", "omac_schema: 4", &["`meta.omac_schema` is above 3"]),
        ("pr_base: main", "pr_base: a..b", &["not a valid branch name"]),
        (gate, "pr_base: --force", &["not a valid branch name"]),
        (
            "worker: ada",
            "worker: zed",
            &["node cart: `worker` names `zed`, which is not in the agent pool"],
        ),
        ("reviewer: bob", "reviewer: ada", &["`reviewer` must differ from the worker"]),
        ("reviewer: bob", "reviewer: ''", &["`reviewer` is empty"]),
        ("[cart]", "[cart, nope]", &["node checkout: `blocked_by[1]` names `nope`"]),
        ("worker: ada", "blocked_by: checkout", &["makes a cycle: cart -> checkout -> cart"]),
        (gate, "coverage_gate: 101", &["from 0 to 100"]),
        (gate, "coverage_gate: true", &["must be a number, but is `true`"]),
        (gate, "required_contracts: [nope.md]", &["`nope.md`, which does not exist"]),
        (
            gate,
            "supersedes: [cart, nope]",
            &["names the node itself", "`nope`, which is not a node"],
        ),
        (gate, "defect_refs: [d, d]", &["repeats `d`"]),
        ("cart/**", "'cart/[a'", &["not a valid glob"]),
        ("name: cart-gate", "title: x", &["`contract.integration_gates[0].name` is missing"]),
        ("[make cart]", "[' ']", &["commands[0]` is empty"]),
        ("{coverage_percent: 87.5, clean: true}", "[1]", &["required_metrics` must be a map"]),
        ("non_goals: [Refunds]", "acceptance: [buy]", &["cannot be mixed"]),
        ("[add-item]", "[add-item, add-item]", &["repeats `add-item`"]),
        ("evidence_mode: fixture", "x-mode: 1", &["`contract.evidence_mode` is missing"]),
        ("evidence_mode: fixture", "evidence_mode: real", &["one of fixture, artifact, live"]),
        ("consumes: []", "consumes:", &["`contract.consumes` must not be null"]),
        ("evidence_mode: artifact, ", "", &["consumes[0].evidence_mode` is missing"]),
        (
            "non_goals: [Refunds]",
            "produces: [{artifact_id: cart-api}]",
            &["which `cart` produces too"],
        ),
        (
            "{artifact_id: cart-api, producer",
            "{artifact_id: x, producer",
            &["`cart` does not produce"],
        ),
        ("requires: [total]", "requires: [tax]", &["`tax`, which `cart` does not provide"]),
        (
            "[total]}",
            "[total]}\n        - {artifact_id: cart-api, producer: cart}",
            &["repeats `cart-api`"],
        ),
        (
            "[cart]",
            "[]",
            &["the producer of `cart-api`", "registers in `routes`", "its flow `buy`"],
        ),
        ("registers: [routes]", "registers: [jobs]", &["not in `meta.registries`"]),
        ("guard: checkout", "guard: cart", &["which the node guards itself"]),
        (
            "claims: [buy]",
            "claims: [sell]",
            &["no owner for the flow `buy`", "`sell`, which is not a flow"],
        ),
        (
            gate,
            "acceptance_claims: buy",
            &["node checkout: `contract.acceptance_claims` claims `buy`, as `cart` does"],
        ),
        (
            "[add-item]",
            "[start]",
            &["no contributor for `add-item`", "`start`, which is not a business action"],
        ),
    ];
    for (from, to, parts) in cases {
        assert_errors(edited(from, to, Level::Shape), parts);
    }
    let live_input =
        FULL.replace("mode: live", "mode: fixture").replace("mode: artifact", "mode: live");
    assert_errors(parse(&live_input, &shape()), &["which a `fixture` node cannot consume"]);
}

#[test]
fn only_the_full_level_asks_for_everything() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("pr_base: main", "title: x", &[]),
        ("non_goals: [Refunds]", "non_goals: []", &["`contract.non_goals` is empty"]),
        ("consumes: []", "x-a: 1", &["`contract.consumes` is missing"]),
        (
            "Turn a cart into an order.",
            "The smallest independently PR-able unit",
            &["stock phrase"],
        ),
        ("[checkout/**]", "[docs/cart.md]", &[]),
        ("./internal/cart", "-v internal/cart", &["gives `go` the package `internal/cart`"]),
        (
            "[R2]",
            "[R1]",
            &["no owner for the requirement `R2`", "`R1`, which is not an in-scope technical"],
        ),
        (", requires: [total]", "", &["consumes[0].requires` is missing"]),
        (", ref: docs/design.md", "", &["provides[0].ref` is missing"]),
        (
            "closeout_node: checkout",
            "closeout_node: cart",
            &["does not lead to `checkout`, as the closeout"],
        ),
        ("acceptance_claims:", "acceptance:", &["only for v1"]),
    ];
    for (from, to, parts) in cases {
        assert_errors(edited(from, to, Level::Written), &[]);
        assert_errors(edited(from, to, Level::Full), parts);
    }
}

#[test]
fn ids_must_be_usable() {
    let text = format!(
        "nodes: [{{id: ' '}}, {{id: \"a\\tb\"}}, {{id: -a}}, {{id: {}}}, {{}}, {{}}, 7]",
        "x".repeat(201)
    );
    let parts = [
        "is blank",
        "control character",
        "starts with `-`",
        "200 bytes",
        "node #5: `id` is missing",
        "node #6",
        "node #7: must be a map",
    ];
    assert_errors(parse(&text, &shape()), &parts);
}

#[test]
fn a_written_node_needs_an_objective_a_worker_and_a_verifier() {
    let alone = build!(Context { project_checks: false, ..context() });
    let reviewed = build!(Context { reviewers: vec!["bob".into()], ..alone.clone() });
    let mock = build!(Context { mock: true, ..alone.clone() });
    let no_workers = build!(Context { workers: Vec::new(), ..context() });
    let one_agent = build!(Context { reviewers: vec!["ada".into()], ..context() });
    let stranger = build!(Context { reviewers: vec!["zed".into()], ..context() });
    let task = "contract: {objective: x}";
    let cases: &[(&str, &Context, &[&str])] = &[
        ("contract: {objective: x, verification_commands: make}", &alone, &[]),
        (task, &alone, &["nothing verifies the node"]),
        (task, &mock, &["nothing verifies the node"]),
        (task, &context(), &[]),
        (task, &reviewed, &[]),
        (task, &no_workers, &["`worker` is missing"]),
        (task, &one_agent, &["both can only be `ada`"]),
        (task, &stranger, &["`roles.reviewers`, which names `zed`"]),
        ("worker: bob, title: x", &reviewed, &["both can only be `bob`"]),
        ("title: x", &reviewed, &[]),
        ("title: x", &context(), &["`contract.objective` is missing"]),
        ("title: x, contract: {non_goals: y}", &reviewed, &["`contract.objective` is missing"]),
        ("worker: ada", &reviewed, &["`contract.objective` is missing"]),
        ("worker: ada", &mock, &[]),
    ];
    for (keys, context, parts) in cases {
        assert_errors(parse(&format!("nodes: [{{id: a, {keys}}}]"), context), parts);
    }
}

/// Node `i` is blocked by `graph[i].0` and consumes the artifact of `graph[i].1`.
pub fn consumers(graph: impl IntoIterator<Item = (Vec<usize>, usize)>) -> String {
    let nodes = graph.into_iter().enumerate().map(|(id, (blocked_by, from))| {
        format!(
            "- {{id: {id}, blocked_by: {blocked_by:?}, contract: {{evidence_mode: live, produces: [{{artifact_id: {id}}}], \
             consumes: [{{artifact_id: {from}, producer: {from}, evidence_mode: live}}]}}}}\n"
        )
    });
    format!("nodes:\n{}", nodes.collect::<String>())
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_producer_is_upstream_exactly_when_a_plain_search_finds_it(
        picks in prop::collection::vec((prop::collection::vec(1..40_usize, 0..4), 0..90_usize), 1..700),
    ) {
        let mut graph = Vec::new();
        let mut upstream = Vec::<BTreeSet<usize>>::new();
        for (id, (distances, from)) in picks.into_iter().enumerate() {
            let blocked_by: Vec<_> = distances.iter().filter_map(|&back| id.checked_sub(back)).collect();
            upstream.push(blocked_by.iter().flat_map(|it| upstream[*it].iter().chain([it])).copied().collect());
            graph.push((blocked_by, id.saturating_sub(from)));
        }
        let wanted: Vec<_> = (0..graph.len())
            .filter(|&id| !upstream[id].contains(&graph[id].1))
            .map(|id| format!("node {id}: `blocked_by` does not lead to"))
            .collect();
        assert_errors(parse(&consumers(graph), &shape()), &wanted.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn a_threshold_that_nobody_judges_and_a_prerequisite_on_another_branch_get_one_notice() {
    let notices = |a: &str, b: &str| {
        let node = |id, more| format!("- {{id: {id}, contract: {{objective: o, {more}}}");
        let (a, b, c) = (node("a", a), node("b", b), node("c", b));
        let text = format!("nodes:\n{a}}}\n{b}, blocked_by: a}}\n{c}, blocked_by: a}}");
        let notices = parse(&text, &context()).unwrap().notices;
        notices.iter().map(|it| it.one_line()).collect::<Vec<_>>()
    };
    assert!(notices("pr_base: main", "pr_base: main, coverage_gate: 0").is_empty());
    for (found, part) in [
        (notices("", "coverage_gate: 90"), "is not enforced without a reviewer"),
        (notices("pr_base: main", ""), "names `a`, which lands on another branch"),
    ] {
        assert!(matches!(&found[..], [one] if one.contains(part)), "{found:?}");
    }
}
