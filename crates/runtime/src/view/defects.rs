//! What is known to be wrong with nodes that are done: defects, and reviewers' nits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use omac_core::evidence::Defect;
use omac_core::{DefectStop, Report, Role, Ruling, Stage};
use serde::Serialize;

use super::Snapshot;
use crate::{Project, Result};

/// What `defect list` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct DefectList<'a> {
    /// How many fixes have been added without a person.
    pub used_global: usize,
    /// The same, for each node that has reported a defect.
    pub used_by_reporter: BTreeMap<&'a str, usize>,
    /// Every report, oldest first.
    pub entries: Vec<DefectView<'a>>,
    /// The nodes that wait for a reproduction or a fix.
    pub pending_reporters: BTreeSet<&'a str>,
}

/// One report of a defect.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct DefectView<'a> {
    /// The defect's identity.
    pub fingerprint: &'a str,
    /// What has become of it.
    pub state: DefectState,
    /// `worker`, `reviewer` or `person`.
    pub reported_by: &'static str,
    /// The node that waits for its fix.
    pub reporter: Option<&'a str>,
    /// The node that fixes it.
    pub fix_node: Option<&'a str>,
    /// Why it was not fixed unasked.
    pub reason_code: Option<&'static str>,
    /// What its reproduction printed, if that did not show it.
    pub output: Option<&'a str>,
    /// What was reported.
    #[serde(flatten)]
    pub defect: &'a Defect,
}

/// What has become of a report of a defect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DefectState {
    /// Its reproduction has yet to be run.
    Queued,
    /// Its reproduction does not show it.
    NotReproduced,
    /// Its fix has not landed yet.
    Fixing,
    /// Its fix has landed.
    Fixed,
    /// A person has given its fix up.
    Abandoned,
    /// It had been fixed before, so it was left to a person.
    Recurred,
    /// It was left to a person for another reason.
    NeedsOwner,
}

impl std::fmt::Display for DefectState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&crate::text::tag(self))
    }
}

/// What `dag followups` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Followups {
    /// The manifest's `meta.closeout_node`.
    pub closeout_node: Option<String>,
    /// The nits of the nodes that have landed, in manifest order.
    pub followups: Vec<Followup>,
}

/// A nit that a node has landed with.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Followup {
    /// `<node>#<number>`.
    pub followup_id: String,
    /// The node.
    pub node: String,
    /// The id by which its agents knew it.
    pub work_item_id: Option<String>,
    /// What the reviewer said.
    pub nit: String,
}

impl Snapshot {
    /// The defects that have been reported.
    pub fn defects(&self) -> DefectList<'_> {
        let entries: Vec<_> = self.state.reports().iter().map(|it| self.defect(it)).collect();
        let (mut fixes, mut used_by_reporter) = (BTreeSet::new(), BTreeMap::new());
        for (report, entry) in self.state.reports().iter().zip(&entries) {
            if let (Some(Ruling::Fix(fix)), Some(reporter)) = (&report.ruling, entry.reporter)
                && fixes.insert(fix)
                && report.by.is_some()
            {
                *used_by_reporter.entry(reporter).or_default() += 1;
            }
        }
        let is_open =
            |it: &&DefectView<'_>| matches!(it.state, DefectState::Queued | DefectState::Fixing);
        DefectList {
            used_global: used_by_reporter.values().sum(),
            used_by_reporter,
            pending_reporters: entries
                .iter()
                .filter(is_open)
                .filter_map(|it| it.reporter)
                .collect(),
            entries,
        }
    }

    pub(crate) fn defect<'a>(&'a self, report: &'a Report) -> DefectView<'a> {
        let (mut fix_node, mut reason_code, mut output) = (None, None, None);
        let state = match &report.ruling {
            None => DefectState::Queued,
            Some(Ruling::Fix(fix) | Ruling::Fixed(fix)) => {
                fix_node = Some(self.state[*fix].key());
                match self.state[*fix].stage {
                    Stage::Done => DefectState::Fixed,
                    Stage::Abandoned => DefectState::Abandoned,
                    _ => DefectState::Fixing,
                }
            }
            Some(Ruling::NotReproduced(tail)) => {
                output = Some(tail.as_str());
                DefectState::NotReproduced
            }
            Some(Ruling::Stop(why)) => {
                reason_code = Some(why.describe().0);
                if *why == DefectStop::Recurred {
                    DefectState::Recurred
                } else {
                    DefectState::NeedsOwner
                }
            }
            _ => DefectState::NeedsOwner,
        };
        DefectView {
            fingerprint: &report.fingerprint,
            state,
            reported_by: report.by.map_or("person", Role::as_str),
            reporter: report.reporter.map(|id| self.state[id].key()),
            fix_node,
            reason_code,
            output,
            defect: &report.defect,
        }
    }
}

impl Project {
    /// The nits that a delivery's nodes have landed with.
    pub fn followups(&self, manifest: &Path) -> Result<Followups> {
        let manifest = self.parse(manifest)?;
        let snapshot = self.read_with(&manifest, |_, _| {})?;
        let mut followups = Vec::new();
        for (id, task) in snapshot.state.tasks().filter(|(_, task)| task.stage == Stage::Done) {
            let nits = (1..).zip(task.review.iter().flat_map(|review| &review.nits));
            followups.extend(nits.map(|(number, nit): (u32, _)| Followup {
                followup_id: format!("{}#{number}", task.key()),
                node: task.key().into(),
                work_item_id: snapshot.row(id).work_item_id.map(Into::into),
                nit: nit.clone(),
            }));
        }
        Ok(Followups { closeout_node: manifest.meta.closeout_node, followups })
    }
}
