//! A validated graph of nodes.

use std::sync::Arc;

use crate::Node;
use crate::graph::{Fault, Graph};

/// Nodes with distinct ids, known prerequisites and no cycle, in manifest order.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    nodes: Vec<Arc<Node>>,
}

/// Why a list of nodes is not a plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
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
    /// Each of these nodes is blocked by the next; the last is the first again.
    #[error("these nodes wait for each other: {}", .0.join(" -> "))]
    Cycle(Vec<String>),
}

impl Plan {
    /// Validates the graph of `nodes`.
    pub fn new(nodes: impl IntoIterator<Item = Node>) -> Result<Self, PlanError> {
        let nodes: Vec<_> = nodes.into_iter().map(Arc::new).collect();
        let Some(fault) = Graph::new(&nodes).faults.into_iter().next() else {
            return Ok(Self { nodes });
        };
        let id = |node: usize| nodes[node].id.clone();
        Err(match fault {
            Fault::Duplicate { first, second: _ } => PlanError::Duplicate(id(first)),
            Fault::Unknown { node, entry } => PlanError::Unknown {
                node: id(node),
                prerequisite: nodes[node].blocked_by[entry].clone(),
            },
            Fault::Cycle(cycle) => PlanError::Cycle(cycle.into_iter().map(id).collect()),
        })
    }

    /// Wraps nodes whose [`Graph`] has no faults.
    #[cfg(feature = "read")]
    pub(crate) fn checked(nodes: Vec<Arc<Node>>) -> Self {
        Self { nodes }
    }

    /// The nodes, in manifest order.
    pub fn nodes(&self) -> &[Arc<Node>] {
        &self.nodes
    }
}
