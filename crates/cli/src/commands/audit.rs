//! `omac audit`.

use std::path::PathBuf;

use clap::ValueEnum;
use omac_core::build;
use omac_runtime::Project;
use omac_runtime::audit::{AuditRequest, Level};

use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::output;
use crate::render::audit::{sarif, table};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "It looks for broad permissions, secrets, risky hooks, unpinned MCP servers \
                        and injected instructions.\nIt exits 5 if a finding reaches --fail-on, and \
                        otherwise 0."
)]
pub struct Args {
    /// The lowest level of finding that fails
    #[arg(long, value_name = "LEVEL", default_value = "high", ignore_case = true)]
    fail_on: FailOn,
    /// In place of the scan, hold the MCP calls in this log or transcript to the config's `mcp`
    /// policy; `-` is standard input; repeatable
    #[arg(long, value_name = "FILE", num_args = 1..)]
    log: Vec<PathBuf>,
    /// How to print
    #[arg(long, default_value = "table", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FailOn {
    #[value(alias = "info")]
    Low,
    Medium,
    High,
    Critical,
    #[value(alias = "none")]
    Never,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    /// For people
    #[value(alias = "text")]
    Table,
    /// For programs
    Json,
    /// For code scanning, as SARIF 2.1.0
    Sarif,
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        let fail_on = match self.fail_on {
            FailOn::Low => Some(Level::Low),
            FailOn::Medium => Some(Level::Medium),
            FailOn::High => Some(Level::High),
            FailOn::Critical => Some(Level::Critical),
            FailOn::Never => None,
        };
        let project = Project::open(".".as_ref())?;
        log.notices(project.notices.iter().map(|notice| notice.one_line()));
        let audit = project.audit(&build!(AuditRequest { fail_on, logs: self.log }))?;
        match self.output {
            Format::Table => output::text(&table(&audit)),
            Format::Json => output::json(&audit),
            Format::Sarif => output::json(&sarif(&audit)),
        }?;
        Ok(if audit.passed { Exit::Done } else { Exit::Invalid })
    }
}
