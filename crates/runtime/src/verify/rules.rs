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
pub enum RuleSource {
    /// The base.
    Base,
    /// A file on this machine that git does not track. The base has none.
    Untracked,
    /// There is none.
    #[default]
    Defaults,
}

impl Project {
    /// This project with the config of `base`, and the commands that come of that and of `extra`.
    pub(super) fn under_rules_of(
        &self,
        base: &Base,
        head: &Oid,
        extra: &[Arc<str>],
    ) -> Result<(Self, Rules)> {
        detect::refuse_blank(extra)?;
        let (mut project, mut rules) = (self.clone(), Rules::default());
        (project.config, project.notices) = self.config_of(base, head, &mut rules)?;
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
        if rules.commands.is_empty() {
            return Err(Error::Request(format!(
                "there is nothing to run: {} sets no `checks` in {CONFIG}, and omac found no test \
                 command there; pass --verify \"<command>\", or commit `checks` to it",
                base.name
            )));
        }
        detect::checkout(&files, &rules.commands).complete(&mut config.checkout);
        Ok((project, rules))
    }

    /// The nearest config in the base, or else one that was never committed.
    fn config_of(
        &self,
        base: &Base,
        head: &Oid,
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
        if !on_disk.exists() || repository.file_at(head, &file)?.is_some() {
            return Ok(Default::default());
        }
        (rules.source, rules.file) = (RuleSource::Untracked, Some(file));
        Ok(Config::load(&shown(&on_disk))?)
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
