//! A validated graph of nodes.

use std::collections::HashMap;
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};

use crate::Node;

/// Nodes with distinct ids, known prerequisites and no cycle, in manifest order.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    nodes: Vec<Arc<Node>>,
}

/// Why a list of nodes is not a plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    /// Two nodes share an id.
    #[error("two nodes have the id `{0}`; rename one")]
    Duplicate(String),
    /// A prerequisite names no node.
    #[error("node `{node}` is blocked by `{prerequisite}`, which is not a node")]
    Unknown {
        /// The dependant.
        node: String,
        /// What it names.
        prerequisite: String,
    },
    /// These nodes wait for each other.
    #[error("these nodes wait for each other: {}", .0.join(" -> "))]
    Cycle(Vec<String>),
}

impl Plan {
    /// Validates the graph of `nodes`.
    pub fn new(nodes: impl IntoIterator<Item = Node>) -> Result<Self, PlanError> {
        let nodes: Vec<_> = nodes.into_iter().map(Arc::new).collect();
        let mut graph = DiGraph::<(), ()>::new();
        let mut index = HashMap::<&str, NodeIndex>::new();
        for node in &nodes {
            if index.insert(&node.id, graph.add_node(())).is_some() {
                return Err(PlanError::Duplicate(node.id.clone()));
            }
        }
        for (to, node) in nodes.iter().enumerate() {
            for id in &node.blocked_by {
                let from = index.get(id.as_str()).ok_or_else(|| PlanError::Unknown {
                    node: node.id.clone(),
                    prerequisite: id.clone(),
                })?;
                graph.add_edge(*from, NodeIndex::new(to), ());
            }
        }
        petgraph::algo::toposort(&graph, None)
            .map_err(|at| PlanError::Cycle(vec![nodes[at.node_id().index()].id.clone()]))?;
        Ok(Self { nodes })
    }

    /// The nodes, in manifest order.
    pub fn nodes(&self) -> &[Arc<Node>] {
        &self.nodes
    }
}
