//! A plan's files in the user's repository: where they are, saving them, and reading them back.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_core::{Brief, Goal, Kind, Published, Source};
use omac_manifest::{
    Acceptance, Decomposition, Diagnostics, Manifest, Stamp, build, find_rules, gate_manifest,
    merge_rules, save_atomically,
};
use serde::{Deserialize, Serialize};

use super::design;
use crate::folder::digest;
use crate::project::shown;
use crate::{Error, Project, Result};

/// What the journal keeps about a plan beside its goal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    pub plan_id: String,
    /// The design, relative to the project, if it is a file or folder of the user's own.
    pub doc: Option<PathBuf>,
    /// The digest of each document's file as it was when a person said that it may be replaced.
    pub replace: BTreeMap<Kind, String>,
}

impl Notes {
    pub fn of(goal: &Goal) -> Result<Self> {
        let unknown = |error| Error::Engine(format!("the journal's goal is not omac's: {error}"));
        Self::deserialize(&goal.extra).map_err(unknown)
    }
}

/// A plan's files.
pub(crate) struct Files<'a> {
    project: &'a Project,
    goal: &'a Goal,
    notes: Notes,
    pub design: PathBuf,
    pub acceptance: PathBuf,
    pub manifest: PathBuf,
    pub rules: PathBuf,
}

pub(super) fn manifest_path(project: &Project, name: &str) -> PathBuf {
    shown(&project.root().join(format!(".omac/{name}.yaml")))
}

/// A file's bytes, or `None` if there is no such file.
fn content(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(about) if about.is_file() => std::fs::read(path).map(Some).map_err(Error::at(path)),
        Err(error) if error.kind() != ErrorKind::NotADirectory => Err(Error::at(path)(error)),
        _ => Err(Error::Request(format!(
            "{} cannot be a file, since something else has its place; move that",
            path.display()
        ))),
    }
}

/// Names what a file holds, if it exists.
pub(super) fn fingerprint(path: &Path) -> Result<Option<String>> {
    Ok(content(path)?.map(|bytes| digest(&bytes, 16)))
}

impl<'a> Files<'a> {
    pub fn of(project: &'a Project, goal: &'a Goal) -> Result<Self> {
        let (notes, name) = (Notes::of(goal)?, &goal.name);
        let at = |path: &Path| shown(&project.root().join(path));
        Ok(Self {
            design: at(notes.doc.as_deref().unwrap_or(format!("docs/design/{name}.md").as_ref())),
            acceptance: at(format!(".omac/{name}.acceptance.yaml").as_ref()),
            manifest: manifest_path(project, name),
            rules: at("AGENTS.md".as_ref()),
            project,
            goal,
            notes,
        })
    }

    /// The file of a stage's document.
    pub fn path(&self, kind: Kind) -> &Path {
        match kind {
            Kind::Plan => &self.design,
            Kind::Acceptance => &self.acceptance,
            _ => &self.manifest,
        }
    }

    /// The stages whose documents omac writes.
    pub(super) fn written(&self) -> impl Iterator<Item = Kind> + use<> {
        let design = self.notes.doc.is_none().then_some(Kind::Plan);
        let acceptance = self.goal.acceptance.then_some(Kind::Acceptance);
        design.into_iter().chain(acceptance).chain([Kind::Decompose])
    }

    /// Whether writing the stage's file loses nothing that a person wants kept.
    pub(super) fn is_free(&self, kind: Kind) -> Result<bool> {
        let found = fingerprint(self.path(kind))?;
        Ok(found.is_none() || found.as_ref() == self.notes.replace.get(&kind))
    }

    /// Puts in `brief` the earlier documents as they are in their files, which a person may edit.
    pub fn refresh(&self, brief: &mut Brief) -> Result<()> {
        let mut current = Vec::new();
        if brief.kind != Kind::Plan && self.design.exists() {
            current.push(("design", design::read(&self.design)?));
        }
        if brief.kind == Kind::Decompose && self.acceptance.exists() {
            current.push(("acceptance", design::read(&self.acceptance)?));
        }
        for (label, text) in current {
            match brief.sources.iter_mut().find(|source| source.label == label) {
                Some(source) => source.text = text.into(),
                None => brief.sources.push(Source::new(label, text)),
            }
        }
        Ok(())
    }

