//! Rules on the graph: distinct ids, known prerequisites, no cycle, and who must come first.

use super::{Lint, reach};
use crate::diagnostic::quote;
use crate::graph::Fault;
use crate::yaml::at;

/// The node `first` must be a prerequisite, direct or not, of the node `then`.
pub(super) struct Precedence<'a> {
    pub first: usize,
    pub then: usize,
    pub why: Why<'a>,
}

pub(super) enum Why<'a> {
    /// `first` produces this artifact, which `then` consumes.
    Artifact(&'a str),
    /// `first` contributes to this flow, which `then` claims.
    Flow(&'a str),
    /// `first` registers in this registry, which `then` guards.
    Registry(&'a str),
    /// Both list this scope path.
    Scope(&'a str),
    /// `then` is the closeout node.
    Closeout,
}

impl Lint<'_, '_> {
    pub(super) fn graph(&mut self) {
        let nodes = self.nodes;
        for fault in &self.graph.faults {
            match *fault {
                // A missing id has its own error.
                Fault::Duplicate { first, .. } if nodes[first].id.is_empty() => {}
                Fault::Duplicate { first, second } if first < self.report.existing => self
                    .report
                    .error(at!["nodes", second, "id"], "is the id of an existing node")
                    .help("list only new nodes, with new ids"),
                Fault::Duplicate { first, second } => {
                    let line = self.report.line(at!["nodes", first, "id"]);
                    self.report
                        .error(
                            at!["nodes", second, "id"],
                            format!("is a duplicate of the id on line {line}"),
                        )
                        .help("rename one of the nodes");
                }
                Fault::Unknown { node, entry } => {
                    self.node_named(
                        at!["nodes", node, "blocked_by", entry],
                        &nodes[node].blocked_by[entry],
                    );
                }
                Fault::Cycle(ref cycle) => {
                    let ids: Vec<_> = cycle.iter().map(|&node| nodes[node].id.as_str()).collect();
                    let entry = nodes[cycle[0]].blocked_by.iter().position(|id| id == ids[1]);
                    let path = at!["nodes", cycle[0], "blocked_by", entry.unwrap_or_default()];
                    self.report
                        .error(path, format!("makes a cycle: {}", ids.join(" -> ")))
                        .help("each of these is blocked by the next; remove one of the entries");
                }
            }
        }
    }

    pub(super) fn precedences(&mut self) {
        let pairs: Vec<_> = self.precedences.iter().map(|it| (it.first, it.then)).collect();
        let Some(holds) = reach::precedes(self.graph, &pairs) else { return };
        for (broken, _) in self.precedences.iter().zip(holds).filter(|(_, holds)| !holds) {
            let first = quote(&self.nodes[broken.first].id);
            let why = match broken.why {
                Why::Artifact(id) => format!("the producer of {}, which it consumes", quote(id)),
                Why::Flow(id) => format!("which contributes to its flow {}", quote(id)),
                Why::Registry(id) => format!("which registers in {}, which it guards", quote(id)),
                Why::Scope(path) => format!("which also has {} in its `scope_paths`", quote(path)),
                Why::Closeout => "as the closeout node must for every node".to_owned(),
            };
            self.report
                .error(
                    at!["nodes", broken.then, "blocked_by"],
                    format!("does not lead to {first}, {why}"),
                )
                .help(match broken.why {
                    Why::Scope(_) => format!("give the path to one node, or add {first}"),
                    _ => format!("add {first}, or a node that depends on it"),
                });
        }
    }
}
