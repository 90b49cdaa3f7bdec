//! A plan's name, and finding the plan that a person means.

use std::path::{Path, PathBuf};

use omac_core::{Kind, State};
use omac_manifest::{Context, Level, Manifest, build};

use super::files::{Notes, manifest_path};
use crate::folder::Folder;
use crate::{Error, Journal, Project, Result};

/// The file in a delivery's folder that holds the name of its plan, so that plans can be listed
/// without reading every journal.
pub(super) const MARK: &str = "plan-name";
const MOST_NAME_BYTES: usize = 100;
const STAGES: [Kind; 3] = [Kind::Plan, Kind::Acceptance, Kind::Decompose];

/// Which plan is meant. With nothing set, it is the only one that is unfinished.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selector {
    /// `<stage>-<plan id>`. It goes before the others.
    pub dag_key: Option<String>,
    /// The plan's id. It goes before the name.
    pub plan_id: Option<String>,
    /// Its name, or a part of that.
    pub name: Option<String>,
    /// The stage that the plan must be at.
    pub stage: Option<Kind>,
}

/// Refuses a name that is not safe in the names of a plan's files.
pub(super) fn check_name(name: &str) -> Result<()> {
    let lower = name.to_lowercase();
    let why = if lower == "config" || lower.ends_with(".acceptance") {
        "is taken by another file of omac's; choose another".into()
    } else if name.len() > MOST_NAME_BYTES
        || !name.starts_with(char::is_alphanumeric)
        || name.ends_with([' ', '.'])
        || !name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c))
    {
        format!("cannot name a file; use up to {MOST_NAME_BYTES} letters, digits, dots and dashes")
    } else {
        return Ok(());
    };
    Err(Error::Request(format!("--name {name:?} {why}")))
}

impl Project {
    /// The name of the plan that `selector` means, and the stage that it names, if any.
    pub fn find_plan(&self, selector: &Selector) -> Result<(String, Option<Kind>)> {
        let (mut stage, mut id) = (selector.stage, selector.plan_id.as_deref());
        if let Some(key) = &selector.dag_key {
            let split =
                |kind: Kind| Some((kind, key.strip_prefix(kind.as_str())?.strip_prefix('-')?));
            (stage, id) = STAGES.into_iter().find_map(split).unzip();
            id = id.or(Some(key));
        }
        let mut plans = self.plans()?;
        // Another machine may have begun it.
        if let Some(name) = selector.name.as_ref().filter(|it| check_name(it).is_ok())
            && plans.iter().all(|it| it.0 != *name)
        {
            let state = Journal::replay(&self.readable(&manifest_path(self, name))?, |_, _| {})?;
            plans.extend(state.goal().is_some().then(|| (name.clone(), state)));
        }
        let all = plans.iter().map(|it| &*it.0).collect::<Vec<_>>().join(", ");
        let id_of = |state: &State| Some(Notes::of(state.goal()?).ok()?.plan_id);
        match (id, &selector.name) {
            (Some(id), _) => plans.retain(|it| id_of(&it.1).as_deref() == Some(id)),
            (None, Some(name)) if plans.iter().any(|it| it.0 == *name) => {
                plans.retain(|it| it.0 == *name);
            }
            (None, Some(name)) => plans.retain(|it| it.0.contains(name)),
            (None, None) => {}
        }
        if plans.iter().any(|it| it.1.planning().is_some()) {
            plans.retain(|it| it.1.planning().is_some());
        }
        let names: Vec<_> = plans.into_iter().map(|it| it.0).collect();
        Err(Error::Request(match &names[..] {
            [only] => return Ok((only.clone(), stage)),
            [] if all.is_empty() => {
                "there is no plan here; start one with `omac plan create`".into()
            }
            [] => format!("there is no such plan; pass --name with one of: {all}"),
            names => format!("say which plan with --name: {}", names.join(", ")),
        }))
    }

    /// The command that continues each unfinished plan.
    pub fn unfinished_plans(&self) -> Result<Vec<String>> {
        let open = self.plans()?.into_iter().filter(|it| it.1.planning().is_some());
        Ok(open.map(|it| super::view::line("resume", &it.0, self.engine_flag(), &[])).collect())
    }

    /// Every plan of this project and engine, by name.
    fn plans(&self) -> Result<Vec<(String, State)>> {
        let mut plans = Vec::new();
        for (name, manifest) in self.marked_plans() {
            plans
                .push((name, Journal::replay(&Folder::of(self, &manifest)?.journal(), |_, _| {})?));
        }
        plans.retain(|it| it.1.goal().is_some());
        Ok(plans)
    }

    /// The name and manifest of each, by name. No journal is read.
    pub(crate) fn marked_plans(&self) -> Vec<(String, PathBuf)> {
        let any = Folder::of(self, &manifest_path(self, "any")).ok();
        let folders = any.and_then(|any| any.path.parent()?.read_dir().ok());
        let marked = |folder: PathBuf| {
            let name = std::fs::read_to_string(folder.join(MARK)).ok()?;
            let manifest = manifest_path(self, &name);
            (Folder::of(self, &manifest).ok()?.path == folder).then_some((name, manifest))
        };
        let folders = folders.into_iter().flatten().flatten();
        let mut plans = Vec::from_iter(folders.filter_map(|entry| marked(entry.path())));
        plans.sort();
        plans
    }

    /// A manifest with no nodes, which stands for the one that the plan `name` is to produce.
    pub(super) fn stand_in(&self, name: &str) -> Result<Manifest> {
        check_name(name)?;
        let context = build!(Context { level: Level::Shape, ..Context::new(&self.config) });
        let mut manifest =
            Manifest::parse("nodes: []", &manifest_path(self, name), None, &context)?;
        manifest.notices = Default::default();
        Ok(manifest)
    }

    /// The same with the plan's state, if `manifest` is missing because a plan has yet to write it.
    pub(crate) fn awaited(&self, manifest: &Path) -> Option<(Manifest, State)> {
        let folder = Folder::of(self, manifest).ok().filter(|_| !manifest.exists())?;
        let name = std::fs::read_to_string(folder.path.join(MARK)).ok()?;
        let state = Journal::replay(&folder.journal(), |_, _| {}).ok()?;
        state.planning().and(self.stand_in(&name).ok()).zip(Some(state))
    }

    /// Refuses to treat a delivery as planned while its plan is unfinished.
    pub(crate) fn check_planned(&self, manifest: &Path, state: &State) -> Result<()> {
        let Some(goal) = state.goal().filter(|_| state.planning().is_some()) else { return Ok(()) };
        let (path, flag) = (manifest.to_string_lossy(), self.engine_flag());
        Err(Error::Request(format!(
            "{path} is still being planned; go on with `{}`, or drop the plan with `omac clean \
             --forget {}{flag}`",
            super::view::line("resume", &goal.name, flag, &[]),
            crate::text::quoted(&path),
        )))
    }
}
