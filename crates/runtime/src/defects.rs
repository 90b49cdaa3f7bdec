//! A person's report of defects in nodes that are done.

use std::path::Path;

use omac_core::evidence::Defect;
use omac_core::evidence::answer::defect_faults;
use omac_core::{Admit, CommandError, Decision, Delivery, Report, Ruling, State, TaskId};
use omac_engines::Stop;

use crate::view::{DefectView, Snapshot};
use crate::{Error, Project, Result, Watcher, session};

/// A delivery in which a person has reported defects.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reported {
    /// The delivery.
    pub snapshot: Snapshot,
    /// Where the reports are among the delivery's.
    indices: Vec<usize>,
}

impl Reported {
    /// What has become of each.
    pub fn entries(&self) -> Vec<DefectView<'_>> {
        let reports = self.snapshot.state.reports();
        self.indices.iter().map(|&at| self.snapshot.defect(&reports[at])).collect()
    }
}

impl Project {
    /// Reports the defects in `file`, or without one those that have stopped the node `before`, and
    /// runs their reproductions. The fixes are left to the next run, and `before` waits for them.
    pub async fn report_defects(
        &self,
        manifest: &Path,
        file: Option<&Path>,
        before: Option<&str>,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Reported> {
        let (written, mut indices) = (file.map(load).transpose()?, Vec::new());
        let report = |delivery: &mut Delivery, now| {
            let find = |key| session::find(delivery.state(), manifest, key);
            let reporter = before.map(find).transpose()?;
            let defects =
                written.or_else(|| met_by(delivery.state(), reporter?)).ok_or_else(|| {
                    Error::Request(
                        "no defect has stopped that node; give yours as --report-file".into(),
                    )
                })?;
            // To admit only the landing of a node that has landed is to admit no other work.
            let mut admit = Admit::Settling;
            for defect in defects {
                let state = delivery.state();
                admit = Admit::LandingOf(session::find(state, manifest, &defect.suspected_node)?);
                let is_queued = |it: &Report| {
                    it.ruling.is_none() && it.reporter == reporter && *it.defect == defect
                };
                let queued = state.reports().iter().position(is_queued);
                indices.push(queued.unwrap_or(state.reports().len()));
                if queued.is_none() {
                    delivery.report(now, defect, reporter).map_err(|source| match source {
                        CommandError::NotDone(_) => Error::Request(source.to_string()),
                        _ => Error::Refused { key: before.unwrap_or_default().into(), source },
                    })?;
                }
            }
            Ok(admit)
        };
        let snapshot = self.steer(manifest, true, report, stop, watcher).await?;
        Ok(Reported { snapshot, indices })
    }
}

fn load(file: &Path) -> Result<Vec<Defect>> {
    let defects = omac_manifest::load_list(file, "defects")?;
    let mut faults = defect_faults(&defects);
    if defects.is_empty() {
        faults.push("it has no defect; give `suspected_node`, `expected` and `observed`".into());
    }
    match faults.is_empty() {
        true => Ok(defects),
        false => Err(Error::Request(format!("{}: {}", file.display(), faults.join("; ")))),
    }
}

/// The defects that the task's agent has reported, and that a person must decide on.
fn met_by(state: &State, id: TaskId) -> Option<Vec<Defect>> {
    let &Decision::Defect(first) = state[id].decision()? else { return None };
    let reports = state.reports().iter().skip(first).filter(|it| it.reporter == Some(id));
    let stopped = reports.filter(|it| matches!(it.ruling, Some(Ruling::Stop(_))));
    Some(stopped.map(|it| Defect::clone(&it.defect)).collect())
}
