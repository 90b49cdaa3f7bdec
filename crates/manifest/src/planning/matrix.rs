//! The responsibility matrix: who answers for each flow.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::{Acceptance, Plan};

/// How many of an owner's prerequisites a row names.
const MOST_UPSTREAM: usize = 16;

/// Who answers for one flow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MatrixRow {
    /// The flow.
    pub flow_id: String,
    /// The nodes that prove it end to end.
    pub full_claim_owners: Vec<String>,
    /// How many business actions it has.
    pub business_action_count: usize,
    /// How many of those some node implements.
    pub contributed_business_action_count: usize,
    /// The nodes that implement them.
    pub contribution_owners: Vec<String>,
    /// The owners' prerequisites, direct or not: the 16 nearest.
    pub full_owner_dependency_closure: Vec<String>,
    /// Whether there are more of those.
    pub closure_is_cut: bool,
    /// The business actions that no node implements.
    pub missing_business_action_ids: Vec<String>,
    /// The nodes that name it for tracing only.
    pub trace_nodes: Vec<String>,
}

/// One row for each flow, in the document's order.
pub fn responsibility_matrix(plan: &Plan, acceptance: &Acceptance) -> Vec<MatrixRow> {
    let mut rows = HashMap::<&str, MatrixRow>::new();
    let mut contributed = HashSet::new();
    let enter = |list: &mut Vec<String>, id: &String| {
        if list.last() != Some(id) {
            list.push(id.clone());
        }
    };
    for node in plan.nodes() {
        for flow in node.contract.claims() {
            enter(&mut rows.entry(flow).or_default().full_claim_owners, &node.id);
        }
        for flow in &node.contract.acceptance_refs {
            enter(&mut rows.entry(flow).or_default().trace_nodes, &node.id);
        }
        for part in &node.contract.acceptance_contributions {
            enter(&mut rows.entry(&part.flow_id).or_default().contribution_owners, &node.id);
            contributed.extend(part.action_ids.iter().map(|id| (&part.flow_id, id.as_str())));
        }
    }
    let prerequisites =
        plan.nodes().iter().map(|it| (it.id.as_str(), &it.blocked_by[..])).collect();
    let rows = acceptance.flows.iter().map(|flow| {
        let mut row = rows.remove(flow.id.as_str()).unwrap_or_default();
        let missing = flow.business_actions().filter(|&id| !contributed.contains(&(&flow.id, id)));
        row.flow_id = flow.id.clone();
        row.missing_business_action_ids = missing.map(str::to_owned).collect();
        row.business_action_count = flow.business_actions().count();
        row.contributed_business_action_count =
            row.business_action_count - row.missing_business_action_ids.len();
        (row.full_owner_dependency_closure, row.closure_is_cut) =
            upstream(&row.full_claim_owners, &prerequisites);
        row
    });
    rows.collect()
}

/// The nearest prerequisites of `owners`, and whether there are more.
fn upstream(owners: &[String], prerequisites: &HashMap<&str, &[String]>) -> (Vec<String>, bool) {
    let mut found = Vec::new();
    for next in 0.. {
        let Some(id) = owners.get(next).or_else(|| found.get(next - owners.len())) else { break };
        for id in prerequisites.get(id.as_str()).copied().unwrap_or_default() {
            if !found.contains(id) {
                if found.len() == MOST_UPSTREAM {
                    return (found, true);
                }
                found.push(id.clone());
            }
        }
    }
    (found, false)
}
