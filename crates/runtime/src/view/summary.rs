//! Manifests at a glance.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use omac_core::Status;
use omac_manifest::is_manifest;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Counts;
use crate::{Error, Project, Result};

/// What `dag show` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The manifest's `meta`.
    pub meta: Map<String, Value>,
    /// Its nodes, counted.
    pub nodes: NodeCounts,
    /// Its graph.
    pub topology: Topology,
    /// Each node with its status, in manifest order.
    #[serde(skip)]
    pub statuses: Vec<(String, Status)>,
    /// What there is to say about the manifest short of an error.
    #[serde(skip)]
    pub notices: Vec<String>,
}

/// A manifest's nodes, counted.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct NodeCounts {
    /// All of them.
    pub total: usize,
    /// Those whose contract names acceptance flows.
    pub with_contract: usize,
    /// The two, as `n/m`.
    pub contract_coverage: String,
    /// By status.
    pub by_status: BTreeMap<Status, usize>,
}

/// A manifest's graph.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Topology {
    /// The nodes by the length of their longest path from a root.
    pub waves: BTreeMap<u32, Vec<String>>,
    /// Each prerequisite with its dependant.
    pub edges: Vec<(String, String)>,
}

/// One line of `dag list`.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Listed {
    /// The manifest.
    pub path: PathBuf,
    /// Its file's name, without the ending.
    pub name: String,
    /// How far its delivery is.
    #[serde(flatten)]
    pub progress: Counts,
}

impl Project {
    /// A manifest's `meta`, counts and graph.
    pub fn summary(&self, manifest: &Path) -> Result<Summary> {
        let manifest = self.parse(manifest)?;
        let snapshot = self.read_with(&manifest, |_, _| {})?;
        let (mut by_status, mut waves) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        let (mut edges, mut with_contract) = (Vec::new(), 0);
        for (id, task) in snapshot.state.tasks() {
            *by_status.entry(snapshot.overview.status(id)).or_default() += 1;
            waves.entry(snapshot.state.wave(id)).or_default().push(task.key().to_owned());
            edges.extend(task.node.blocked_by.iter().map(|it| (it.clone(), task.key().to_owned())));
            with_contract += usize::from(task.node.contract.bears_on_acceptance());
        }
        let total = snapshot.state.tasks().len();
        let contract_coverage = format!("{with_contract}/{total}");
        Ok(Summary {
            meta: manifest.meta_json,
            nodes: NodeCounts { total, with_contract, contract_coverage, by_status },
            topology: Topology { waves, edges },
            statuses: Vec::from_iter(
                snapshot
                    .state
                    .tasks()
                    .map(|(id, task)| (task.key().into(), snapshot.overview.status(id))),
            ),
            notices: snapshot.notices,
        })
    }

    /// The manifests in `dir` that have nodes, by name. A folder that is not there has none.
    pub fn list(&self, dir: &Path) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for path in manifests(dir)? {
            let progress = self.read(&path)?.counts();
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            listed.extend((progress.total > 0).then_some(Listed { path, name, progress }));
        }
        Ok(listed)
    }

    /// The manifest of the project that `dir` is in, if it has exactly one.
    pub fn only_manifest(dir: &Path) -> Result<PathBuf> {
        let config = Self::config_path(dir)?;
        let folder = config.parent().unwrap_or(&config);
        Err(Error::Request(match &manifests(folder)?[..] {
            [only] => return Ok(only.clone()),
            [] => {
                let known = Self::unconfigured(dir)?.deliveries().into_iter();
                let task = known.filter(|it| it.kind == "run").max_by_key(|it| it.changed_at);
                let next = match task {
                    Some(it) => format!("for the last `omac run`, name {}", it.path.display()),
                    None => "name one, or make one with `omac plan create`".into(),
                };
                format!("there is no manifest in {}; {next}", folder.display())
            }
            all => {
                let names = Vec::from_iter(all.iter().map(|it| it.display().to_string()));
                format!("say which manifest: {}", names.join(", "))
            }
        }))
    }
}

/// The manifests in `dir`, by name.
fn manifests(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = match std::fs::read_dir(dir) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::at(dir))?,
    };
    let paths = entries.flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| is_manifest(path)).collect();
    paths.sort();
    Ok(paths)
}
