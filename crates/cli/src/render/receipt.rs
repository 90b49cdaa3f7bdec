//! A receipt, for people.

use std::path::Path;

use omac_runtime::receipt::{PublicKey, Receipt, Verified, caveats};
use omac_runtime::text::quoted;
use omac_runtime::view::Snapshot;

use super::{count, facts, usage};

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
