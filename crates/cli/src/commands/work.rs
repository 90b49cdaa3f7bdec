//! `omac work`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use omac_core::build;
use omac_engines::agent::work::{Work, WorkError};
use omac_engines::multica::{Offer, RemoteWork, RemoteWorkError};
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
        /// A worker's account of its change, in place of a report
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        #[arg(conflicts_with_all = ["report_file", "verdict", "Parts"])]
        summary: Option<String>,
        /// On Multica: the commit that a worker has pushed [default: HEAD]
        #[arg(long, value_name = "COMMIT")]
        commit: Option<String>,
        /// On Multica: a worker's pull request, whose head is then the commit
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
    /// The task's id, or on Multica its issue's id or key [default: the agent's own]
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
        let (json, page) = match self.answer(on) {
            Ok(answer) => answer,
            Err(failure) if on.output == Format::Table => return Err(failure),
            Err(Failure { exit, message }) => {
                let kind = match exit {
                    Exit::Invalid => "ValidationError",
                    Exit::Auth => "AuthError",
                    _ => "PlatformError",
                };
                let error = json!({"type": kind, "message": message});
                return Err(in_json(Some(action), on.issue_id.as_deref(), error, exit));
            }
        };
        on.output.print(&json, |_| page)?;
        Ok(if action == "block" { Exit::Decide } else { Exit::Done })
    }

    /// What to print, as JSON and as a page.
    fn answer(&self, on: &On) -> Outcome<(Value, String)> {
        let issue = on.issue_id.as_deref();
        if !RemoteWork::is_expected() {
            return Work::from_env(issue).and_then(|it| self.on(&it)).map_err(Failure::invalid);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(self.on_multica(issue)).map_err(|error| match error {
            RemoteWorkError::Multica(error) => omac_runtime::Error::from(error).into(),
            RemoteWorkError::Git(error) => omac_runtime::Error::from(error).into(),
            other => Failure::invalid(other),
        })
    }

    fn on(&self, work: &Work) -> Result<(Value, String), WorkError> {
        let taken = match self {
            Self::Show(_) => return Ok((work.show().clone(), work.page()?)),
            Self::Read { source, output_file, .. } => {
                return Ok((work.read(source, output_file)?, "The file is written.".into()));
            }
            Self::Submit { parts, .. } if !parts.given().is_empty() => {
                work.submit_parts(&parts.given())
            }
            Self::Submit { summary: Some(summary), .. } => work.submit_summary(summary),
            Self::Submit { report_file, verdict, .. } => {
                work.submit(report_file.as_deref(), verdict.as_deref())
            }
            Self::Block { report_file, reason, .. } => {
                work.block(report_file.as_deref(), reason.as_deref())
            }
        };
        Ok((taken?, "The answer was taken. Stop now.".into()))
    }

    async fn on_multica(&self, issue: Option<&str>) -> Result<(Value, String), RemoteWorkError> {
        let mut remote = RemoteWork::open(issue).await?;
        let offer = match self {
            Self::Show(_) => return Ok((remote.work.show().clone(), remote.prompt()?)),
            Self::Read { .. } => return Ok(self.on(&remote.work)?),
            Self::Submit { commit, pr_url, report_file, verification_file, .. } => build!(Offer {
                commit: commit.clone(),
                pr_url: pr_url.clone(),
                files: report_file.iter().chain(verification_file).cloned().collect(),
            }),
            Self::Block { .. } => Offer::default(),
        };
        let (receipt, page) = self.on(&remote.work)?;
        Ok((remote.post(receipt, &offer).await?, page))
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
