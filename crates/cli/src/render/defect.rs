//! Reported defects.

use omac_runtime::view::DefectView;

use crate::output::table;

pub fn listed(entries: &[DefectView<'_>]) -> String {
    if entries.is_empty() {
        return "No defect has been reported.".into();
    }
    let rows = entries.iter().map(|it| {
        [
            it.fingerprint.into(),
            it.state.to_string(),
            it.defect.suspected_node.clone(),
            it.reporter
                .map_or(it.reported_by.into(), |node| format!("{} ({node})", it.reported_by)),
            it.fix_node.unwrap_or_default().into(),
            it.defect.observed.lines().next().unwrap_or_default().into(),
        ]
    });
    table(["DEFECT", "STATE", "IN", "FOUND BY", "FIX", "OBSERVED"], rows)
}
