//! Rules on what nodes hand to each other: artifacts and registries.

use std::collections::{HashMap, HashSet};

use super::order::{Precedence, Why};
use super::{Lint, distinct, in_contract};
use crate::diagnostic::quote;
use crate::yaml::{Step, at};
use crate::{Consumed, EvidenceMode};

const MODES: &str = "write `fixture`, `artifact` or `live`";

/// The interfaces of each artifact, by its producer and its id.
type Offers<'a> = HashMap<(usize, &'a str), HashSet<&'a str>>;

impl<'a> Lint<'a, '_> {
    pub(super) fn artifacts(&mut self) {
        let offers = self.products();
        for (node, contract) in self.nodes.iter().map(|node| &node.contract).enumerate() {
            let list = in_contract(node, "consumes");
            let has_boundary = contract.consumes.is_some() || !contract.produces.is_empty();
            if has_boundary && contract.evidence_mode.is_none() {
                self.report.missing(&in_contract(node, "evidence_mode")).help(MODES);
            }
            let mut seen = HashSet::new();
            for (index, input) in contract.consumes.iter().flatten().enumerate() {
                let path = at![list; index];
                if seen.insert((&input.artifact_id, &input.producer)) {
                    self.input(node, path, input, &offers);
                } else {
                    self.report.error(path, format!("repeats {}", quote(&input.artifact_id)));
                }
            }
        }
    }

    fn products(&mut self) -> Offers<'a> {
        let mut producers = HashMap::new();
        let mut offers = Offers::new();
        for (node, contract) in self.nodes.iter().map(|node| &node.contract).enumerate() {
            let list = in_contract(node, "produces");
            let ids = contract.produces.iter().map(|product| &product.artifact_id);
            distinct(self.report, &list, Some("artifact_id"), ids);
            for (index, product) in contract.produces.iter().enumerate() {
                let id = product.artifact_id.as_str();
                let interfaces = product.provides.iter().map(|interface| &interface.id);
                distinct(self.report, at![list; index, "provides"], Some("id"), interfaces.clone());
                offers.insert((node, id), interfaces.map(String::as_str).collect());
                let first = *producers.entry(id).or_insert(node);
                if first != node && !id.is_empty() {
                    let other = quote(&self.nodes[first].id);
                    self.report
                        .error(
                            at![list; index, "artifact_id"],
                            format!("is {}, which {other} produces too", quote(id)),
                        )
                        .help("an artifact has one producer");
                }
            }
        }
        offers
    }

    fn input(&mut self, node: usize, path: &[Step<'_>], input: &'a Consumed, offers: &Offers<'a>) {
        let is_fixture = self.nodes[node].contract.evidence_mode == Some(EvidenceMode::Fixture);
        match input.evidence_mode {
            None => self.report.missing(at![path; "evidence_mode"]).help(MODES),
            Some(EvidenceMode::Live) if is_fixture => self
                .report
                .error(
                    at![path; "evidence_mode"],
                    "is `live`, which a `fixture` node cannot consume",
                )
                .help("change one of the two modes"),
            _ => {}
        }
        distinct(self.report, at![path; "requires"], None, &input.requires);
        let id = input.artifact_id.as_str();
        self.report.require(at![path; "artifact_id"], id);
        let Some(first) = self.node_named(at![path; "producer"], &input.producer) else { return };
        self.precedences.push(Precedence { first, then: node, why: Why::Artifact(id) });
        let producer = || quote(&input.producer);
        let Some(offered) = offers.get(&(first, id)) else {
            if !id.trim().is_empty() {
                let predicate = format!("is {}, which {} does not produce", quote(id), producer());
                self.report
                    .error(at![path; "artifact_id"], predicate)
                    .help("add it to that node's `produces`");
            }
            return;
        };
        for (index, wanted) in input.requires.iter().enumerate() {
            if !offered.contains(wanted.as_str()) {
                let predicate =
                    format!("is {}, which {} does not provide", quote(wanted), producer());
                self.report
                    .error(at![path; "requires", index], predicate)
                    .help("add it to that artifact's `provides`");
            }
        }
    }

    pub(super) fn registries(&mut self) {
        let registries = &self.meta.registries;
        let list = at!["meta", "registries"];
        distinct(self.report, list, Some("id"), registries.iter().map(|registry| &registry.id));
        let mut guards = HashMap::new();
        for (index, registry) in registries.iter().enumerate() {
            guards
                .insert(&registry.id, self.node_named(at![list; index, "guard"], &registry.guard));
        }
        for (first, node) in self.nodes.iter().enumerate() {
            for (index, id) in node.contract.registers.iter().enumerate() {
                let problem = match guards.get(id) {
                    None => "which is not in `meta.registries`",
                    Some(&Some(guard)) if guard == first => "which the node guards itself",
                    Some(guard) => {
                        let precedence = |then| Precedence { first, then, why: Why::Registry(id) };
                        self.precedences.extend(guard.map(precedence));
                        continue;
                    }
                };
                let path = at![in_contract(first, "registers"); index];
                self.report.error(path, format!("names {}, {problem}", quote(id)));
            }
        }
    }
}
