//! Amendments: a reviewed change to the manifest and the acceptance document of a delivery.
//!
//! The journal holds the proposal and the texts that it was written for. The file that a person
//! reads is a copy.

mod accept;
mod file;
mod propose;
mod texts;
mod view;

use std::path::{Path, PathBuf};

use omac_core::{Decision, Fact, Kind, Paper, Role, Stage, State, Task};
use omac_manifest::Amendment;
pub(crate) use texts::Texts;
pub use view::{Analysis, Applied, Proposal, Proposed, Rerun};

use crate::session::Session;
use crate::{Journal, Result};

/// What a person asks for. With no report and no node, it is the amendment that is under way.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AmendRequest {
    /// A file that says what is wrong.
    pub report: Option<PathBuf>,
    /// Files or folders for the orchestrator and the reviewer to go by.
    pub docs: Vec<PathBuf>,
    /// The nodes that it is to unblock.
    pub blocked: Vec<String>,
    /// Its author, in place of the config's.
    pub orchestrator: Option<String>,
    /// Its reviewers, in place of the config's.
    pub reviewers: Vec<String>,
    /// How often a rejection may be reworked, in place of `retry.review`.
    pub max_revisions: Option<u32>,
    /// Where the reviewed proposal is saved. Default: `<name>.amendment.yaml`.
    pub output: Option<PathBuf>,
    /// A proposal for the same request that waits for a person is written anew.
    pub anew: bool,
}

/// The amendment that is under way, if there is one.
fn open(state: &State) -> Option<(&Task, &Paper)> {
    let task = &state[state.paper(Kind::Amendment)?];
    Some((task, task.paper.as_deref().filter(|_| !task.stage.is_final())?))
}

/// An amendment that waits for a person's approval.
struct Waiting<'a> {
    task: &'a Task,
    paper: &'a Paper,
    text: &'a str,
    vetted: &'a omac_core::Amendment,
}

impl<'a> Waiting<'a> {
    fn of(state: &'a State) -> Option<Self> {
        let (task, paper) = open(state)?;
        let (text, vetted) = (&paper.draft.as_ref()?.text, paper.vetted.as_ref()?);
        let waiting = Self { task, paper, text, vetted: vetted.amendment.as_ref()? };
        (task.decision() == Some(&Decision::Confirmation)).then_some(waiting)
    }

    /// How a node that it affects has moved on since its review, if one has.
    fn overtaken(&self, session: &Session<'_>, now: &State) -> Result<Option<String>> {
        let mut reviewed = None;
        Journal::replay(&session.folder.journal(), |record, state| {
            if let Fact::Moved { task, to: Stage::Decision(_) } = record.fact
                && state[task].kind() == Some(Kind::Amendment)
            {
                reviewed = Some(state.clone());
            }
        })?;
        let then = reviewed.as_ref().unwrap_or(now);
        let impact = match now.impact(self.vetted).and_then(|_| then.impact(self.vetted)) {
            Ok(impact) => impact,
            Err(refused) => return Ok(Some(refused.to_string())),
        };
        let standing = |state: &State, key: &str| {
            let task = &state[state.find(key)?];
            Some((task.stage.clone(), task.candidate.clone(), task.runs(Role::Worker)))
        };
        let mut affected = impact.changed.iter().chain(impact.restarted.iter().map(|it| &it.0));
        let moved = affected.find(|key| standing(then, key) != standing(now, key));
        Ok(moved.map(|key| format!("node {key} has moved on since the review")))
    }
}

/// Reads the text of an amendment that an agent wrote.
pub(crate) fn parse(text: &str) -> Result<Amendment, omac_manifest::Diagnostics> {
    Amendment::parse(text, Path::new("the amendment"))
}

fn id_of(amendment: &Amendment) -> String {
    format!("amend-{:.12}", amendment.digest())
}

fn default_file(manifest: &Path) -> PathBuf {
    manifest.with_extension("amendment.yaml")
}
