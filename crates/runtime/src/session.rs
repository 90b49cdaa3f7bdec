//! A delivery that this process has to itself, and the steps that every kind of run shares.

use std::path::{Path, PathBuf};

use omac_core::{Admit, Delivery, Imported, Millis, Policy, Stage, State, Target};
use omac_engines::Stop;
use omac_engines::local::Document;
use omac_manifest::{EngineKind, ImportedStatus, Manifest, build};

use crate::desk::Desk;
use crate::driver::Driver;
use crate::folder::{Folder, Lock};
use crate::memory::Learner;
use crate::mirror::Feed;
use crate::orders::Inbox;
use crate::planning::Files;
use crate::travel::Courier;
use crate::{Error, Journal, Project, Result, Watcher};

pub(crate) struct Session<'a> {
    project: &'a Project,
    pub manifest: Manifest,
    pub folder: Folder,
    pub journal: Journal,
    pub target: Target,
    courier: Option<Courier>,
    /// Where people's commands wait, if the session is a run that takes them.
    pub inbox: Option<Inbox>,
    _lock: Lock,
    /// Last, so that it reads the journal once that is closed.
    _learner: Learner<'a>,
}

/// The right to write a delivery's journal, here and on the remote.
pub(crate) struct Claim {
    folder: Folder,
    courier: Option<Courier>,
    inbox: Option<Inbox>,
    lock: Lock,
}

impl Claim {
    pub fn of(project: &Project, manifest: &Path) -> Result<Self> {
        Self::for_run(project, manifest, false, &Stop::new())
    }

    /// If the run `listens`, it does for as long as it has the lock. So a command that comes while
    /// it starts or ends waits for it, and is not refused.
    pub fn for_run(project: &Project, manifest: &Path, listens: bool, stop: &Stop) -> Result<Self> {
        if project.config.engine != EngineKind::Mock {
            project.repository()?;
        }
        let folder = Folder::of(project, manifest)?;
        let lock = folder.lock()?;
        let inbox = listens.then(|| Inbox::open(&folder)).transpose()?;
        Ok(Self { courier: project.take_lease(&folder, stop)?, folder, inbox, lock })
    }
}

impl<'a> Session<'a> {
    /// Locks the delivery of `manifest`, and replays its journal.
    pub fn open(project: &'a Project, manifest: Manifest) -> Result<(Self, State)> {
        Self::of(project, Claim::of(project, &manifest.path)?, manifest)
    }

    /// The same, for a delivery that has been claimed.
    pub fn of(project: &'a Project, claim: Claim, manifest: Manifest) -> Result<(Self, State)> {
        let (session, state) = Self::to_plan(project, claim, manifest)?;
        project.check_planned(&session.manifest.path, &state)?;
        Ok((session, state))
    }

    /// The same, whether or not its plan is finished.
    pub fn to_plan(
        project: &'a Project,
        claim: Claim,
        manifest: Manifest,
    ) -> Result<(Self, State)> {
        let Claim { folder, lock, inbox, courier } = claim;
        let state = Journal::replay(&folder.journal(), |_, _| {})?;
        let target = project.default_target(&manifest, &state)?;
        let mut journal = Journal::open(&folder.journal())?;
        journal.feed = Feed::open(project, &folder)?;
        let _learner = Learner::new(project, folder.journal());
        Ok((
            Self {
                project,
                manifest,
                folder,
                journal,
                target,
                courier,
                inbox,
                _lock: lock,
                _learner,
            },
            state,
        ))
    }

    /// Stores what has been recorded outside a run.
    pub fn store(&mut self, delivery: &mut Delivery) -> Result<()> {
        self.journal.append(&delivery.poll(0).records)?;
        Ok(self.journal.commit()?)
    }

