//! The gates of planning on a large plan: both documents are parsed and linted, and the
//! responsibility matrix and the advice are made.

use std::path::Path;
use std::time::Instant;

use omac_manifest::{Config, Context, build, gate_acceptance, gate_manifest};

use crate::graphs::Shape;
use crate::measure::{Cost, head, median};

const NODES: usize = 5_000;
const ACTIONS_OF_A_NODE: usize = 4;

/// Node `n` contributes to the flow `n % flows`.
fn acceptance(flows: usize) -> String {
    let action = |(n, k)| {
        format!(
            "  - id: act-{n}-{k}
    kind: business-action
    step: Use feature {k} of part {n}
    how: Send a request to /part/{n}/{k}
    expected: The answer of part {n} holds feature {k}
"
        )
    };
    let flow = |flow| {
        let ids =
            (flow..NODES).step_by(flows).flat_map(|n| (0..ACTIONS_OF_A_NODE).map(move |k| (n, k)));
        format!(
            "- id: flow-{flow}\n  name: Flow {flow}\n  actions:\n{}",
            String::from_iter(ids.map(action))
        )
    };
    format!("schema: omac.acceptance/v2\nflows:\n{}", String::from_iter((0..flows).map(flow)))
}

/// The last node closes the plan. It claims every flow, unless each node has a flow of its own.
fn manifest(shape: Shape, flows: usize) -> String {
    let names = |prefix: &str, numbers: Vec<usize>| {
        Vec::from_iter(numbers.iter().map(|it| format!("{prefix}-{it}"))).join(", ")
    };
    let mut is_awaited = vec![false; NODES];
    let node = |n| {
        let (mut before, mut claims) = (shape.prerequisites(n), Vec::new());
        if n == NODES - 1 {
            before = (0..n).filter(|&it| !is_awaited[it]).collect();
            claims = (0..flows).collect();
        }
        before.iter().for_each(|&it| is_awaited[it] = true);
        let (before, flow) = (names("part", before), n % flows);
        let claims = names("flow", if flows == NODES { vec![n] } else { claims });
        let actions = names(&format!("act-{n}"), (0..ACTIONS_OF_A_NODE).collect());
        format!(
            "- id: part-{n}
  description: Implement part {n} against the shared contracts, with its tests.
  blocked_by: [{before}]
  contract:
    objective: Deliver part {n}, with validation of its input and stable errors.
    source_of_truth: [docs/design.md#part-{n}]
    non_goals: [Do not change the public API of any other part.]
    acceptance_claims: [{claims}]
    acceptance_contributions:
    - flow_id: flow-{flow}
      action_ids: [{actions}]
    verification_commands: [python -m pytest tests/test_part_{n}.py]
    integration_gates:
    - name: part-{n}-gate
      layer: L1
      delivery_goal: Part {n} works together with its prerequisites.
      source_of_truth: [docs/design.md#part-{n}]
      covers: [part-{n}]
      acceptance_refs: [flow-{flow}]
      commands: [python -m pytest tests/integration/test_part_{n}.py]
    scope_paths: [src/part_{n}/**, tests/test_part_{n}.py]
    evidence_mode: fixture
    consumes: []
"
        )
    };
    format!(
        "meta:\n  closeout_node: part-{}\nnodes:\n{}",
        NODES - 1,
        String::from_iter((0..NODES).map(node))
    )
}

pub fn gates() {
    head(&["Graph", "Nodes", "Flows", "Actions", "Text", "Time"]);
    let (config, file) = (Config::default(), Path::new("bench.yaml"));
    let context = build!(Context { reviewers: vec!["charlie".into()], ..Context::new(&config) });
    let shapes = [Shape::Chain, Shape::Wide, Shape::Layers, Shape::Random];
    let cases = shapes.map(|shape| (shape, 100)).into_iter();
    for (shape, flows) in cases.chain([(Shape::Chain, NODES), (Shape::Wide, 1)]) {
        let (acceptance, manifest) = (acceptance(flows), manifest(shape, flows));
        let cost = median(5, || {
            let started = Instant::now();
            let known = gate_acceptance(&acceptance, file, &config.plan).unwrap().acceptance;
            let passed = gate_manifest(&manifest, file, Some(&known), &config.plan, &context);
            let seconds = started.elapsed().as_secs_f64();
            let rows = passed.unwrap().matrix.into_iter();
            let contributed: usize = rows.map(|row| row.contributed_business_action_count).sum();
            assert_eq!(contributed, NODES * ACTIONS_OF_A_NODE);
            Cost { seconds, megabytes: (acceptance.len() + manifest.len()) as f64 / 1e6 }
        });
        let (actions, Cost { seconds, megabytes }) = (NODES * ACTIONS_OF_A_NODE, cost);
        println!(
            "| {shape:?} | {NODES} | {flows} | {actions} | {megabytes:.1} MB | {seconds:.3} s |"
        );
    }
}
