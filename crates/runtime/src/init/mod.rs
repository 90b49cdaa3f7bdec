//! `omac init`: a first config from what is installed, or changes to the one that is there.

mod multica;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_engines::mock;
use omac_manifest::{Config, ConfigFile, EngineKind};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::multica::{MulticaRequest, Platform, agents_of};
use crate::agents::{self, Known};
use crate::{Error, Project, Result, detect};

/// What a person asks for. What is left out is detected for a new config, and left as it is in an
/// existing one.
///
/// An agent is a configured name, a runtime, `runtime:model`, or a number that counts from 1 in
/// [`Init::agents`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct InitRequest {
    /// The engine.
    pub engine: Option<EngineKind>,
    /// `roles.workers`.
    pub workers: Vec<String>,
    /// `roles.reviewers`. `none` leaves it empty.
    pub reviewers: Vec<String>,
    /// Dotted keys that each name one agent, such as `roles.planner`.
    pub roles: Vec<(&'static str, String)>,
    /// `checks`.
    pub checks: Option<Vec<Arc<str>>>,
    /// What is asked of Multica.
    pub multica: MulticaRequest,
    /// Any other dotted keys, with their values.
    pub settings: Vec<(&'static str, Value)>,
}

/// A project whose config is about to be written.
#[derive(Debug)]
pub struct Init {
    project: Project,
    path: PathBuf,
    is_new: bool,
    /// The agents of the Multica workspace, once that has been read.
    pool: Option<Vec<String>>,
}

/// A config that has been written.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Written {
    /// The file.
    pub path: PathBuf,
    /// Whether it was written whole, and not edited.
    pub created: bool,
    /// What it says now.
    pub text: String,
    /// What was done on Multica.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub multica: Vec<String>,
}

impl Init {
    /// Looks at the project that `dir` is in. With `replace`, its config is not even read.
    pub fn open(dir: &Path, engine: Option<EngineKind>, replace: bool) -> Result<Self> {
        let path = Project::config_path(dir)?;
        let is_new = replace || !path.exists();
        let mut project = if is_new { Project::unconfigured(dir)? } else { Project::open(dir)? };
        project.config.engine = engine.unwrap_or(project.config.engine);
        if project.config.engine != EngineKind::Mock {
            project.repository()?;
        }
        Ok(Self { project, path, is_new, pool: None })
    }

    /// Whether the config will be written whole.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Whether its config names a Multica workspace or project already.
    pub fn is_on_multica(&self) -> bool {
        self.project.config.workspace.is_some() || self.project.config.project.is_some()
    }

    /// The agents to choose from, the default worker first.
    pub fn agents(&self) -> Vec<String> {
        if let Some(pool) = &self.pool {
            return pool.clone();
        }
        if self.project.config.engine == EngineKind::Mock {
            return mock::AGENTS.map(String::from).into();
        }
        let mut names = Vec::from_iter(self.project.config.agents.keys().cloned());
        for runtime in agents::installed(&self.project) {
            names.extend(Some(runtime.into()).filter(|name| !names.contains(name)));
        }
        names
    }

    /// The command that runs the project's tests.
    pub fn test_command(&self) -> Option<String> {
        detect::test_command(&self.files())
    }

