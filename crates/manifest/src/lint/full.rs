//! The further rules for plans that agents write.

use std::collections::{HashMap, HashSet};

use super::order::{Precedence, Why};
use super::{Lint, in_contract};
use crate::diagnostic::quote;
use crate::yaml::at;
use crate::{Acceptance, AcceptanceVersion, Node, PlanScale, Verification};

impl Lint<'_, '_> {
    pub(super) fn full(&mut self, acceptance: Option<&Acceptance>) {
        let has_action_ids = acceptance.is_some_and(|it| it.schema > AcceptanceVersion::V1);
        for (index, node) in self.nodes.iter().enumerate().skip(self.report.existing) {
            self.complete(index, node, acceptance.is_some());
            if has_action_ids && !node.contract.acceptance.is_empty() {
                self.report
                    .error(&in_contract(index, "acceptance"), "is only for v1 acceptance documents")
                    .help("use `acceptance_claims` and `acceptance_contributions`");
            }
            for target in node.contract.commands().filter_map(|command| bare_go_package(command)) {
                self.report
                    .error(
                        at!["nodes", index, "contract"],
                        format!("gives `go` the package {}", quote(&target)),
                    )
                    .help("start a local package with `./`");
            }
        }
        if self.is_repair() {
            return;
        }
        self.shared_scopes();
        if let Some(acceptance) = acceptance {
            self.technical_requirements(acceptance);
        }
        if self.meta.plan_scale == Some(PlanScale::Standard) {
            self.interfaces();
            self.closeout();
        }
    }

    /// Nodes that list one path must be in sequence.
    fn shared_scopes(&mut self) {
        let mut latest = HashMap::new();
        for &then in self.graph.order.iter().flatten() {
            for scope in &self.nodes[then].contract.scope_paths {
                let Some(other) = latest.insert(scope, then).filter(|&it| it != then) else {
                    continue;
                };
                self.precedences.push(Precedence { first: other, then, why: Why::Scope(scope) });
            }
        }
    }

    /// A repair needs no description, scope or typed boundary: it may touch any node's work.
    fn complete(&mut self, index: usize, node: &Node, has_flows: bool) {
        let is_new_plan = !self.is_repair();
        let description = node.description.as_deref().unwrap_or_default();
        if is_new_plan {
            self.report.require(at!["nodes", index, "description"], description);
        }
        if description.to_lowercase().contains("smallest independently pr-able") {
            self.report
                .error(at!["nodes", index, "description"], "is a stock phrase")
                .help("say what this node does");
        }
        let contract = &node.contract;
        // With `produces` or `consumes`, a missing mode is an error at every level.
        let needs_no_mode = contract.produces.is_empty() && contract.consumes.is_none();
        for (key, is_missing) in [
            ("objective", contract.is_empty()),
            ("source_of_truth", contract.source_of_truth.is_empty()),
            ("non_goals", contract.non_goals.is_empty()),
            ("verification_commands", contract.verification_commands.is_empty()),
            ("integration_gates", contract.integration_gates.is_empty()),
            ("scope_paths", is_new_plan && contract.scope_paths.is_empty()),
        ] {
            if is_missing {
                self.report.missing(&in_contract(index, key));
            }
        }
        if is_new_plan && contract.evidence_mode.is_none() && needs_no_mode {
            self.report
                .missing(&in_contract(index, "evidence_mode"))
                .help("write `fixture`, `artifact` or `live`");
        }
        if is_new_plan && contract.consumes.is_none() {
            self.report
                .missing(&in_contract(index, "consumes"))
                .help("write `[]` if it uses no other node's artifacts");
        }
        if has_flows && !contract.bears_on_acceptance() {
            let predicate =
                "needs `acceptance_claims`, `acceptance_contributions` or `acceptance_refs`";
            self.report.error(at!["nodes", index, "contract"], predicate);
        }
    }

    fn technical_requirements(&mut self, acceptance: &Acceptance) {
        let ids = || acceptance.in_scope(Verification::Technical).map(|(_, it)| &it.id);
        let known: HashSet<_> = ids().collect();
        let mut owned = HashSet::new();
        for (index, node) in self.nodes.iter().enumerate() {
            for (entry, id) in node.contract.requirement_refs.iter().enumerate() {
                owned.insert(id);
                if !known.contains(id) {
                    let predicate = format!(
                        "names {}, which is not an in-scope technical requirement",
                        quote(id)
                    );
                    self.report
                        .error(at![in_contract(index, "requirement_refs"); entry], predicate);
                }
            }
        }
        for id in ids().filter(|id| !owned.contains(id)) {
            self.report
                .error(at!["nodes"], format!("has no owner for the requirement {}", quote(id)))
                .help("name it in a node's `requirement_refs`");
        }
    }

    /// Each input names the interfaces that it needs, and the design describes each of those.
    /// A plan that names no interface at all is left alone.
    fn interfaces(&mut self) {
        let mut products = self.nodes.iter().flat_map(|node| &node.contract.produces);
        if products.all(|product| product.provides.is_empty()) {
            return;
        }
        let mut needed = HashSet::new();
        for (index, node) in self.nodes.iter().enumerate() {
            for (entry, input) in node.contract.consumes.iter().flatten().enumerate() {
                if input.requires.is_empty() {
                    self.report.missing(at![in_contract(index, "consumes"); entry, "requires"]);
                }
                needed.extend(input.requires.iter().map(|id| (&input.artifact_id, id)));
            }
        }
        for (index, node) in self.nodes.iter().enumerate() {
            for (entry, product) in node.contract.produces.iter().enumerate() {
                for (number, interface) in product.provides.iter().enumerate() {
                    if needed.contains(&(&product.artifact_id, &interface.id)) {
                        let path =
                            at![in_contract(index, "produces"); entry, "provides", number, "ref"];
                        self.report
                            .require(path, interface.reference.as_deref().unwrap_or_default());
                    }
                }
            }
        }
    }

    fn closeout(&mut self) {
        let Some(id) = &self.meta.closeout_node else {
            self.report
                .missing(at!["meta", "closeout_node"])
                .help("a standard plan ends in one node");
            return;
        };
        if let Some(&then) = self.graph.index.get(id.as_str()) {
            let others = (0..self.nodes.len()).filter(|&first| first != then);
            self.precedences.extend(others.map(|first| Precedence {
                first,
                then,
                why: Why::Closeout,
            }));
        }
    }
}

/// A local package that `go` would look for in its standard library, for want of a `./`.
fn bare_go_package(command: &str) -> Option<String> {
    let words = command.contains("go").then(|| shlex::split(command))??;
    words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|")).find_map(|words| {
        let is_go = |pair: &[String]| {
            pair[0] == "go" && ["build", "list", "run", "test"].contains(&pair[1].as_str())
        };
        let is_bare =
            |word: &&String| ["cmd/", "internal/", "pkg/"].iter().any(|it| word.starts_with(it));
        words[words.windows(2).position(is_go)?..].iter().find(is_bare).cloned()
    })
}
