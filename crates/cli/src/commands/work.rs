//! `omac work`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use omac_engines::agent::work::{Work, WorkError};
use omac_runtime::text::inert_json;
use serde_json::{Value, json};

use crate::exit::{Exit, Failure, Outcome};
use crate::output::{self, Format};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print the task
    Show(On),
    /// Copy a text that the task is based on, such as the design, to a file
    Read {
        #[command(flatten)]
        on: On,
        /// Its label in the task's context.source_issues
        #[arg(long, value_name = "LABEL")]
        source: String,
        /// Where to write it
        #[arg(long, value_name = "FILE")]
        output_file: PathBuf,
    },
    /// Validate an answer and hand it in
    Submit {
        #[command(flatten)]
        on: On,
        /// The answer, as JSON or YAML; - is standard input
        #[arg(long, value_name = "FILE")]
        report_file: Option<PathBuf>,
        #[command(flatten)]
        parts: Box<Parts>,
        /// A reviewer's verdict: pass, pass-with-nits or reject
        #[arg(long)]
        verdict: Option<String>,
        /// Accepted for oh-my-multica's agents; it counts for nothing
        #[arg(long, value_name = "URL")]
        pr_url: Option<String>,
        /// Accepted for oh-my-multica's agents; it counts for nothing
        #[arg(long, value_name = "FILE")]
        verification_file: Option<PathBuf>,
    },
    /// Say that a person must decide something first. Success is exit 20
    Block {
        #[command(flatten)]
        on: On,
        /// A blocker report, as JSON or YAML; - is standard input
        #[arg(long, value_name = "FILE", required_unless_present = "reason")]
        report_file: Option<PathBuf>,
        /// What is in the way, in place of a report
        #[arg(
            long,
            value_name = "TEXT",
            conflicts_with = "report_file",
            allow_hyphen_values = true
        )]
        reason: Option<String>,
    },
}

/// The files of a planner's, an orchestrator's or an acceptor's answer.
#[derive(Debug, Args)]
#[group(conflicts_with_all = ["report_file", "verdict"])]
pub struct Parts {
    /// The design
    #[arg(long, value_name = "FILE")]
    plan_file: Option<PathBuf>,
    /// With the design: lasting rules for the repository
    #[arg(long, value_name = "FILE")]
    project_rules_file: Option<PathBuf>,
    /// The acceptance document
    #[arg(long, value_name = "FILE")]
    acceptance_file: Option<PathBuf>,
    /// The manifest, or the new nodes of a repair
    #[arg(long, value_name = "FILE")]
    manifest_file: Option<PathBuf>,
    /// The amendment
    #[arg(long, value_name = "FILE")]
    amendment_file: Option<PathBuf>,
    /// A list of each flow's id, status and notes, as JSON or YAML
    #[arg(long, value_name = "FILE")]
    acceptance_results_file: Option<PathBuf>,
}

impl Parts {
    fn given(&self) -> Vec<(&'static str, &Path)> {
        let all = [
            ("plan", &self.plan_file),
            ("project_rules", &self.project_rules_file),
            ("acceptance", &self.acceptance_file),
            ("manifest", &self.manifest_file),
            ("amendment", &self.amendment_file),
            ("acceptance_results", &self.acceptance_results_file),
        ];
        all.into_iter().filter_map(|(key, file)| Some((key, file.as_deref()?))).collect()
    }
}

/// The task that a command is about.
#[derive(Debug, Args)]
pub struct On {
    /// The task's id [default: the agent's own]
    issue_id: Option<String>,
    /// How to print
    #[arg(long, default_value = "json")]
    output: Format,
}

impl Command {
    pub fn run(self) -> Outcome {
        let (action, on) = match &self {
            Self::Show(on) => ("show", on),
            Self::Read { on, .. } => ("read", on),
            Self::Submit { on, .. } => ("submit", on),
            Self::Block { on, .. } => ("block", on),
        };
        let (json, page, exit) = match self.answer(on) {
            Ok(answer) => answer,
            Err(error) if on.output == Format::Table => return Err(Failure::invalid(error)),
            Err(error) => {
                let error = json!({"type": "ValidationError", "message": error.to_string()});
                return Err(in_json(Some(action), on.issue_id.as_deref(), error, Exit::Invalid));
            }
        };
        on.output.print(&json, |_| page)?;
        Ok(exit)
    }

    fn answer(&self, on: &On) -> Result<(Value, String, Exit), WorkError> {
        let work = Work::from_env(on.issue_id.as_deref())?;
        let taken = || "The answer was taken. Stop now.".to_owned();
        Ok(match self {
            Self::Show(_) => (work.show().clone(), work.page()?, Exit::Done),
            Self::Read { source, output_file, .. } => {
                (work.read(source, output_file)?, "The file is written.".into(), Exit::Done)
            }
            Self::Submit { parts, .. } if !parts.given().is_empty() => {
                (work.submit_parts(&parts.given())?, taken(), Exit::Done)
            }
            Self::Submit { report_file, verdict, .. } => {
                (work.submit(report_file.as_deref(), verdict.as_deref())?, taken(), Exit::Done)
            }
            Self::Block { report_file, reason, .. } => {
                (work.block(report_file.as_deref(), reason.as_deref())?, taken(), Exit::Decide)
            }
        })
    }
}

/// Agents read `work`'s errors as JSON too, on stderr.
fn in_json(action: Option<&str>, issue_id: Option<&str>, mut error: Value, exit: Exit) -> Failure {
    error["exit_code"] = (exit as u8).into();
    let said = json!({"ok": false, "action": action, "issue_id": issue_id, "error": error});
    output::note(inert_json(format!("{said:#}")));
    Failure::silent(exit)
}

/// The JSON form of a usage error, if the command line is `work`'s and does not ask for a table.
pub fn usage_error(text: &str) -> Option<Failure> {
    let logging = |word: &OsString| {
        word.as_encoded_bytes().starts_with(b"--") || word == "json" || word == "text"
    };
    let words: Vec<_> = std::env::args_os().skip(1).skip_while(logging).collect();
    let table = words.iter().any(|word| word == "table" || word == "--output=table");
    (words.first()? == "work" && !table).then(|| {
        let message =
            text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
        let message = message.trim_start_matches("error: ");
        let error = json!({"type": "ArgumentError", "message": message, "help": text});
        in_json(words.get(1).and_then(|word| word.to_str()), None, error, Exit::Error)
    })
}
