//! Feeding the issues of a delivery on Multica from its committed records, and taking a person's
//! decision from one.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;

use omac_core::{Command, Delivery, Fact, Record, Stage, State, TaskId};
use omac_engines::git::Remote;
use omac_engines::local::tidy_branches;
use omac_engines::multica::mirror::{Act, Mirror, Seen, Writer};
use omac_engines::multica::{Client, MulticaError};
use omac_manifest::EngineKind;

use crate::driver::Clock;
use crate::folder::Folder;
use crate::journal::{Entry, Head};
use crate::session::Session;
use crate::view::Sheets;
use crate::{Error, Journal, Progress, Project, Result, Watcher};

/// In the delivery's folder: what its issues show.
const WRITTEN: &str = "issues.json";

/// Follows a journal. Dropping it finishes the writing, and tidies the remote.
#[derive(Debug)]
pub(crate) struct Feed {
    pub mirror: Mirror,
    /// The journal's state, which may be behind the run's.
    state: State,
    sheets: Sheets,
    uncommitted: Vec<Record>,
    folder: Folder,
    /// What the writer needs, until there is something to write.
    unstarted: Option<(Result<Client, MulticaError>, Option<String>)>,
    writer: Option<Result<Writer>>,
    remote: Option<Remote>,
    /// Whether the remote may have branches that are no longer needed.
    is_untidy: bool,
}

impl Feed {
    /// The feed for the journal in `folder`, if its delivery has issues.
    pub fn open(project: &Project, folder: &Folder) -> Result<Option<Self>> {
        if project.config.engine != EngineKind::Multica {
            return Ok(None);
        }
        let mut sheets = Sheets::new(project.environment());
        let (state, _) = Journal::follow(&folder.journal(), |entry, state| {
            sheets.follow(&entry, state);
            ControlFlow::Continue(())
        })?;
        let mirror = Mirror::default();
        for (id, task) in
            state.all_tasks().filter(|it| it.1.work_item.is_some() || it.1.job.is_some())
        {
            mirror.show(task.key(), sheets.of(id, &state));
        }
        Ok(Some(Self {
            mirror,
            state,
            sheets,
            uncommitted: Vec::new(),
            folder: folder.clone(),
            unstarted: Some((project.multica(), project.config.workspace.clone())),
            writer: None,
            remote: project.remote().ok(),
            is_untidy: false,
        }))
    }

    pub fn appended(&mut self, records: &[Record]) {
        self.uncommitted.extend_from_slice(records);
    }

    /// Shows what has been appended.
    pub fn committed(&mut self) {
        let mut changed = BTreeSet::<TaskId>::new();
        for record in std::mem::take(&mut self.uncommitted) {
            self.is_untidy |= match &record.fact {
                Fact::Moved { to, .. } => to.is_final(),
                fact => matches!(fact, Fact::Closed { .. }),
            };
            if let Ok(entry) = Entry::replay(Head::default(), record, &mut self.state) {
                changed.extend(self.sheets.follow(&entry, &self.state));
                if let Fact::Noted { task, .. } = entry.record.fact {
                    changed.insert(task);
                } else if let Fact::Amended { .. } = entry.record.fact {
                    changed.extend(self.state.all_tasks().map(|it| it.0));
                }
            }
        }
        for id in changed {
            let task = &self.state[id];
            if task.work_item.is_some() || task.job.is_some() {
                self.mirror.show(task.key(), self.sheets.of(id, &self.state));
            }
        }
        self.start();
    }

    /// Nothing is written before the first commit, so that a decision on an issue is read first.
    fn start(&mut self) {
        if let Some((client, workspace)) = self.unstarted.take() {
            let file = self.folder.path.join(WRITTEN);
            self.writer = Some(client.map_err(Error::from).and_then(|client| {
                Writer::start(self.mirror.clone(), client, workspace, file.clone())
                    .map_err(Error::at(&file))
            }));
        }
    }