    fn files(&self) -> detect::Disk<'_> {
        let top = self.project.repository().map_or(self.project.root(), |it| it.work_tree());
        detect::Disk { top, committed: None }
    }

    /// Writes the config, if it comes out valid.
    pub fn write(&self, request: &InitRequest) -> Result<Written> {
        let file = self.draft(request)?;
        file.save().map_err(Error::at(&self.path))?;
        let (path, text) = (self.path.clone(), file.text().into());
        Ok(Written { path, created: self.is_new, text, multica: Vec::new() })
    }

    fn draft(&self, request: &InitRequest) -> Result<ConfigFile> {
        if !self.is_new && *request == InitRequest::default() {
            return Err(Error::Request(format!(
                "{} exists already. To change it, pass flags such as --workers or use `omac config \
                 set`; to replace it, pass --force",
                self.path.display()
            )));
        }
        let mut known = Known::of(&self.project);
        let (workers, reviewers) = self.team(request, &mut known)?;
        let MulticaRequest { workspace, project, .. } = &request.multica;
        let place = [("workspace", workspace), ("project", project)];
        let place = Vec::from_iter(
            place.into_iter().filter_map(|(key, it)| Some((key, json!(it.as_ref()?)))),
        );
        let mut settings = request.settings.clone();
        for (key, named) in &request.roles {
            settings.push((key, self.find(&mut known, key, named)?.into()));
        }

        let mut file = if self.is_new {
            let detected = || Vec::from_iter(self.test_command().map(Into::into));
            let checks = request.checks.clone().unwrap_or_else(detected);
            let checkout = detect::checkout(&self.files(), &checks);
            let (engine, agents) = (self.project.config.engine, &known.added);
            let first = text::First { engine, place, agents, workers, reviewers, checks, checkout };
            ConfigFile::new(&self.path, first.text())
        } else {
            let mut file = ConfigFile::open(&self.path)?;
            for (name, agent) in &known.added {
                file.set(&format!("agents.{}", name.replace('.', "\\.")), &text::agent(agent))?;
            }
            settings.extend(place);
            let roles = &self.project.config.roles;
            let edits = [
                ("engine", request.engine.map(|it| json!(it))),
                ("roles.workers", (workers != roles.workers).then(|| json!(workers))),
                ("roles.reviewers", (reviewers != roles.reviewers).then(|| json!(reviewers))),
                ("checks", request.checks.as_ref().map(|it| json!(it))),
            ];
            settings.extend(edits.into_iter().filter_map(|(key, value)| Some((key, value?))));
            file
        };
        for (key, value) in settings {
            file.set(key, &text::value(&value))?;
        }
        Config::parse(file.text(), &self.path)?;
        Ok(file)
    }

    /// The workers and the reviewers.
    fn team(
        &self,
        request: &InitRequest,
        known: &mut Known<'_>,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let roles = &self.project.config.roles;
        let (mut workers, mut reviewers) = (roles.workers.clone(), roles.reviewers.clone());
        let is_recast = !request.workers.is_empty() || !request.reviewers.is_empty();
        if !self.is_new && !is_recast && request.engine.is_none() {
            return Ok((workers, reviewers));
        }
        for (members, named, key) in [
            (&mut workers, &request.workers, "roles.workers"),
            (&mut reviewers, &request.reviewers, "roles.reviewers"),
        ] {
            let named = if named.is_empty() { members.clone() } else { named.clone() };
            members.clear();
            for named in named.iter().filter(|named| !known.is_nobody(named)).collect::<Vec<_>>() {
                let name = self.find(known, key, named)?;
                members.extend(Some(name).filter(|name| !members.contains(name)));
            }
        }
        let pool = self.agents();
        if workers.is_empty() {
            let first = pool.iter().find(|name| !reviewers.contains(name)).or(pool.first());
            let first = first.ok_or_else(|| Error::Request(agents::NONE_INSTALLED.into()))?;
            workers.push(known.find("roles.workers", first)?);
        }
        if self.is_new && request.reviewers.is_empty() {
            // Another runtime is the more independent judge, but one is enough.
            let other = pool.iter().find(|name| !workers.contains(name));
            reviewers = match other {
                Some(other) if request.workers.is_empty() || self.is_mock() => {
                    vec![known.find("roles.reviewers", other)?]
                }
                _ => workers.clone(),
            };
        }
        if let ([worker], true) = (&workers[..], workers == reviewers) {
            reviewers = vec![known.twin(worker)?];
        }
        Ok((workers, reviewers))
    }

    fn is_mock(&self) -> bool {
        self.project.config.engine == EngineKind::Mock
    }

    fn find(&self, known: &mut Known<'_>, key: &str, named: &str) -> Result<String> {
        let (pool, named) = (self.agents(), named.trim());
        let number = named.parse::<usize>().ok().filter(|_| !pool.iter().any(|it| it == named));
        let numbered = number.and_then(|number| pool.get(number.checked_sub(1)?));
        let named = numbered.map_or(named, String::as_str);
        if self.pool.is_none() {
            return known.find(key, named);
        }
        pool.iter().find(|it| *it == named).cloned().ok_or_else(|| {
            Error::Request(format!(
                "{key} names `{named}`, which is no agent of the workspace; use --new-agents, or \
                 one of: {}",
                pool.join(", ")
            ))
        })
    }
}
