//! What the operations do to the documents' values, as they are written.

use std::collections::{HashMap, HashSet};

use super::rules::RESPONSIBILITY;
use super::{Operation, OperationKind as Kind};
use crate::yaml::Yaml;

fn id_of(item: &Yaml) -> Option<&str> {
    item.get("id")?.text()
}

/// Applies the operations, each with its written form. `places` gives each node's position.
pub(super) fn manifest<'a>(
    root: &mut Yaml,
    operations: impl Iterator<Item = (&'a Operation, &'a Yaml)>,
    places: &HashMap<&str, usize>,
) {
    let nodes = root.slot("nodes").items_mut();
    for (operation, written) in operations {
        let given = |key| written.get(key).cloned().unwrap_or_default();
        let node = places.get(operation.node.as_str()).and_then(|&at| nodes.get_mut(at));
        match (operation.op, node) {
            (Kind::Add, _) => nodes.push(given("value")),
            (Kind::Remove, Some(node)) => *node = Yaml::Null,
            (Kind::Update, Some(node)) => {
                for (key, value) in given("set").entries() {
                    node.set(key, value.clone());
                }
            }
            (Kind::UpdateResponsibility, Some(node)) => {
                let contract = node.slot("contract");
                contract.set("acceptance", Yaml::Null);
                for key in RESPONSIBILITY {
                    let is_none = given(key) == Yaml::List(Vec::new());
                    if !is_none || contract.get(key).is_some() {
                        contract.set(key, given(key));
                    }
                }
                for patch in given("integration_gate_responsibility_patches").items() {
                    let name = patch.get("name").and_then(Yaml::text);
                    let gates = contract.slot("integration_gates").items_mut().iter_mut();
                    for gate in gates.filter(|it| it.get("name").and_then(Yaml::text) == name) {
                        let flows = patch.get("acceptance_refs").cloned().unwrap_or_default();
                        gate.set("acceptance_refs", flows);
                    }
                }
            }
            _ => {}
        }
    }
    nodes.retain(|node| *node != Yaml::Null);
}

/// Applies an `update-acceptance` that is not given as text.
pub(super) fn acceptance(root: &mut Yaml, operation: &Operation, written: &Yaml) {
    if !operation.document.is_null() {
        *root = written.get("document").cloned().unwrap_or_default();
        return;
    }
    let removed: HashSet<_> = operation.remove_flows.iter().map(String::as_str).collect();
    root.slot("flows")
        .items_mut()
        .retain(|flow| id_of(flow).is_none_or(|id| !removed.contains(id)));
    for key in ["flows", "requirements"] {
        let given = written.get(key).map(Yaml::items).unwrap_or_default();
        if given.is_empty() {
            continue;
        }
        let mut new: HashMap<_, _> = given.iter().filter_map(|it| Some((id_of(it)?, it))).collect();
        let items = root.slot(key).items_mut();
        for item in items.iter_mut() {
            if let Some(replacement) = id_of(item).and_then(|id| new.remove(id)) {
                *item = replacement.clone();
            }
        }
        items.extend(
            given.iter().filter(|it| id_of(it).is_some_and(|id| new.contains_key(id))).cloned(),
        );
    }
}