    /// Writes nothing more, since another machine may have the delivery now.
    pub fn abandon(mut self) {
        self.mirror.clear();
        self.remote = None;
    }

    /// Writes what is left to write. Nothing is written afterwards.
    fn finish(&mut self) -> Result<()> {
        let written = self.writer.take().map_or(Ok(()), |writer| Ok(writer?.finish()?));
        if let Some(remote) = self.remote.take().filter(|_| self.is_untidy) {
            // An abandoned task's pull request may be on one of its branches.
            let over = self.state.all_tasks().filter(|(_, task)| {
                task.stage == Stage::Done || (task.stage.is_final() && task.request.is_none())
            });
            // What stays now goes with the next task that ends.
            let _ = tidy_branches(&remote, &self.folder.key, over.map(|it| it.1.key()));
        }
        written
    }
}

impl Project {
    /// Closes the issue of a task `key` that has no journal, and whose records are in `folder`.
    pub(crate) fn close_issue(&self, mirror: Mirror, key: &str, folder: &Path) {
        if mirror.close(key)
            && let Ok(client) = self.multica()
        {
            // Dropping the writer flushes it, and an issue that stays open does no harm.
            drop(Writer::start(
                mirror,
                client,
                self.config.workspace.clone(),
                folder.join(WRITTEN),
            ));
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

impl Session<'_> {
    /// What the engine shows on the issues that it starts runs on.
    pub fn mirror(&self) -> Mirror {
        self.journal.feed.as_ref().map(|feed| feed.mirror.clone()).unwrap_or_default()
    }

    /// Brings the issues up to date, and warns if they stay behind.
    pub fn flush_mirror(&mut self, watcher: &mut dyn Watcher) {
        let Some(feed) = &mut self.journal.feed else { return };
        let has_issues = feed.state.all_tasks().any(|it| it.1.work_item.is_some());
        if let (Err(error), true) = (feed.finish(), has_issues) {
            let why = match error {
                Error::Multica(MulticaError::Unreachable { why, .. }) => why,
                other => other.to_string(),
            };
            let said =
                format!("that is recorded, and Multica will show it after the next run ({why})");
            watcher.progress(&[Progress::warning("notice", Clock::after(0).now(), said)]);
        }
    }

    /// Carries out what a member has decided on the issue of the document that the plan waits with.
    pub async fn take_decision(
        &mut self,
        project: &Project,
        delivery: &mut Delivery,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        let (state, feed) = (delivery.state(), self.journal.feed.as_ref());
        let found =
            feed.zip(state.planning().and_then(|kind| state.paper(kind))).and_then(|(feed, id)| {
                Some((id, feed.sheets.gate(id, state)?, state[id].work_item.clone()?))
            });
        let Some((id, gate, issue)) = found else { return Ok(()) };
        let client = project.multica()?.entering(project.config.workspace.as_deref()).await?;
        let (key, now) = (state[id].key().to_owned(), Clock::after(state.now()).now());
        let taken = match gate.look(&client, &issue.id).await? {
            Seen::Nothing => return Ok(()),
            Seen::Void(why) => Err(why.into()),
            Seen::Decided(act) => {
                let (verb, command) = match act {
                    Act::Confirm(answers) => ("confirmed", Command::Confirm(answers)),
                    Act::Reject(reason) => ("rejected", Command::Reject(reason.into())),
                };
                let checked = project.check_reply(&command).map_err(|error| error.to_string());
                let done = checked.and_then(|()| {
                    delivery.command(now, id, command).map_err(|error| error.to_string())
                });
                done.map(|()| verb)
            }
        };
        let said = match taken {
            Ok(verb) => {
                Progress::info("notice", now, format!("a member has {verb} it on {}", issue.key))
            }
            Err(why) => {
                self.mirror().restore(&key);
                Progress::warning(
                    "notice",
                    now,
                    format!("{} has no decision that counts: {why}", issue.key),
                )
            }
        };
        self.store(delivery)?;
        watcher.progress(&[Progress { node: Some(key), ..said }]);
        Ok(())
    }
}
