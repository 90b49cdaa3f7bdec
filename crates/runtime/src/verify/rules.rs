//! The rules that a change is held to, which it cannot choose.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use omac_core::evidence::Oid;
use omac_engines::git::Repository;
use omac_manifest::{Config, Diagnostics, EngineKind};
use serde::Serialize;

use super::Base;
use crate::detect::{self, Files};
use crate::project::{CONFIG, shown};
use crate::{Error, Project, Result};

/// What a change was held to.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Rules {
    /// Where the config came from.
    pub source: RuleSource,
    /// Its path from the repository's top, if there is one.
    pub file: Option<String>,
    /// The test command that was detected on the base, if one was used.
    pub detected: Option<Arc<str>>,
    /// Everything that had to pass, in order.
    pub commands: Vec<Arc<str>>,
}

/// Where the config that a change is held to came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RuleSource {
    /// The base.
    Base,
    /// A file on this machine that git does not track. The base has none.
    Untracked,
    /// There is none.
    #[default]
    Defaults,
}

/// What a change is about to be held to.
pub(crate) struct Terms {
    /// The project, with the config that applies.
    pub project: Project,
    pub base: Base,
    pub head: Oid,
    pub rules: Rules,
}

impl Project {
    /// The config of `base`, and the commands that come of that and of `extra`. There may be none.
    /// `own` is the text of a config that stands in for the one on disk.
    pub(crate) fn terms(
        &self,
        base: Base,
        head: Oid,
        extra: &[Arc<str>],
        own: Option<&str>,
    ) -> Result<Terms> {
        detect::refuse_blank(extra)?;
        let (mut project, mut rules) = (self.clone(), Rules::default());
        (project.config, project.notices) = self.config_of(&base, &head, own, &mut rules)?;
        let config = &mut project.config;
        config.engine = EngineKind::Local;

        let files = Committed { repository: self.repository()?, commit: &base.commit };
        // Whoever made the change could have written an untracked config, so that one only adds.
        if extra.is_empty() && (config.checks.is_empty() || rules.source != RuleSource::Base) {
            rules.detected = detect::test_command(&files).map(Into::into);
        }
        let (stated, mut seen) = (config.all_checks(), HashSet::new());
        rules.detected.take_if(|it| stated.contains(it));
        let commands = stated.iter().chain(&rules.detected).chain(extra);
        rules.commands = commands.filter(|it| seen.insert(*it)).cloned().collect();
        detect::checkout(&files, &rules.commands).complete(&mut config.checkout);
        Ok(Terms { project, base, head, rules })
    }

    /// The nearest config in the base, or else one that was never committed.
    fn config_of(
        &self,
        base: &Base,
        head: &Oid,
        own: Option<&str>,
        rules: &mut Rules,
    ) -> Result<(Config, Diagnostics)> {
        let repository = self.repository()?;
        let inside = self.root().strip_prefix(repository.work_tree()).unwrap_or(Path::new(""));
        let file = |folder: &Path| folder.join(CONFIG).to_string_lossy().into_owned();
        for file in inside.ancestors().map(file) {
            if let Some(bytes) = repository.file_at(&base.tip, &file)? {
                let name = format!("{}:{file}", base.name);
                let text = String::from_utf8(bytes).map_err(|_| {
                    Error::Request(format!("{name} is not UTF-8 text; commit it in that encoding"))
                })?;
                (rules.source, rules.file) = (RuleSource::Base, Some(file));
                return Ok(Config::parse(&text, name.as_ref())?);
            }
        }
        let (file, on_disk) = (file(inside), self.root().join(CONFIG));
        if own.is_none() && (!on_disk.exists() || repository.file_at(head, &file)?.is_some()) {
            return Ok(Default::default());
        }
        (rules.source, rules.file) = (RuleSource::Untracked, Some(file));
        let name = shown(&on_disk);
        Ok(own.map_or_else(|| Config::load(&name), |text| Config::parse(text, &name))?)
    }
}

/// The files of a commit, and the user's own Python environment, which no commit holds.
struct Committed<'a> {
    repository: &'a Repository,
    commit: &'a Oid,
}

impl Files for Committed<'_> {
    fn read(&self, path: &str) -> Option<String> {
        let bytes = self.repository.file_at(self.commit, path).ok()??;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        self.repository.names_at(self.commit, folder).unwrap_or_default()
    }

    fn has(&self, path: &str) -> bool {
        match path.ends_with("/pyvenv.cfg") {
            true => self.repository.work_tree().join(path).is_file(),
            false => self.read(path).is_some(),
        }
    }
}