    /// The acceptance document that a run of the manifest would find.
    pub(super) fn saved_acceptance(&self) -> Result<Option<Acceptance>> {
        let is_due = self.goal.acceptance || self.acceptance.exists();
        Ok(is_due.then(|| Acceptance::load(&self.acceptance)).transpose()?)
    }

    /// What the gate makes of an orchestrator's manifest, and the text to save.
    pub fn decomposition(
        &self,
        text: &str,
    ) -> Result<Result<(Decomposition, String), Diagnostics>> {
        let (acceptance, context) = (self.saved_acceptance()?, self.project.context());
        let (file, config) = (&self.manifest, &self.project.config.plan);
        let top = self.project.repository().map_or(self.project.root(), |it| it.work_tree());
        let design = std::path::absolute(&self.design).map_err(Error::at(&self.design))?;
        Ok(gate_manifest(text, file, acceptance.as_ref(), config, &context).and_then(|found| {
            let name = &self.goal.name;
            let stamp = build!(Stamp {
                acceptance_file: acceptance.as_ref().map(|_| format!("{name}.acceptance.yaml")),
                design_file: design.strip_prefix(top).ok().map(|it| it.display().to_string()),
                ..Stamp::new(name.clone(), self.notes.plan_id.clone(), found.scale)
            });
            let stamped = stamp.apply(text, file)?;
            // What is saved must be fit to run, which asks for someone to do each node.
            Manifest::parse(&stamped, file, acceptance, &context)?;
            Ok((found, stamped))
        }))
    }

    /// Saves a finished document, and with a design its rules. Doing so again changes nothing.
    pub fn publish(&self, brief: &Brief) -> Result<Published> {
        let draft = brief.draft.clone().unwrap_or_default();
        let obstructed = |reason| Ok(Published::Obstructed { reason });
        let (path, text) = (self.path(brief.kind), self.text_to_save(brief.kind, &draft.text)?);
        if content(path)?.as_deref() != Some(text.as_bytes()) && !self.is_free(brief.kind)? {
            let path = path.display();
            return obstructed(format!("{path} is in the way; move it, or pass --overwrite"));
        }
        if let Some(rules) = draft.project_rules.as_ref().filter(|_| brief.kind == Kind::Plan) {
            let before = content(&self.rules)?.unwrap_or_default();

            match merge_rules(&before, rules) {
                Err(error) => return obstructed(error.to_string()),
                Ok(after) if after != before => save(&self.rules, &after)?,
                Ok(_) => {}
            }
        }
        save(path, text.as_bytes()).map(|()| Published::Written)
    }

    /// Writes a finished document's file, whatever is there.
    pub(super) fn restore(&self, kind: Kind, text: &Arc<str>) -> Result<()> {
        save(self.path(kind), self.text_to_save(kind, text)?.as_bytes())
    }

    fn text_to_save(&self, kind: Kind, text: &str) -> Result<String> {
        if kind != Kind::Decompose {
            return Ok(format!("{text}{}", if text.ends_with('\n') { "" } else { "\n" }));
        }
        self.decomposition(text)?.map(|it| it.1).map_err(|found| {
            Error::Request(format!(
                "the acceptance document or the config has changed since the manifest passed its \
                 gate; undo that, or plan under another --name: {}",
                found.error_lines().first().map_or("", String::as_str)
            ))
        })
    }

    /// Refuses an `AGENTS.md` that could not take the rules.
    pub(super) fn check_rules_file(&self) -> Result<()> {
        let found = find_rules(&content(&self.rules)?.unwrap_or_default());
        found.map(drop).map_err(|error| Error::Request(error.to_string()))
    }
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    save_atomically(path, bytes).map_err(Error::at(path))
}
