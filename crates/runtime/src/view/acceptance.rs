//! How final acceptance stands.

use std::collections::HashMap;
use std::path::PathBuf;

use omac_core::evidence::{FlowResult, Oid};
use omac_core::{Kind, Round};
use serde::Serialize;

use super::Snapshot;

/// How final acceptance stands.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct AcceptanceView<'a> {
    /// Its result on the final commit.
    pub status: AcceptanceStatus,
    /// How many rounds there have been.
    pub rounds: usize,
    /// The flows that failed in the latest round on the present document.
    pub failed_items: Vec<&'a str>,
    /// Every round, oldest first.
    pub reports: Vec<RoundView<'a>>,
}

/// The result of final acceptance on the final commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AcceptanceStatus {
    /// There is no final commit yet, or it has not been judged.
    Pending,
    /// Every flow passes.
    Passed,
    /// Some flow fails.
    Failed,
    /// A person has accepted the commit although it did not pass.
    Waived,
}

/// One round of final acceptance.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct RoundView<'a> {
    /// 1 for the first.
    pub round: usize,
    /// The commit that was judged.
    pub commit: &'a Oid,
    /// The acceptance document has changed since.
    pub outdated: bool,
    /// One result for each flow.
    pub results: Vec<FlowView<'a>>,
}

/// One flow's result.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FlowView<'a> {
    /// The flow.
    pub id: &'a str,
    /// `pass` or `fail`.
    pub status: &'static str,
    /// `observed` if omac saw that itself, or `attested` if it is the acceptor's word.
    pub basis: &'static str,
    /// It passed in the round before, and fails in this one.
    pub regressed: bool,
    /// What shows that.
    pub notes: &'a str,
    /// In the latest round, the file with its scripts' whole output.
    pub log: Option<PathBuf>,
}

impl Snapshot {
    /// How final acceptance stands, if the delivery has one.
    pub fn acceptance(&self) -> Option<AcceptanceView<'_>> {
        let (acceptance, commit) = (self.state.acceptance(), self.state.final_commit());
        let digest = &acceptance.flows.as_ref()?.0.digest;
        let status = match commit.and_then(|commit| acceptance.round_on(commit)) {
            Some(round) if round.failed().next().is_none() => AcceptanceStatus::Passed,
            _ if commit.is_some() && acceptance.waived.as_ref() == commit => {
                AcceptanceStatus::Waived
            }
            Some(_) => AcceptanceStatus::Failed,
            None => AcceptanceStatus::Pending,
        };
        let rounds = acceptance.rounds.len();
        let reports = (1..).zip(&acceptance.rounds).map(|(number, round)| {
            let mut logs = if number == rounds { self.logs(round) } else { HashMap::new() };
            let results = round.results.iter().map(|it| FlowView::new(it, logs.remove(&*it.id)));
            RoundView {
                round: number,
                commit: &round.commit,
                outdated: round.digest != *digest,
                results: results.collect(),
            }
        });
        let latest = acceptance.rounds.last().filter(|round| round.digest == *digest);
        let failed_items = latest.into_iter().flat_map(|round| round.failed());
        let failed_items = failed_items.map(|flow| flow.id.as_str()).collect();
        Some(AcceptanceView { status, rounds, failed_items, reports: reports.collect() })
    }

    /// The logs of the flows' scripts, if they were last run for `round`.
    fn logs(&self, round: &Round) -> HashMap<&str, PathBuf> {
        let task = self.state.paper(Kind::FinalAcceptance).map(|id| &self.state[id]);
        let task = task.filter(|task| {
            task.paper.iter().any(|it| it.assignment.commit.as_ref() == Some(&round.commit))
        });
        let ran = task.into_iter().flat_map(|task| task.checked.iter());
        let logs: HashMap<_, _> =
            ran.filter_map(|it| Some((&it.command, it.log.as_ref()?))).collect();
        let flows = self.state.acceptance().flows.iter().flat_map(|it| &it.0.flows);
        flows
            .filter_map(|it| Some((&*it.id, self.folder.join(logs.get(it.command.as_ref()?)?))))
            .collect()
    }
}

impl<'a> FlowView<'a> {
    fn new(result: &'a FlowResult, log: Option<PathBuf>) -> Self {
        Self {
            id: &result.id,
            status: if result.passed { "pass" } else { "fail" },
            basis: if result.observed { "observed" } else { "attested" },
            regressed: result.regressed,
            notes: &result.notes,
            log,
        }
    }
}

impl AcceptanceView<'_> {
    /// The latest round, unless the document has changed since.
    pub fn latest(&self) -> Option<&RoundView<'_>> {
        self.reports.last().filter(|round| !round.outdated)
    }

    /// How it stands, in a few words.
    pub fn summary(&self) -> String {
        let (failed, all) =
            (self.failed_items.len(), self.latest().map_or(0, |it| it.results.len()));
        match self.status {
            AcceptanceStatus::Pending => "final acceptance is to come".into(),
            AcceptanceStatus::Passed => format!("{all} of {all} flows pass"),
            AcceptanceStatus::Failed => format!("{failed} of {all} flows fail"),
            AcceptanceStatus::Waived => "final acceptance is waived".into(),
        }
    }
}
