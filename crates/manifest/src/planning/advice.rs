//! What would make a valid plan a better one.

use std::collections::{HashMap, HashSet};

use super::scopes::{Overlap, overlaps};
use crate::diagnostic::quote;
use crate::graph::Graph;
use crate::lint::precedes;
use crate::{Diagnostic, Manifest, Severity};

/// How many pairs of nodes are named for each kind of advice.
const MOST_NAMED: usize = 8;
/// A critical path of fewer nodes gets no advice.
const LONG_PATH: usize = 4;

pub(super) fn on(manifest: &Manifest) -> Vec<Diagnostic> {
    let nodes = manifest.plan.nodes();
    let graph = Graph::new(nodes);
    let Some(order) = &graph.order else { return Vec::new() };
    let overlaps = overlaps(nodes, order);
    let pairs: Vec<_> = overlaps.iter().map(|overlap| overlap.nodes).collect();
    let holds = precedes(&graph, &pairs).unwrap_or_default();
    let (ordered, parallel): (Vec<_>, Vec<_>) = overlaps.iter().zip(holds).partition(|it| it.1);

    let mut advice = shared_scopes(manifest, parallel.iter().map(|it| it.0));
    let needed = needs(manifest, &graph, ordered.iter().map(|it| it.0.nodes));
    advice.extend(long_path(manifest, &graph, order, &needed));
    advice.iter_mut().for_each(|it| it.severity = Severity::Notice);
    advice
}

fn shared_scopes<'a>(
    manifest: &Manifest,
    overlaps: impl Iterator<Item = &'a Overlap<'a>>,
) -> Vec<Diagnostic> {
    let id = |node: usize| &manifest.plan.nodes()[node].id;
    let name = |scope: &str| quote(if scope.is_empty() { "." } else { scope });
    let mut seen = HashSet::new();
    let overlaps: Vec<_> = overlaps.filter(|overlap| seen.insert(overlap.nodes)).collect();
    let tell = |overlap: &&Overlap<'_>| {
        let (a, b) = overlap.nodes;
        let message = format!(
            "may run in parallel with {}, and their `scope_paths` overlap: {} lies within {}",
            quote(id(a.min(b))),
            name(overlap.narrow),
            name(overlap.wide)
        );
        let help = "narrow the paths, or make one node wait for the other";
        manifest.error_at(id(a.max(b)), &message).with_help(help)
    };
    let mut advice: Vec<_> = overlaps.iter().take(MOST_NAMED).map(tell).collect();
    if overlaps.len() > MOST_NAMED {
        let message =
            format!("{} more pairs of parallel nodes overlap", overlaps.len() - MOST_NAMED);
        advice.push(Diagnostic::error(&manifest.path, message));
    }
    advice
}

/// For each node, the nodes that the contracts give it a reason to wait for.
fn needs(
    manifest: &Manifest,
    graph: &Graph<'_>,
    shared_scopes: impl Iterator<Item = (usize, usize)>,
) -> Vec<Vec<usize>> {
    let nodes = manifest.plan.nodes();
    let index = |id: &String| graph.index.get(id.as_str()).copied();
    let mut needs = vec![Vec::new(); nodes.len()];
    shared_scopes.for_each(|(first, then)| needs[then].push(first));
    let mut owners = HashMap::new();
    for (at, node) in nodes.iter().enumerate() {
        owners.extend(node.contract.claims().iter().map(|flow| (flow, at)));
    }
    let registries = manifest.meta.registries.iter();
    let guards: HashMap<_, _> = registries.map(|it| (&it.id, index(&it.guard))).collect();
    let closeout = manifest.meta.closeout_node.as_ref().and_then(index);
    for (at, contract) in nodes.iter().map(|node| &node.contract).enumerate() {
        let producers = contract.consumes.iter().flatten().map(|input| &input.producer);
        needs[at].extend(producers.chain(&contract.supersedes).filter_map(index));
        let flows = contract.acceptance_contributions.iter();
        let owners = flows.filter_map(|part| owners.get(&part.flow_id).copied());
        let guards = contract.registers.iter().filter_map(|id| *guards.get(id)?);
        for then in owners.chain(guards).chain(closeout).filter(|&then| then != at) {
            needs[then].push(at);
        }
    }
    needs
}

/// Speaks when the edges that have a reason would make the path at least a third shorter.
fn long_path(
    manifest: &Manifest,
    graph: &Graph<'_>,
    order: &[usize],
    needs: &[Vec<usize>],
) -> Option<Diagnostic> {
    let id = |node: usize| &manifest.plan.nodes()[node].id;
    let (mut depth, mut least) = (vec![0; order.len()], vec![0; order.len()]);
    for &node in order {
        depth[node] = 1 + graph.prerequisites(node).map(|it| depth[it]).max().unwrap_or(0);
        least[node] = 1 + needs[node].iter().map(|&it| least[it]).max().unwrap_or(0);
    }
    let mut node = (0..order.len()).max_by_key(|&node| depth[node])?;
    let (length, least) = (depth[node], least.into_iter().max()?);
    if length < LONG_PATH || least * 3 > length * 2 {
        return None;
    }
    let mut needless = Vec::new();
    while let Some(before) = graph.prerequisites(node).max_by_key(|&it| depth[it]) {
        if !needs[node].contains(&before) {
            needless.push((before, node));
        }
        node = before;
    }
    needless.reverse();
    let edge = |&(first, then): &(_, _)| format!("{} for {}", quote(id(then)), quote(id(first)));
    let mut edges: Vec<_> = needless.iter().take(MOST_NAMED).map(edge).collect();
    if needless.len() > MOST_NAMED {
        edges.push(format!("and {} more", needless.len() - MOST_NAMED));
    }
    let message = format!(
        "the critical path has {length} nodes, and the contracts call for {least}. These wait for \
         a node with which they share no artifact, flow, registry or path: {}",
        edges.join(", ")
    );
    let mut advice = Diagnostic::error(&manifest.path, message)
        .with_help("remove those `blocked_by` entries, or say in `consumes` what is needed");
    advice.line = manifest.line(id(needless.first()?.1));
    Some(advice)
}
