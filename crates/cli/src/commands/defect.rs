//! `omac defect`.

use std::path::PathBuf;

use clap::Subcommand;
use omac_runtime::view::DefectState;
use serde_json::json;

use super::node::Delivery;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::render::defect::listed;
use crate::render::indent;
use crate::signals;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List the reported defects, and what has become of each
    List(Delivery),
    /// Report a fault in a node that is done. If its command fails now, a fix node is added
    Report {
        #[command(flatten)]
        on: Delivery,
        /// The defect, as YAML or JSON [default: the one that has stopped the node of --before]
        #[arg(long, value_name = "FILE", required_unless_present = "before")]
        report_file: Option<PathBuf>,
        /// A node that must wait for the fix
        #[arg(long, value_name = "NODE")]
        before: Option<String>,
    },
}

impl Command {
    pub fn run(self, mut log: Log) -> Outcome {
        let (on, file, before) = match self {
            Self::Report { on, report_file, before } => (on, report_file, before),
            Self::List(on) => {
                let snapshot = on.project(log)?.read(&on.manifest)?;
                log.notices(&snapshot.notices);
                on.format().print(&snapshot.defects(), |list| listed(&list.entries))?;
                return Ok(Exit::Done);
            }
        };
        let (project, file, before) = (on.project(log)?, file.as_deref(), before.as_deref());
        let reported = signals::block_on(log, async |stop| {
            project.report_defects(&on.manifest, file, before, stop, &mut log).await
        })?;
        let (entries, next) = (reported.entries(), reported.snapshot.again());
        on.format()
            .print(&json!({"entries": entries, "next_action": next}), |_| listed(&entries))?;
        let find = |state| entries.iter().find(|entry| entry.state == state);
        if let Some(entry) = find(DefectState::NotReproduced) {
            let command = entry.defect.repro.as_ref().map_or("", |repro| &repro.command);
            return Err(Failure::invalid(format!(
                "`{command}` does not show the defect, so no fix is added for it. Give a command \
                 that starts, and fails, on what has landed\n{}",
                indent("  | ", entry.output.unwrap_or_default())
            )));
        }
        let (exit, said) = match find(DefectState::Queued) {
            Some(_) => (Exit::Running, "It has not been reproduced yet; the next run does that. "),
            None => (Exit::Done, ""),
        };
        log.say("advice", "info", &format!("{said}Next: {next}"));
        Ok(exit)
    }
}
