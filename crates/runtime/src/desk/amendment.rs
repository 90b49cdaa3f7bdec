//! The machine gate of an amendment.

use std::collections::{HashMap, HashSet};

use omac_core::{DeskJob, Vetted};
use omac_engines::Stop;
use omac_manifest::{Amended, EngineKind, Node, NodeChange, OperationKind, build};

use super::{Desk, capped, refused};
use crate::amend::{self, Texts};
use crate::{Error, Result};

pub(super) async fn vet(desk: &Desk, job: &DeskJob, text: &str, stop: &Stop) -> Result<Vetted> {
    let project = &desk.project;
    let base = Texts::among(project, &desk.manifest, &job.brief.sources)?;
    let (amended, amendment) =
        match amend::parse(text).and_then(|it| Ok((base.amended(project, &it)?, it))) {
            Ok(both) => both,
            Err(found) => return Ok(refused(&found)),
        };
    let effect = Texts::effect(&amendment, &amended, &job.target);
    let landed: HashMap<_, _> = job.brief.plan.iter().map(|(it, done)| (&it.id, *done)).collect();
    let faults = amended.changes.iter().filter_map(|it| fault(it, landed.get(&it.node).copied()));
    let mut errors = capped(faults.collect());
    errors.extend(desk.syntax_errors(&amended.scripts, stop).await?);
    errors.extend(desk.missing_held_out(&effect.nodes));
    if project.config.engine != EngineKind::Mock {
        match project.check_targets(&amended.manifest, &job.target, stop) {
            Err(Error::Invalid(found)) => errors.extend(found.error_lines()),
            other => other?,
        }
    }
    let advice = capped(strays(&amended));
    Ok(build!(Vetted { errors, advice, amendment: Some(effect) }))
}

/// Advice on each added node that would land on a branch where no other node does.
fn strays(Amended { manifest, changes, .. }: &Amended) -> Vec<String> {
    let added = changes.iter().filter(|it| it.op == OperationKind::Add);
    let added: HashSet<_> = added.map(|it| &it.node).collect();
    let (new, old): (Vec<_>, Vec<_>) =
        manifest.plan.nodes().iter().partition(|it| added.contains(&it.id));
    let branch = |node: &Node| node.contract.pr_base.clone().or(manifest.meta.pr_base.clone());
    let used: HashSet<_> = old.iter().map(|it| branch(it)).collect();
    let strays = new.iter().filter(|it| !used.is_empty() && !used.contains(&branch(it)));
    let said = "it would land on another branch than the rest, without their work; give it the \
                `pr_base` that they have, or none if they have none";
    strays.map(|it| format!("node {}: {said}", it.id)).collect()
}

/// Why the node cannot be changed so. `landed` is `None` for one that the delivery does not have.
fn fault(change: &NodeChange, landed: Option<bool>) -> Option<String> {
    let fault = match (landed?, change.is_historical) {
        _ if change.op == OperationKind::Add => {
            "the delivery has a node with this id; pick another"
        }
        (true, false) => "it is done, and stays as it is; add a node for the further work",
        (false, true) => "it is not done, so leave `historical_contract_correction` out",
        _ => return None,
    };
    Some(format!("node {}: {fault}", change.node))
}
