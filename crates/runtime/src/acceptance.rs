//! From a manifest's acceptance document to what the core has the final commit pass.

use omac_core::{Flow, Flows, Target};
use omac_manifest::{Manifest, build};

/// The flows of the manifest's acceptance document, if it has one. `target` is its default one.
pub(crate) fn flows(manifest: &Manifest, target: &Target) -> Option<Flows> {
    let document = manifest.acceptance.as_ref()?;
    let flows = document.flows.iter().map(|flow| {
        build!(Flow {
            id: flow.id.clone(),
            command: flow.command().map(Into::into),
            judged: flow.actions.iter().any(|action| action.run.is_none()),
        })
    });
    Some(build!(Flows {
        digest: document.digest(),
        text: document.text().clone(),
        branch: Some(target.branch.clone()),
        flows: flows.collect(),
    }))
}
