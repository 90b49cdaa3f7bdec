//! `omac verify`.

use omac_core::build;
use omac_runtime::Project;
use omac_runtime::verify::VerifyRequest;

use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::render::verify::{markdown, sarif, table};
use crate::{output, signals};

#[derive(Debug, clap::Args)]
#[command(after_help = "Uncommitted and untracked files are part of the change. The rules come \
                        from the base's .omac/config.yaml.\nIt exits 0 if every check passes and \
                        no finding stands, and otherwise 5.")]
pub struct Args {
    /// What the change is meant for; it is compared with their merge base [default: the main
    /// branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// A shell command that must pass beside the config's checks; repeatable [default: with no
    /// checks, the detected test command]
    #[arg(long, value_name = "COMMAND")]
    verify: Vec<String>,
    /// Waive, on the record, the findings in this file, folder or glob; repeatable
    #[arg(long, value_name = "PATH")]
    allow: Vec<String>,
    /// How to print
    #[arg(long, default_value = "table", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// For people
    Table,
    /// For programs
    Json,
    /// For a pull request or a job's summary
    #[value(alias = "md")]
    Markdown,
    /// For code scanning, as SARIF 2.1.0
    Sarif,
}

impl Args {
    pub fn run(self, mut log: Log) -> Outcome {
        let Self { base, verify, allow, output } = self;
        let request = build!(VerifyRequest {
            base,
            verify: verify.into_iter().map(Into::into).collect(),
            allow
        });
        let project = Project::unconfigured(".".as_ref())?;
        let verdict =
            signals::block_on(log, async |stop| project.verify(&request, stop, &mut log).await)?;
        match output {
            Format::Table => output::text(&table(&verdict)),
            Format::Json => output::json(&verdict),
            Format::Markdown => output::text(&markdown(&verdict)),
            Format::Sarif => output::json(&sarif(&verdict)),
        }?;
        Ok(if verdict.passed { Exit::Done } else { Exit::Invalid })
    }
}
