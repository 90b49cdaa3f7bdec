//! Manifests of several shapes, with the full contracts that oh-my-multica's lint asks for.

use std::fmt::Write;

use omac_manifest::{Config, Context, Manifest, Plan};

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Each node waits for the one before.
    Chain,
    /// No node waits.
    Wide,
    /// Layers of ten, each node waiting for two of the layer before.
    Layers,
    /// One node, then 14 that wait for it, then one that waits for those, and so on.
    Fans,
    /// Each node waits for up to three of all those before it.
    Random,
}

impl Shape {
    pub fn prerequisites(self, node: usize) -> Vec<usize> {
        let mut before = match self {
            Self::Chain => Vec::from_iter(node.checked_sub(1)),
            Self::Layers if node >= 10 => vec![node - 10, node / 10 * 10 - 10 + (node + 3) % 10],
            Self::Wide | Self::Layers => Vec::new(),
            Self::Fans if node.is_multiple_of(15) => Vec::from_iter(node.saturating_sub(14)..node),
            Self::Fans => vec![node / 15 * 15],
            Self::Random => {
                let scatter =
                    |salt: usize| (node * 4 + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
                (0..scatter(3) % 4).filter_map(|salt| scatter(salt).checked_rem(node)).collect()
            }
        };
        before.sort_unstable();
        before.dedup();
        before
    }
}

/// Works for omac and for oh-my-multica 1.x.
pub const MOCK_CONFIG: &str = "\
engine: mock
workspace: mock-workspace
engine_extra: {MOCK_AUTO_COMPLETE_DELAY: '0', MOCK_AUTO_MERGE_ON_SUCCESS: 'true'}
roles: {workers: [alice, bob], reviewers: [charlie]}
defaults: {max_parallel: 4, poll_interval: 0}
";

pub fn plan(shape: Shape, nodes: usize) -> Plan {
    let context = Context::new(&Config::default());
    Manifest::parse(&manifest(shape, nodes), "bench.yaml".as_ref(), None, &context).unwrap().plan
}

/// The same graph for ninja, with `true` for each node.
pub fn ninja_file(shape: Shape, nodes: usize) -> String {
    let build = |node| {
        let before = shape.prerequisites(node).into_iter().map(|it| format!(" part-{it}"));
        format!("build part-{node}: nothing{}\n", String::from_iter(before))
    };
    format!("rule nothing\n  command = true\n{}", String::from_iter((0..nodes).map(build)))
}

pub fn manifest(shape: Shape, nodes: usize) -> String {
    let mut text = String::from("meta:\n  name: bench\nnodes:\n");
    for n in 0..nodes {
        let before: Vec<_> = shape.prerequisites(n).iter().map(|it| format!("part-{it}")).collect();
        let (before, worker) = (before.join(", "), ["alice", "bob"][n % 2]);
        let _ = write!(
            text,
            "\
- id: part-{n}
  title: Build part {n} of the service
  description: Implement part {n} against the shared contracts, with its tests.
  worker: {worker}
  reviewer: charlie
  blocked_by: [{before}]
  contract:
    objective: Deliver part {n}, with validation of its input and stable errors.
    source_of_truth:
    - docs/design.md#part-{n}
    acceptance:
    - flow-{n}
    non_goals:
    - Do not change the public API of any other part.
    verification_commands:
    - python -m pytest tests/test_part_{n}.py
    - ruff check src tests
    integration_gates:
    - name: part-{n}-gate
      layer: L1
      delivery_goal: Part {n} works together with its prerequisites.
      source_of_truth:
      - docs/design.md#part-{n}
      covers:
      - part-{n}
      acceptance_refs:
      - flow-{n}
      commands:
      - python -m pytest tests/integration/test_part_{n}.py
      required_metrics:
        coverage_percent: 90
      artifacts: []
    pr_base: main
    coverage_gate: 90
    scope_paths:
    - src/part_{n}.py
"
        );
    }
    text
}
