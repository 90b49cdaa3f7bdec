//! The machine gates of a plan's design, acceptance document and manifest.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use omac_core::evidence::Obligation;
use omac_core::{Brief, DeskJob, ObserveJob, Vetted};
use omac_engines::Stop;
use omac_manifest::{Decomposition, EngineKind, Manifest, build, check_rules, gate_acceptance};
use serde_json::json;

use super::{Desk, refused};
use crate::baseline::{self, Baseline, OUTSIDE_THE_CORE};
use crate::{Error, Result};

/// How many nodes' commands are tried on the base, and for how long each. They only yield advice.
const MOST_TRIED: usize = 200;
const LONGEST_TRY: Duration = Duration::from_secs(120);
/// How many nodes the advice names.
const MOST_NAMED: usize = 10;

pub(super) fn design(brief: &Brief) -> Vetted {
    let rules = brief.draft.as_ref().and_then(|draft| draft.project_rules.as_deref());
    let errors = rules.and_then(|rules| check_rules(rules).err()).map(|error| error.to_string());
    build!(Vetted { errors: Vec::from_iter(errors) })
}

pub(super) async fn acceptance(
    desk: &Desk,
    job: &DeskJob,
    text: &str,
    stop: &Stop,
) -> Result<Vetted> {
    let planned =
        match gate_acceptance(text, &desk.files(job)?.acceptance, &desk.project.config.plan) {
            Ok(planned) => planned,
            Err(found) => return Ok(refused(&found)),
        };
    let extraction = obligation(
        "requirements:extraction",
        "Its `requirements` list all that the goal and the design ask for.",
    );
    Ok(build!(Vetted {
        errors: desk.syntax_errors(&planned.scripts, stop).await?,
        obligations: Vec::from_iter(
            (!planned.acceptance.requirements.is_empty()).then_some(extraction),
        )
    }))
}

pub(super) async fn manifest(
    desk: &Desk,
    job: &DeskJob,
    text: &str,
    stop: &Stop,
) -> Result<Vetted> {
    let Decomposition { manifest, matrix, advice, scripts, .. } =
        match desk.files(job)?.decomposition(text)? {
            Ok((decomposition, _)) => decomposition,
            Err(found) => return Ok(refused(&found)),
        };
    let is_real = desk.project.config.engine != EngineKind::Mock;
    if is_real {
        let mut target = omac_core::Target::clone(&job.target);
        if let Some(branch) = manifest.meta.pr_base.clone() {
            target = omac_core::Target::new(branch);
        }
        match desk.project.check_targets(&manifest, &target, stop) {
            Err(Error::Invalid(found)) => return Ok(refused(&found)),
            checked => checked?,
        }
    }
    let errors = desk.syntax_errors(&scripts, stop).await?;
    if !errors.is_empty() {
        return Ok(build!(Vetted { errors }));
    }
    let mut advice: Vec<_> = advice.iter().map(|it| it.one_line()).collect();
    if is_real {
        advice.extend(green_already(desk, job, &manifest, stop).await?);
    }
    let mut obligations = Vec::new();
    if !matrix.is_empty() {
        let requirement = "Each flow's owner can prove it end to end, and each business action is \
                           implemented by the node that says so.";
        let subject = Some(json!({"flows": matrix}));
        obligations.push(build!(Obligation {
            subject,
            ..obligation("acceptance-responsibility:matrix", requirement)
        }));
    }
    if manifest.plan.nodes().iter().any(|it| it.contract.consumes.iter().flatten().next().is_some())
    {
        let requirement = "What each node consumes is what its producer is bound to make.";
        obligations.push(obligation("interface:matrix", requirement));
    }
    Ok(build!(Vetted { advice, obligations }))
}

fn obligation(id: &'static str, requirement: &'static str) -> Obligation {
    let (obligation_id, requirement) = (id.into(), requirement.into());
    build!(Obligation { obligation_id, category: "plan".into(), requirement, subject: None })
}

/// Advice on each node whose commands all pass before any work is done.
async fn green_already(
    desk: &Desk,
    job: &DeskJob,
    manifest: &Manifest,
    stop: &Stop,
) -> Result<Vec<String>> {
    let look = ObserveJob::new(OUTSIDE_THE_CORE, job.target.clone(), Vec::new());
    let base = desk.engine.observe(&look).await.map_err(baseline::fault)?.head;
    let (started, mut red, mut advice) = (Instant::now(), HashSet::new(), Vec::new());
    for node in manifest.plan.nodes().iter().take(MOST_TRIED) {
        let commands: Vec<_> = node.contract.commands().collect();
        let left = Duration::from_millis(job.limit_ms).saturating_sub(started.elapsed());
        if commands.is_empty() || commands.iter().any(|&it| red.contains(it)) {
            continue;
        }
        let limit_ms = (left / commands.len() as u32).min(LONGEST_TRY).as_millis() as u64;
        if limit_ms == 0 || advice.len() == MOST_NAMED {
            break;
        }
        match baseline::probe(&*desk.engine, base.clone(), commands.into_iter(), limit_ms, stop)
            .await?
        {
            Baseline::Red(failure) => drop(red.insert(failure.command)),
            Baseline::Green => {
                let said = "its checks already pass on the base, so they cannot show its work";
                let help = "add a command that fails until the work is done";
                advice.push(manifest.error_at(&node.id, said).with_help(help).one_line());
            }
            Baseline::Unknown => {
                return Err(Error::Engine("the gate was stopped; run again".into()));
            }
        }
    }
    Ok(advice)
}
