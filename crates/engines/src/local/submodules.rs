//! Edits inside a submodule, which cannot land and must not be lost.

use omac_core::AgentEnd;

use super::Result;
use super::claim::Work;
use super::names::one_line;
use crate::git::SubmoduleEdits;

/// Keeps `edits` under a ref, and says where.
pub(super) fn keep(edits: &SubmoduleEdits, work: &Work) -> Result<String> {
    let SubmoduleEdits { path, repository, tree, parent } = edits;
    let kept = match parent {
        Some(parent) => repository.commit(tree, parent, &work.message, Some(work.seconds))?,
        None => tree.clone(),
    };
    let name = repository.pin(&work.ref_name, &kept)?;
    let (path, folder) = (path.display(), repository.work_tree().display());
    let kind = if parent.is_some() { "commit" } else { "tree" };
    Ok(one_line(&format!("The edits in {path} are the {kind} {name} of the repository {folder}.")))
}

/// How a worker's run ends, given what [`keep`] said of it.
pub(super) fn ending(end: AgentEnd, kept: &[String]) -> AgentEnd {
    let (said, report) = match end {
        _ if kept.is_empty() => return end,
        // These runs were cut short, and are run again.
        AgentEnd::Interrupted | AgentEnd::Outage { .. } | AgentEnd::Denied { .. } => return end,
        AgentEnd::Blocked { reason, report } => (reason + "\n", report),
        _ => (String::new(), None),
    };
    let reason = format!(
        "{said}The worker edited a submodule, and omac lands in one repository only. {} Commit \
         what is needed in the submodule, then retry the node.",
        kept.join(" ")
    );
    AgentEnd::Blocked { reason, report }
}
