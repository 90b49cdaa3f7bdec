//! The hooks' decisions.

use omac_runtime::hook;

use crate::output;

pub fn table(log: &hook::Log) -> String {
    if log.decisions.is_empty() {
        return "No hook has decided anything here. `omac plug` installs them.".into();
    }
    let rows = log.decisions.iter().map(|it| {
        let at = jiff::Timestamp::from_second((it.at / 1000).cast_signed()).unwrap_or_default();
        let detail = it.tool.iter().chain([&it.detail]).filter(|it| !it.is_empty());
        [
            at.to_string(),
            it.agent.clone(),
            it.session.chars().filter(|c| !c.is_control()).take(13).collect(),
            it.event.clone(),
            it.decision.clone(),
            detail.cloned().collect::<Vec<_>>().join(": "),
        ]
    });
    output::table(["TIME", "AGENT", "SESSION", "HOOK", "DECISION", "DETAIL"], rows)
}