    /// What agents get in their checkouts, whether or not the user has committed it.
    fn documents(&self, state: &State) -> Result<Vec<Document>> {
        let (project, Manifest { path, meta, .. }) = (self.project, &self.manifest);
        // `omac run` has asked about uncommitted files, and has no documents of its own.
        if project.goal.is_some() {
            return Ok(Vec::new());
        }
        let top = project.repository()?.work_tree();
        let planned = state.goal().map(|goal| Files::of(project, goal)).transpose()?;
        let design = meta.design_file.as_ref().map(|file| top.join(file));

        let named = [
            ("design", design.or(planned.map(|files| files.design))),
            ("acceptance", Some(self.manifest.acceptance_file())),
            ("manifest", Some(path.clone())),
            ("project-rules", Some(project.root().join("AGENTS.md"))),
        ];
        let document = |(label, path): (&str, Option<PathBuf>)| {
            Some(Document::new(label, std::path::absolute(path?).ok()?))
        };
        Ok(named.into_iter().filter_map(document).collect())
    }

    /// Starts the engine.
    pub async fn driver<'b>(
        &'b mut self,
        delivery: Delivery,
        stop: &'b Stop,
        watcher: &'b mut dyn Watcher,
    ) -> Result<(Driver<'b>, &'b Manifest, &'b Target)> {
        let Folder { key, path, .. } = self.folder.clone();
        let project = self.project;
        let engine =
            project.engine_showing(&key, path.clone(), delivery.state(), self.mirror()).await?;
        if let Some(local) = &engine.local {
            project.check_targets(&self.manifest, &self.target, stop)?;
            local.share(self.documents(delivery.state())?);
            let nodes = self.manifest.plan.nodes().iter();
            project.require_held_out(nodes.flat_map(|node| node.contract.commands()))?;
        }
        if let Some(multica) = &engine.multica {
            multica.name_issues(crate::multica::naming(&self.manifest, delivery.state()));
        }
        let requests = project.start_landing(&self.folder, &self.target, &engine, stop).await?;
        let desk = Desk {
            requests,
            project: project.clone(),
            manifest: self.manifest.path.clone(),
            folder: path,
            engine: engine.engine.clone(),
        };
        watcher.begins(project, &self.manifest.path);
        let mut driver = Driver::new(delivery, &mut self.journal, desk, engine, stop, watcher);
        driver.courier = self.courier.as_mut();
        Ok((driver, &self.manifest, &self.target))
    }
}

/// Whether a landing was under way when an earlier run ended.
pub(crate) fn has_doubts(state: &State) -> bool {
    state.branches().any(|(_, branch)| !branch.in_doubt.is_empty())
}

/// Begins a run. If a landing was under way when the last one ended, its outcome is found out
/// first, since an edit to that node can be judged only then.
pub(crate) async fn begin(driver: &mut Driver<'_>, policy: Policy, admit: Admit) -> Result<()> {
    let policy = build!(Policy { sandbox: driver.sandbox.clone(), ..policy });
    driver.delivery.begin_with(driver.clock.now(), policy, admit);
    if has_doubts(driver.delivery.state()) {
        driver.delivery.admit(Admit::Settling);
        driver.drive(|_| {}).await?;
        driver.delivery.admit(admit);
    }
    Ok(())
}

/// Takes up the manifest as it is now. The first time, that includes another tool's run state.
pub(crate) fn adopt(
    delivery: &mut Delivery,
    now: Millis,
    manifest: &Manifest,
    target: &Target,
) -> Result<()> {
    let first = delivery.state().is_empty();
    let earlier = if first { manifest.import_state()? } else { Default::default() };
    delivery.adopt(now, &manifest.plan, target)?;
    delivery.expect(now, crate::acceptance::flows(manifest, target));
    for (key, earlier) in earlier {
        let stage = match earlier.status {
            ImportedStatus::Done => Stage::Done,
            ImportedStatus::Abandoned => Stage::Abandoned,
            _ => Stage::Todo,
        };
        let origin =
            build!(Imported { work_item_id: earlier.work_item_id, merged_at: earlier.merged_at });
        if let Some(task) = delivery.state().find(&key) {
            delivery.import(now, task, origin, stage);
        }
    }
    Ok(())
}

pub(crate) fn find(state: &State, manifest: &Path, key: &str) -> Result<omac_core::TaskId> {
    state.find(key).ok_or_else(|| Error::UnknownNode { manifest: manifest.into(), key: key.into() })
}
