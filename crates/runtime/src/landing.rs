//! Where a project's changes land, and how.

use std::path::PathBuf;
use std::sync::Arc;

use omac_core::{Job, Outcome, Target};
use omac_engines::forge::{Forge, ForgeOptions, Tell};
use omac_engines::git::{self, Remote, Repository};
use omac_engines::{Engine, Stop};
use omac_manifest::{EngineKind, Via, build};

use crate::driver::Clock;
use crate::engine::Started;
use crate::folder::Folder;
use crate::halt::Halt;
use crate::{Error, Progress, Project, Result};

/// A run's forge.
pub(crate) struct Requests {
    forge: Forge,
    halt: Halt,
}

impl Requests {
    /// Performs `job` with the forge if it is about a pull request, and otherwise with `engine`.
    pub async fn perform(&self, job: &Job, engine: &dyn Engine, stop: &Stop) -> Outcome {
        match self.forge.perform(job, stop).await {
            None => engine.perform(job, stop).await,
            Some(Ok(outcome)) => outcome,
            Some(Err(error)) => {
                self.halt.with(error.clone().into());
                Outcome::Fault(error.to_string())
            }
        }
    }
}

impl Project {
    /// The way in which changes land: `landing.via`, or else the engine's default.
    pub fn via(&self) -> Via {
        let config = &self.config;
        let is_on_github = || {
            let location = self.remote().ok().and_then(|remote| remote.location());
            location.is_some_and(|(host, _)| host == "github.com" || host == "ssh.github.com")
        };
        let commands =
            [&config.ci.check_command, &config.merge.command, &config.landing.open_command];
        match (config.engine, config.landing.via) {
            (EngineKind::Mock, _) | (EngineKind::Local, None) => Via::Local,
            (_, Some(via)) => via,
            _ if commands.iter().any(|it| it.is_some()) || is_on_github() => Via::PullRequest,
            _ => Via::Push,
        }
    }

    /// The remote that `landing.remote` names.
    pub fn remote(&self) -> Result<Remote> {
        Ok(self.repository()?.remote(&self.config.landing.remote)?)
    }

    /// The repository, with its targets where changes land: here, or on the remote.
    pub fn targets(&self) -> Result<Repository> {
        let repository = self.repository()?;
        match self.via() {
            Via::Local if self.config.engine == EngineKind::Multica => Err(Error::Request(
                "the multica engine's agents work on other machines, so it cannot land locally; set \
                 `landing.via` to `push` or `pull-request`"
                    .into(),
            )),
            Via::Local => Ok(repository.clone()),
            _ => Ok(repository.landing_on(&self.config.landing.remote)),
        }
    }

    /// Makes sure, before any agent is paid, that changes can land on the remote.
    pub(crate) async fn start_landing(
        &self,
        folder: &Folder,
        target: &Target,
        started: &Started,
        stop: &Stop,
    ) -> Result<Option<Requests>> {
        if self.via() == Via::Local {
            return Ok(None);
        }
        self.remote()?.until(stop).check_access()?;
        let news = started.told.0.clone();
        let say = move |event, node: Option<&str>, said| {
            let progress = Progress::warning(event, Clock::after(0).now(), said);
            let _ = news.send(Progress { node: node.map(Into::into), ..progress });
        };
        left_out(&self.targets()?, target)?.into_iter().for_each(|it| say("notice", None, it));
        if self.via() == Via::Push {
            return Ok(None);
        }
        let tell = Arc::new(move |node: Option<&str>, said| say("forge_wait", node, said));
        let forge = self.forge(&folder.key, folder.path.clone(), tell, stop).await?;
        Ok(Some(Requests { forge, halt: started.halt.clone() }))
    }

    /// Fails if the remote or its forge cannot be used now. An outage in a run only holds up the jobs
    /// that meet it, so that agents finish. This tells, at the run's end, whether it has lasted.
    pub(crate) async fn check_remote(&self, folder: &Folder, stop: &Stop) -> Result<()> {
        if self.via() != Via::Local {
            self.remote()?.until(stop).check_access()?;
        }
        if self.via() == Via::PullRequest {
            self.forge(&folder.key, folder.path.clone(), Arc::new(|_, _| {}), stop).await?;
        }
        Ok(())
    }

    /// Connects to the remote's forge, for the delivery `key`, whose records are in `state_dir`.
    pub(crate) async fn forge(
        &self,
        key: &str,
        state_dir: PathBuf,
        tell: Tell,
        stop: &Stop,
    ) -> Result<Forge> {
        let options = build!(ForgeOptions {
            stop: stop.clone(),
            ..ForgeOptions::new(
                self.repository()?.clone(),
                Arc::new(self.config.clone()),
                state_dir,
                key.into(),
                self.supervising()?,
                tell
            )
        });
        Ok(Forge::connect(options).await?)
    }
}

/// Refuses to cut a delivery branch on a remote from anything that is not there already.
pub(crate) fn check_source(repository: &Repository, target: &Target) -> Result<()> {
    let (Some(remote), Some(source)) = (repository.landing_remote(), &target.cut_from) else {
        return Ok(());
    };
    let (branch, source) = (&target.branch, source.trim_start_matches("refs/heads/"));
    match repository.head_of(target) {
        Err(git::Error::NoSuchRef(_)) => Err(Error::Request(format!(
            "{branch} would be cut from {source}, which the remote `{remote}` does not have; push \
             that first, or switch to a branch that is there"
        ))),
        Ok(start) if repository.count_unpushed(&start)? > 0 => Err(Error::Request(format!(
            "{branch} would be cut from commit {}, and landing would publish that on `{remote}`; \
             commit and push your work first, or start from a branch that is there",
            start.short()
        ))),
        start => Ok(start.map(drop)?),
    }
}

/// Says so if the user's branch of the same name has commits that the work will not start from.
fn left_out(repository: &Repository, target: &Target) -> Result<Option<String>> {
    let source = target.cut_from.as_deref().map(|it| it.trim_start_matches("refs/heads/"));
    let source = source.unwrap_or(&target.branch);
    let Some(head) = repository.branch_head(source)? else { return Ok(None) };
    Ok((repository.count_unpushed(&head)? > 0).then(|| {
        let theirs = repository.target_name(source);
        format!(
            "{source} has commits that you have not pushed; work starts from {theirs}, without them"
        )
    }))
}
