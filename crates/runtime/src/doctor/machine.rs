//! Findings about the repository, the sandbox and the disk.

use std::time::Duration;

use omac_core::build;
use omac_engines::Stop;
use omac_engines::local::{self, LocalError};
use omac_engines::process::{Command, Kind, Record, Supervisor};
use omac_engines::sandbox::{Enforced, Guarded, Sandbox};

use super::{Finding, Health, Subject};
use crate::outset::describe;
use crate::{Error, Project, Result};

const TRIAL_LIMIT: Duration = Duration::from_secs(60);

/// Without git, nothing more can be said about a repository that was found.
pub(super) fn repository(project: Result<&Project, &Error>, has_git: bool) -> Option<Finding> {
    let failed =
        |error: &Error| Some(Subject::Repository.error(error, "see what `git status` says"));
    match project.map(Project::repository) {
        Err(error) => failed(error),
        Ok(Err(error)) => failed(&error),
        Ok(Ok(_)) if !has_git => None,
        Ok(Ok(repository)) => match repository.preflight() {
            Ok(()) => Some(Subject::Repository.ok(repository.work_tree().display())),
            Err(error) => failed(&error.into()),
        },
    }
}

pub(super) fn disk(project: &Project) -> Finding {
    match local::free_mib(project.repository().ok(), project.checkouts.clone()) {
        Ok(mib) => Subject::Disk.ok(format!("{:.1} GiB free", mib as f64 / 1024.0)),
        Err(error) => {
            Subject::Disk.error(error, "set XDG_STATE_HOME to a folder that you can write")
        }
    }
}

pub(super) async fn sandbox(project: &Project) -> Finding {
    match try_sandbox(project).await {
        Ok(enforced) if enforced.backend.is_none() => {
            Subject::Sandbox.warn(describe(&enforced), "run `omac config set sandbox.enabled true`")
        }
        Ok(enforced) => {
            let status = if enforced.gaps.is_empty() { Health::Ok } else { Health::Warn };
            Finding { status, ..Subject::Sandbox.ok(describe(&enforced)) }
        }
        Err(error) => {
            let fix = "try another backend with OMAC_SANDBOX, or set `sandbox.enabled: false`";
            Subject::Sandbox.error(error, fix)
        }
    }
}

/// Runs a command as a check would be run, and sees what it can write.
async fn try_sandbox(project: &Project) -> Result<Enforced> {
    let repository = project.repository().ok().map(|it| it.work_tree().to_owned());
    let guarded = build!(Guarded { read_only: Vec::from_iter(repository), hidden: Vec::new() });
    let environment = project.environment();
    let sandbox = Sandbox::new(&project.config.sandbox, &guarded, &environment);
    let sandbox = sandbox.map_err(LocalError::from)?;
    let enforced = sandbox.enforced();

    let folder = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
    let [own, other, record] = ["own", "other", "record"].map(|name| folder.path().join(name));
    for path in [&own, &other] {
        std::fs::create_dir(path).map_err(Error::at(path))?;
    }
    let command = Command::shell(Kind::Check, "echo > file; echo > ../other/file", &own, &record);
    let supervisor = project.supervisor.clone().map_or_else(Supervisor::current_exe, Ok);
    let supervisor = supervisor.map_err(LocalError::from)?.with_sandbox(sandbox);
    let ran = supervisor.run(command.read_only(&other).limit(TRIAL_LIMIT), &Stop::new()).await;
    ran.map_err(LocalError::from)?;
    if !own.join("file").exists() {
        let said = Record::new(&record).tail(500).unwrap_or_default();
        return Err(Error::Engine(format!(
            "a command could not write to its folder ({})",
            said.trim()
        )));
    }
    if enforced.backend.is_some() && other.join("file").exists() {
        return Err(Error::Engine("a command could write outside its folder".into()));
    }
    Ok(enforced)
}
