//! An amendment, for people.

use omac_core::evidence::Verdict;
use omac_runtime::amend::{Applied, Proposal, Rerun};

use super::facts;

fn restarts(rerun: &Rerun) -> String {
    let stages = [
        (&rerun.authoring, "with the worker"),
        (&rerun.review, "with the checks and the review"),
        (&rerun.merging, "in the merge queue"),
    ];
    let stages = stages.into_iter().filter(|(nodes, _)| !nodes.is_empty());
    stages.map(|(nodes, at)| format!("{} {at}\n", nodes.join(", "))).collect()
}

/// What it is for, what it does to the delivery, and its diff.
pub fn proposal(proposal: &Proposal) -> String {
    let review = match proposal.reviewer_verdict {
        Some(Verdict::Pass) => "passed",
        Some(Verdict::PassWithNits) => "passed, with nits:",
        Some(Verdict::Reject) => "rejected, and waived by a person",
        None => "none",
    };
    let analysis = &proposal.analysis;
    let flows = if analysis.acceptance_changed { "change, and are all judged afresh" } else { "" };
    let facts = facts([
        ("Reason", proposal.reason.clone()),
        ("Review", format!("{review}\n{}", proposal.nits.join("\n"))),
        ("Changes", analysis.changed_nodes.join(", ")),
        ("Starts", restarts(&analysis.minimal_rerun)),
        ("Flows", flows.into()),
    ]);
    format!("{}\n{facts}\n{}", proposal.amendment_id, proposal.diff)
}

/// What a person can do with it.
pub fn choices(proposal: &Proposal) -> String {
    let Proposal { amendment_id, amendment_file, next_action, alternatives, .. } = proposal;
    let ([drop, back], file) = (alternatives, amendment_file.display());
    format!(
        "{amendment_id} waits for your approval, in {file}\n\n\
         To apply it:      {next_action}\nTo send it back:  {back}\nTo drop it:       {drop}"
    )
}

pub fn applied(applied: &Applied) -> String {
    let is = if applied.already_applied { "was applied before" } else { "is applied" };
    let starts = facts([("Starts", restarts(&applied.minimal_rerun))]);
    format!("{} {is}.\n{starts}", applied.amendment_id)
}
