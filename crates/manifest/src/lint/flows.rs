//! Rules on how the nodes share out the flows of the acceptance document.

use std::collections::HashMap;

use super::order::{Precedence, Why};
use super::{Lint, in_contract};
use crate::diagnostic::quote;
use crate::yaml::{Step, at};
use crate::{Acceptance, Flow};

/// Who answers for a flow.
#[derive(Default)]
struct Row<'a> {
    owners: Vec<usize>,
    contributors: Vec<usize>,
    /// Each business action, and whether a node contributes it.
    actions: HashMap<&'a str, bool>,
}

type Rows<'a> = HashMap<&'a str, Row<'a>>;

impl<'a> Lint<'a, '_> {
    pub(super) fn flows(&mut self, acceptance: &'a Acceptance) {
        let mut rows = Rows::new();
        for flow in &acceptance.flows {
            let actions = flow.business_actions().map(|id| (id, false)).collect();
            rows.insert(&flow.id, Row { actions, ..Row::default() });
        }
        for node in 0..self.nodes.len() {
            self.enter(node, &mut rows);
        }
        // With only `acceptance`, several nodes may claim a flow and none need to. A repair may
        // name flows that have their owner.
        if !self.is_repair() && self.nodes.iter().any(|node| node.contract.shares_out_acceptance())
        {
            for flow in &acceptance.flows {
                if let Some(row) = rows.remove(flow.id.as_str()) {
                    self.flow(flow, row);
                }
            }
        }
    }

    fn enter(&mut self, node: usize, rows: &mut Rows<'a>) {
        let contract = &self.nodes[node].contract;
        for (key, ids, is_claim) in [
            ("acceptance", &contract.acceptance, true),
            ("acceptance_claims", &contract.acceptance_claims, true),
            ("acceptance_refs", &contract.acceptance_refs, false),
        ] {
            for (index, id) in ids.iter().enumerate() {
                match rows.get_mut(id.as_str()) {
                    Some(row) if is_claim => row.owners.push(node),
                    Some(_) => {}
                    None => self.unknown_flow(at![in_contract(node, key); index], id),
                }
            }
        }
        for (index, contribution) in contract.acceptance_contributions.iter().enumerate() {
            let path = at![in_contract(node, "acceptance_contributions"); index];
            let flow = contribution.flow_id.as_str();
            let Some(row) = rows.get_mut(flow) else {
                self.unknown_flow(at![path; "flow_id"], flow);
                continue;
            };
            row.contributors.push(node);
            for (index, id) in contribution.action_ids.iter().enumerate() {
                if let Some(is_contributed) = row.actions.get_mut(id.as_str()) {
                    *is_contributed = true;
                } else {
                    let predicate = format!(
                        "names {}, which is not a business action of {}",
                        quote(id),
                        quote(flow)
                    );
                    self.report.error(at![path; "action_ids", index], predicate);
                }
            }
        }
    }

    fn unknown_flow(&mut self, path: &[Step<'_>], id: &str) {
        if !id.trim().is_empty() {
            let predicate =
                format!("names {}, which is not a flow of the acceptance document", quote(id));
            self.report.error(path, predicate);
        }
    }

    fn flow(&mut self, flow: &'a Flow, mut row: Row<'a>) {
        let name = quote(&flow.id);
        row.owners.dedup();
        row.contributors.dedup();
        match row.owners[..] {
            [] => self
                .report
                .error(at!["nodes"], format!("has no owner for the flow {name}"))
                .help("name it in the `acceptance_claims` of the node that proves it"),
            [then] => {
                let others = row.contributors.iter().filter(|&&first| first != then);
                let precedence = |&first| Precedence { first, then, why: Why::Flow(&flow.id) };
                self.precedences.extend(others.map(precedence));
            }
            [first, ref others @ ..] => {
                let predicate = format!("claims {name}, as {} does", quote(&self.nodes[first].id));
                for &other in others {
                    self.report
                        .error(&in_contract(other, "acceptance_claims"), &predicate)
                        .help("a flow has one owner; other nodes contribute to it");
                }
            }
        }
        let left: Vec<_> = flow
            .business_actions()
            .filter(|id| row.actions.get(id) == Some(&false))
            .map(quote)
            .collect();
        if !left.is_empty() {
            self.report
                .error(
                    at!["nodes"],
                    format!("has no contributor for {} of the flow {name}", left.join(", ")),
                )
                .help("name each in the `acceptance_contributions` of the node that implements it");
        }
    }
}
