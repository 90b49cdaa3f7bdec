//! A receipt, for people.

use std::path::Path;

use omac_runtime::receipt::{Node, PublicKey, Receipt, Verified};
use omac_runtime::text::{label, quoted};
use omac_runtime::view::Snapshot;

use super::{count, facts, usage};

/// How many nodes a line names.
const NAMES: usize = 6;

type Holds<'a> = &'a dyn Fn(&Node) -> bool;

/// How to get a delivery's receipt.
pub fn hint(snapshot: &Snapshot) -> String {
    snapshot.command_line("receipt export", &["--output-file", "receipt.json"])
}

pub fn exported(receipt: &Receipt, key: &PublicKey, file: &Path) -> String {
    let file = file.to_string_lossy();
    let (what, next) = if receipt.simulated {
        ("a mock delivery".into(), "No command was run, so it will not verify.".into())
    } else if receipt.complete {
        (
            "a complete delivery".into(),
            format!("To check it: omac receipt verify {}", quoted(&file)),
        )
    } else {
        let what = format!("an unfinished delivery ({})", receipt.unfinished.join("; "));
        (what, "It will not verify. Export it again when the delivery is complete.".to_owned())
    };
    format!("Wrote {file}, the receipt of {what}.\n\n{}\n{next}", about(receipt, &key.to_string()))
}

pub fn verified(Verified { key, rerun, receipt, .. }: &Verified) -> String {
    let again = rerun.as_ref().map(|results| {
        let excused = results.iter().filter(|result| !result.passed()).count();
        let excused = if excused > 0 { format!(", {excused} excused") } else { String::new() };
        let passed = count(results.iter().filter(|result| result.passed()).count(), "command");
        format!("{passed} passed{excused}")
    });
    format!(
        "Verified: a complete delivery, signed by a trusted key, with its commits here.\n\n{}{}",
        about(receipt, key),
        facts([("Rerun", again.unwrap_or_default())]),
    )
}

/// What it is of, and every way in which it shows less than it might.
pub fn about(receipt: &Receipt, key: &str) -> String {
    let branches =
        receipt.branches.iter().map(|it| format!("{} at {}", it.name, it.commit.short()));
    let done = receipt.nodes.iter().filter(|node| node.status == "done").count();
    let journal = &receipt.journal;
    facts([
        ("Goal", receipt.goal.lines().next().unwrap_or_default().into()),
        ("Landed", branches.collect::<Vec<_>>().join("\n")),
        ("Nodes", format!("{done} of {} done", receipt.plan.nodes)),
        ("Flows", flows(receipt).unwrap_or_default()),
        ("Note", if receipt.simulated { String::new() } else { caveats(receipt).join("\n") }),
        ("Cost", usage(receipt.usage).unwrap_or_default()),
        (
            "Journal",
            format!("{}, head {}", count(journal.records as usize, "record"), journal.head),
        ),
        ("Key", key.into()),
    ])
}

fn flows(receipt: &Receipt) -> Option<String> {
    let acceptance = receipt.acceptance.as_ref()?;
    let flows = acceptance.rounds.last().map_or(&[][..], |round| &round.flows);
    let passed = || flows.iter().filter(|flow| flow.passed);
    let observed = passed().filter(|flow| flow.basis == "observed").count();
    let (all, attested) = (flows.len(), passed().count() - observed);
    let said = match flows {
        [] => "not judged".into(),
        _ => format!(
            "{} of {all} passed ({observed} observed, {attested} attested)",
            passed().count()
        ),
    };
    Some(said + if acceptance.waived { "; waived by a person" } else { "" })
}

/// Every way in which it shows less than it might.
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
