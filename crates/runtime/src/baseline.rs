//! Running a delivery's commands before any agent has touched the code.

use std::sync::Arc;

use omac_core::evidence::{CheckResult, CheckStatus, Oid};
use omac_core::{Check, CheckJob, Checked, JobId, Millis, ObserveJob, Role, Target};
use omac_engines::{Engine, EngineError, Stop};
use omac_manifest::Manifest;

use crate::driver::Driver;
use crate::{Error, Progress, Result};

/// The core counts its jobs from 1.
const OUTSIDE_THE_CORE: JobId = JobId(0);

/// What some commands do on a commit.
pub(crate) enum Baseline {
    Green,
    /// This is the first that fails.
    Red(Box<CheckResult>),
    /// They were stopped, or the engine runs no commands.
    Unknown,
}

fn fault(error: EngineError) -> Error {
    Error::Engine(error.to_string())
}

/// Runs each of `commands` at most once, up to the first failure.
pub(crate) async fn probe(
    engine: &dyn Engine,
    commit: Oid,
    commands: impl Iterator<Item = &Arc<str>>,
    limit_ms: Millis,
    stop: &Stop,
) -> Result<Baseline> {
    let checks = commands.map(|it| Check { command: it.clone(), earlier: false }).collect();
    let job = CheckJob { id: OUTSIDE_THE_CORE, node: None, commit, checks, limit_ms, fresh: false };
    let Checked::Results(results) = engine.try_checks(&job, stop).await.map_err(fault)? else {
        return Ok(Baseline::Unknown);
    };
    let failure = results.iter().find(|result| !result.passed());
    Ok(failure.map_or(Baseline::Green, |it| Baseline::Red(Box::new(it.clone()))))
}

/// Says how the manifest's commands fare on the target, unless an agent has run already.
pub(crate) async fn tell(
    driver: &mut Driver<'_>,
    manifest: &Manifest,
    target: &Target,
    limit_ms: Millis,
    stop: &Stop,
) -> Result<()> {
    let paid = |role| driver.delivery.state().tasks().any(|(_, task)| task.runs(role) > 0);
    if paid(Role::Worker) || paid(Role::Planner) || !driver.engine.has_side_effects() {
        return Ok(());
    }
    let engine = driver.engine.clone();
    let look =
        ObserveJob { id: OUTSIDE_THE_CORE, target: Arc::new(target.clone()), landed: vec![] };
    let head = engine.observe(&look).await.map_err(fault)?.head;
    driver.tell(Progress::info("check", driver.clock.now(), "running the checks first".into()));
    driver.commit()?;
    let commands = manifest.plan.nodes().iter().flat_map(|node| node.contract.commands());
    let found = probe(&*engine, head, commands, limit_ms, stop).await?;
    let now = driver.clock.now();
    match found {
        Baseline::Green => {
            let said = "the checks pass already, so they cannot show that the goal is met";
            driver.tell(Progress::warning("baseline_passes", now, said.into()));
            let said = "going on, since the goal may be new behaviour (Ctrl-C stops)";
            driver.tell(Progress::info("notice", now, said.into()));
        }
        Baseline::Red(failure) => driver.tell(red(&failure, now)),
        Baseline::Unknown => {}
    }
    driver.commit()
}

pub(crate) fn red(failure: &CheckResult, now: Millis) -> Progress {
    let (command, lines) = (failure.command.trim(), || failure.tail.trim().lines());
    let cause = match (failure.status, failure.exit_code) {
        (CheckStatus::TimedOut, _) => Some("it reached `limits.check_seconds`"),
        // The shell could not find or start the program.
        (_, Some(126 | 127)) => lines().last(),
        // Setup failed, which the first line says.
        (_, None) => lines().next().map(|line| line.trim_end_matches(':')),
        _ => None,
    };
    match cause {
        Some(cause) => {
            Progress::warning("baseline_fails", now, format!("`{command}` cannot run: {cause}"))
        }
        None => Progress::info("baseline_fails", now, format!("`{command}` fails before any work")),
    }
}
