//! What a receipt leaves open.

use super::{Node, Receipt};
use crate::text::label;

/// How many nodes a line names.
const NAMES: usize = 6;

type Holds<'a> = &'a dyn Fn(&Node) -> bool;

/// Every way in which a receipt shows less than it might.
pub fn caveats(receipt: &Receipt) -> Vec<String> {
    let landed = |node: &Node| !node.landings.is_empty();
    let found = |node: &Node, outcome| node.findings.iter().any(|it| it.outcome == outcome);
    let unconfined = |node: &Node| {
        node.agents.iter().any(|run| run.sandbox.as_ref().is_none_or(|it| it.backend.is_none()))
    };
    let basis =
        |node: &Node, basis| landed(node) && node.measures.iter().any(|it| it.basis == basis);
    let kinds: [(&str, Holds<'_>); 12] = [
        ("waived by a person", &|node| !node.waivers.is_empty()),
        ("abandoned", &|node| node.status == "abandoned"),
        ("imported", &|node| node.imported.is_some()),
        ("not reviewed", &|node| landed(node) && node.reviews.is_empty()),
        ("not seen by the integrity gates", &|node| landed(node) && node.proof.is_none()),
        ("unproven", &|node| landed(node) && node.proof.as_deref() == Some("unproven")),
        ("finding sent back and undone", &|node| found(node, "reworked")),
        ("finding answered by a reviewer", &|node| found(node, "answered")),
        ("attested, not observed", &|node| basis(node, "attested")),
        ("a measure is unverified", &|node| basis(node, "unverified")),
        ("flaky", &|node| !node.flaky.is_empty()),
        ("no sandbox", &unconfined),
    ];
    let of_nodes = kinds.into_iter().filter_map(|(what, holds)| {
        let ids: Vec<_> = receipt.nodes.iter().filter(|it| holds(it)).map(|it| &*it.id).collect();
        let (named, rest) = ids.split_at(ids.len().min(NAMES));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        (!ids.is_empty()).then(|| format!("{what}: {}{more}", named.join(", ")))
    });
    let closing = receipt.last_checks().flat_map(|it| &it.results);
    let excused = closing.filter_map(|ran| {
        let why = ran.excused.as_ref()?.replace('_', " ");
        Some(format!("fails, excused ({why}): {}", label(&ran.result.command)))
    });
    let waived = receipt.documents.iter().filter(|it| it.waived);
    let waived = waived.map(|it| format!("waived by a person: {}", it.id));
    let amended = receipt.amendments.iter().map(|it| format!("amended by {}", it.id));
    of_nodes.chain(excused).chain(waived).chain(amended).collect()
}
