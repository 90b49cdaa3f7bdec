//! `omac work`.

use std::ffi::OsString;
use std::path::PathBuf;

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
    /// Validate an answer and hand it in
    Submit {
        #[command(flatten)]
        on: On,
        /// The answer, as JSON or YAML; - is standard input
        #[arg(long, value_name = "FILE")]
        report_file: Option<PathBuf>,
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
