//! The prerequisite graph of a list of nodes, and what is wrong with it.

// `Plan::new` needs only the first fault; the rest is for the lint.
#![cfg_attr(not(feature = "read"), allow(dead_code))]

use std::collections::HashMap;
use std::sync::Arc;

use petgraph::Direction::Incoming;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::Node;

/// Something that keeps nodes from being a plan. Nodes are named by their position.
pub(crate) enum Fault {
    Duplicate {
        first: usize,
        second: usize,
    },
    /// This entry of the node's `blocked_by` names no node.
    Unknown {
        node: usize,
        entry: usize,
    },
    /// Each is blocked by the next; the last is the first again.
    Cycle(Vec<usize>),
}

pub(crate) struct Graph<'a> {
    /// The position of the first node with each id.
    pub index: HashMap<&'a str, usize>,
    /// Prerequisites before dependants. `None` when there is a cycle.
    pub order: Option<Vec<usize>>,
    pub faults: Vec<Fault>,
    edges: DiGraph<(), ()>,
}

impl<'a> Graph<'a> {
    pub fn new(nodes: &'a [Arc<Node>]) -> Self {
        let mut edges = DiGraph::with_capacity(nodes.len(), nodes.len());
        let mut index = HashMap::with_capacity(nodes.len());
        let mut faults = Vec::new();
        for (second, node) in nodes.iter().enumerate() {
            edges.add_node(());
            let first = *index.entry(node.id.as_str()).or_insert(second);
            if first != second {
                faults.push(Fault::Duplicate { first, second });
            }
        }
        for (node, dependant) in nodes.iter().enumerate() {
            for (entry, id) in dependant.blocked_by.iter().enumerate() {
                match index.get(id.as_str()) {
                    Some(&from) => {
                        edges.add_edge(NodeIndex::new(from), NodeIndex::new(node), ());
                    }
                    None => faults.push(Fault::Unknown { node, entry }),
                }
            }
        }
        let order = toposort(&edges, None).ok();
        let order = order.map(|order| order.into_iter().map(NodeIndex::index).collect());
        let mut graph = Self { index, order, faults, edges };
        if graph.order.is_none() {
            graph.find_cycles();
        }
        graph
    }

    pub fn prerequisites(&self, node: usize) -> impl Iterator<Item = usize> {
        self.edges.neighbors_directed(NodeIndex::new(node), Incoming).map(NodeIndex::index)
    }

    /// Records one cycle for each group of nodes that wait for each other.
    fn find_cycles(&mut self) {
        let count = self.edges.node_count();
        let mut group = vec![0; count];
        for (number, members) in kosaraju_scc(&self.edges).iter().enumerate() {
            members.iter().for_each(|member| group[member.index()] = number);
        }
        let mut walked = vec![false; count];
        let mut place_in_walk = vec![None; count];
        for start in 0..count {
            if std::mem::replace(&mut walked[group[start]], true) {
                continue;
            }
            // A walk that stays inside a group must come back to a node that it has seen.
            let mut walk = Vec::new();
            let mut next = Some(start);
            while let Some(node) = next {
                walk.push(node);
                if let Some(place) = place_in_walk[node].replace(walk.len() - 1) {
                    self.faults.push(Fault::Cycle(walk.split_off(place)));
                    break;
                }
                next = self.prerequisites(node).filter(|&other| group[other] == group[node]).min();
            }
        }
    }
}
