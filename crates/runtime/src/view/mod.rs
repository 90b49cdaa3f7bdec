//! Views of a delivery's journal, in the shapes that front ends print. Making one writes nothing,
//! and works while a run is going.

mod acceptance;
mod board;
mod costs;
mod decisions;
mod defects;
mod deliveries;
mod documents;
mod glance;
mod job_log;
mod live;
mod log;
mod node;
mod sheet;
mod spans;
mod status;
mod story;
mod summary;
mod tail;
pub(crate) mod timeline;

use std::path::{Path, PathBuf};

pub use acceptance::*;
use board::Happening;
pub use board::{Board, Patch};
pub use costs::{Costs, Share};
pub use decisions::*;
pub use defects::*;
pub use deliveries::{Compared, Known};
pub use documents::Documents;
pub use glance::{Active, Glance};
pub use job_log::JobLog;
pub use live::Live;
pub use log::*;
pub use node::*;
use omac_core::{Delivery, Kind, Overview, Record, State};
use omac_manifest::{Diagnostics, Manifest};
pub(crate) use sheet::Sheets;
pub use spans::{Span, Spans};
pub use status::*;
pub use story::{AgentRunView, Attempt, CheckRun, Comment};
pub use summary::*;
pub use tail::{Tail, Tailed};

use crate::folder::Folder;
use crate::text::{operand, quoted};
use crate::{Error, Journal, Project, Result, session};

/// A delivery at one moment.
#[derive(Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// The manifest, as the caller named it.
    pub manifest: PathBuf,
    /// The folder with its journal and logs.
    pub folder: PathBuf,
    /// Everything that is known about it.
    pub state: State,
    /// Its statuses, and what needs a person.
    pub overview: Overview,
    /// What there is to say about the manifest short of an error.
    pub notices: Vec<String>,
    /// Whether the command that gave this was carried out by a run, which goes on.
    pub is_steered: bool,
    /// Whether a run was staying up for the command that gave this, and goes on by itself.
    pub is_awaited: bool,
    /// The flag that commands need to reach this delivery's journal, or nothing.
    engine_flag: &'static str,
    /// The delivery branches that do not exist: nothing has landed, or they were deleted.
    absent: Vec<String>,
    /// The remote that it lands on, if it does.
    remote: Option<String>,
    /// Its name, if `omac run` made it.
    pub(crate) goal: Option<String>,
}

impl Snapshot {
    pub(crate) fn new(project: &Project, manifest: &Manifest, state: State) -> Result<Self> {
        let mut overview = state.overview();
        // An amendment needs a person too, although no run waits for it.
        let amendment = state.paper(Kind::Amendment).filter(|&id| state[id].decision().is_some());
        overview.attention.extend(amendment.and_then(|id| state.attention_to(id)));

        if project.goal.is_some() {
            overview.attention.iter_mut().for_each(crate::goal::name_the_flag);
        }
        let targets = project.targets().ok();
        let exists = |name: &str| {
            targets.as_ref().is_some_and(|it| it.target_head(name).map_or(true, |it| it.is_some()))
        };
        let ours = state.branches().map(|(_, it)| &it.target).filter(|it| it.cut_from.is_some());
        let absent = ours.map(|it| &it.branch).filter(|name| !exists(name)).cloned().collect();
        Ok(Self {
            absent,
            remote: targets.and_then(|it| it.landing_remote().map(Into::into)),
            is_steered: false,
            is_awaited: false,
            manifest: manifest.path.clone(),
            folder: Folder::of(project, &manifest.path)?.path,
            state,
            overview,
            notices: lines(&manifest.notices),
            engine_flag: project.engine_flag(),
            goal: project.goal.as_ref().map(|goal| goal.name.clone()),
        })
    }

    /// The command that continues the delivery.
    pub fn again(&self) -> String {
        match &self.goal {
            Some(name) => {
                format!("omac run --name {}{}", quoted(name), self.engine_flag)
            }
            None => self.command_line("dag run", &[]),
        }
    }

    /// The command that continues the amendment that is under way.
    pub fn propose_again(&self) -> String {
        self.command_line("dag amend propose", &[])
    }

    /// The command that goes on with the task `key`.
    pub fn after(&self, key: &str) -> String {
        let task = self.state.find(key).map(|id| &self.state[id]);
        match task.filter(|it| it.kind() == Some(Kind::Amendment) && !it.stage.is_final()) {
            Some(_) => self.propose_again(),
            None => self.again(),
        }
    }

    /// `omac <words> <manifest> <rest>`, quoted for a shell.
    pub fn command_line(&self, words: &str, rest: &[&str]) -> String {
        let manifest = operand(&self.manifest);
        let quoted: Vec<_> =
            [&*manifest].into_iter().chain(rest.iter().copied()).map(quoted).collect();
        format!("omac {words} {}{}", quoted.join(" "), self.engine_flag)
    }
}

fn lines(notices: &Diagnostics) -> Vec<String> {
    notices.iter().map(|notice| notice.one_line()).collect()
}

impl Project {
    /// The delivery of `manifest` as the next run would find it.
    pub fn read(&self, manifest: &Path) -> Result<Snapshot> {
        // Each takes about half of the time.
        let (parsed, state) = std::thread::scope(|scope| {
            let replay = || Ok(Journal::replay(&self.readable(manifest)?, |_, _| {})?);
            let replayed = scope.spawn(replay);
            let parsed = self.parse(manifest);
            let state: Result<_> =
                replayed.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
            (parsed, state)
        });
        self.snapshot(&parsed?, state?)
    }

    fn read_with(
        &self,
        manifest: &Manifest,
        visit: impl FnMut(Record, &State),
    ) -> Result<Snapshot> {
        let state = Journal::replay(&self.readable(&manifest.path)?, visit)?;
        self.snapshot(manifest, state)
    }

    /// What the next run would make of `state` and `manifest`.
    pub(crate) fn snapshot(&self, manifest: &Manifest, state: State) -> Result<Snapshot> {
        let target = self.default_target(manifest, &state)?;
        let (now, fresh) = (state.now(), state.is_empty());
        let mut delivery = Delivery::from(state);
        if fresh {
            delivery.configure(now, self.policy(manifest));
        }
        // An edit that no run would take up must not hide what has happened so far.
        let refused = match session::adopt(&mut delivery, now, manifest, &target) {
            Err(Error::Adopt(refused)) => Some(format!("the manifest cannot be run: {refused}")),
            other => other.map(|()| None)?,
        };
        let mut snapshot = Snapshot::new(self, manifest, delivery.into_state())?;
        snapshot.notices.extend(refused);
        Ok(snapshot)
    }
}
