//! Where a project's changes land, and how.

use omac_engines::git::{Remote, Repository};
use omac_manifest::{EngineKind, Via};

use crate::{Error, Project, Result};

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
            Via::Push | Via::PullRequest => Ok(repository.landing_on(&self.config.landing.remote)),
        }
    }
}
