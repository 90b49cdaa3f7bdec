//! A project: its config, its repository and its manifests.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use omac_engines::git::{self, Repository};
use omac_engines::mock;
use omac_engines::process::Supervisor;
use omac_manifest::{Config, Context, Diagnostics, EngineKind, Level, Manifest, build};

use crate::goal::Saved;
use crate::{Error, Result};

pub(crate) const CONFIG: &str = ".omac/config.yaml";

/// A project: its config, its repository and its manifests.
#[derive(Clone, Debug)]
pub struct Project {
    /// Its settings. A front end may override them before it uses the project.
    pub config: Config,
    /// What there was to say about the config short of an error.
    pub notices: Diagnostics,
    /// What runs agents and checks. Default: this very program, with this process's variables.
    pub supervisor: Option<Supervisor>,
    /// Where checkouts go. Default: `omac` in the user's state folder.
    pub checkouts: Option<PathBuf>,
    /// The folder of the key that signs receipts. Default: `omac/keys` in the user's config folder.
    pub keys: Option<PathBuf>,
    root: PathBuf,
    repository: Option<Repository>,
    /// The engine that the config file names.
    engine: EngineKind,
    /// What `omac run` settled on, if this is the project of a manifest that it made.
    pub(crate) goal: Option<Saved>,
    /// The names of its Multica workspace's agents, once it has logged in.
    pub(crate) workspace_agents: Arc<OnceLock<Vec<String>>>,
    /// Whether it shows nothing of a file outside its working tree.
    pub(crate) is_confined: bool,
}

impl Project {
    /// The project that `dir` is in.
    pub fn open(dir: &Path) -> Result<Self> {
        Self::at(Place::find(&[dir])?)
    }

    /// The project that a manifest belongs to: the one that it is in, or else the current one.
    pub fn of_manifest(manifest: &Path) -> Result<Self> {
        let manifest = std::path::absolute(manifest).map_err(Error::at(manifest))?;
        if let Some(project) = Self::of_goal(&manifest)? {
            return Ok(project);
        }
        let folder = manifest.parent().filter(|folder| folder.is_dir());
        Self::at(Place::find(&[folder.unwrap_or(".".as_ref()), ".".as_ref()])?)
    }

    /// Where the config of the project that `dir` is in is, or would be. It is not read.
    pub fn config_path(dir: &Path) -> Result<PathBuf> {
        Ok(shown(&Place::find(&[dir])?.root.join(CONFIG)))
    }

    /// The project that `dir` is in, with default settings whatever its config says.
    pub fn unconfigured(dir: &Path) -> Result<Self> {
        let Place { root, repository } = Place::find(&[dir])?;
        Ok(Self { repository, ..Self::outside(&root) })
    }

    fn at(Place { root, repository }: Place) -> Result<Self> {
        let (config, notices) = Config::load(&shown(&root.join(CONFIG)))?;
        Ok(Self { engine: config.engine, config, notices, repository, ..Self::outside(&root) })
    }

    /// A folder, as a project with no repository and no config.
    pub(crate) fn outside(root: &Path) -> Self {
        Self {
            engine: EngineKind::default(),
            config: Config::default(),
            notices: Diagnostics::default(),
            supervisor: None,
            checkouts: None,
            keys: None,
            root: root.into(),
            repository: None,
            goal: None,
            workspace_agents: Arc::default(),
            is_confined: false,
        }
    }

    /// The folder that holds `.omac`, or would.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its repository.
    pub fn repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| git::Error::NotARepository(self.root.clone()).into())
    }

    /// Whether the engine is Multica's, now or in the config file.
    pub(crate) fn has_multica(&self) -> bool {
        [self.engine, self.config.engine].contains(&EngineKind::Multica)
    }

    /// What a command needs to reach the same engine, if that is not the config file's.
    pub(crate) fn engine_flag(&self) -> &'static str {
        match self.config.engine {
            engine if engine == self.engine => "",
            EngineKind::Local => " --engine local",
            EngineKind::Mock => " --engine mock",
            EngineKind::Multica => " --engine multica",
            _ => "",
        }
    }

    /// Reads a manifest and lints it for running under this project's config.
    pub fn lint(&self, manifest: &Path) -> Result<Manifest> {
        if let Some((_, state)) = self.awaited(manifest) {
            self.check_planned(manifest, &state)?;
        }
        Ok(Manifest::load(manifest, &self.context())?)
    }

    /// What a manifest is linted against.
    pub(crate) fn context(&self) -> Context {
        build!(Context {
            agents: self.agents(),
            workers: self.workers(),
            root: Some(self.root.clone()),
            ..Context::new(&self.config)
        })
    }

    /// Reads a manifest that need only be well formed, to show it.
    pub(crate) fn parse(&self, manifest: &Path) -> Result<Manifest> {
        if let Some((stand_in, _)) = self.awaited(manifest) {
            return Ok(stand_in);
        }
        let context = build!(Context { level: Level::Shape, ..Context::new(&self.config) });
        self.confine(manifest, Manifest::load(manifest, &context))
    }

    /// The agents that exist, if that can be known here.
    pub(crate) fn agents(&self) -> Option<Vec<String>> {
        let Config { agents, roles, .. } = &self.config;
        let configured = agents.keys().cloned();
        match self.config.engine {
            EngineKind::Local => Some(configured.collect()),
            // Any config can be rehearsed, so the mock also answers to the names in it.
            EngineKind::Mock => {
                let named = roles.workers.iter().chain(&roles.reviewers).cloned();
                Some(
                    mock::AGENTS
                        .map(String::from)
                        .into_iter()
                        .chain(configured)
                        .chain(named)
                        .collect(),
                )
            }
            EngineKind::Multica => self.workspace_agents.get().cloned(),
            _ => None,
        }
    }

    /// The agents that write the nodes that name no worker.
    pub(crate) fn workers(&self) -> Vec<String> {
        match &self.config.roles.workers {
            none if none.is_empty() && self.config.engine == EngineKind::Mock => {
                mock::AGENTS.map(String::from).into()
            }
            workers => workers.clone(),
        }
    }
}

struct Place {
    root: PathBuf,
    repository: Option<Repository>,
}

impl Place {
    /// Takes the repository of the first of `dirs` that is in one, and the nearest config from
    /// there up to that repository's top. No folder above a repository is looked at.
    fn find(dirs: &[&Path]) -> Result<Self> {
        let (mut repository, mut roots) = (None, Vec::new());
        for dir in dirs {
            let dir = dir.canonicalize().map_err(Error::at(dir))?;
            let dir = dir.parent().filter(|_| dir.ends_with(".omac")).unwrap_or(&dir);
            repository = match Repository::discover(dir) {
                Err(git::Error::NotARepository(_)) => None,
                found => Some(found?),
            };
            let top = repository.as_ref().map_or(dir, Repository::work_tree);
            roots.extend(dir.ancestors().take_while(|it| it.starts_with(top)).map(Path::to_owned));
            if repository.is_some() {
                break;
            }
        }
        let configured = roots.iter().find(|root| root.join(CONFIG).exists()).cloned();
        let top = repository.as_ref().map(|it| it.work_tree().to_owned());
        let root = configured.or(top).or(roots.into_iter().next()).unwrap_or_default();
        Ok(Self { root, repository })
    }
}

/// `path` as a person in the current folder would write it.
pub(crate) fn shown(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}
