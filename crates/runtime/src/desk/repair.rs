//! The machine gate of a repair.

use std::path::Path;

use omac_core::{DeskJob, Vetted};
use omac_engines::Stop;
use omac_manifest::{Acceptance, build, gate_increment};

use super::{Desk, refused};
use crate::Result;

pub(super) async fn vet(desk: &Desk, job: &DeskJob, text: &str, stop: &Stop) -> Result<Vetted> {
    let manifest = desk.project.parse(&desk.manifest)?;
    let flows = job.brief.source("acceptance");
    let flows = flows.map(|it| Acceptance::parse(it, &manifest.acceptance_file())).transpose()?;
    let existing: Vec<_> = job.brief.plan.iter().map(|(node, _)| node.clone()).collect();
    let (file, context) = (Path::new("the repair"), desk.project.context());
    let increment =
        match gate_increment(text, file, &manifest.meta, &existing, flows.as_ref(), &context) {
            Ok(increment) => increment,
            Err(found) => return Ok(refused(&found)),
        };
    let mut errors = desk.syntax_errors(&increment.scripts, stop).await?;
    errors.extend(desk.missing_held_out(&increment.nodes));
    Ok(build!(Vetted { errors, nodes: increment.nodes }))
}
