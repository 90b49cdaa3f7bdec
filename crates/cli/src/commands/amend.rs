//! `omac dag amend`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use omac_core::{Kind, build};
use omac_runtime::Conclusion;
use omac_runtime::amend::AmendRequest;
use serde_json::json;

use super::node::Delivery;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::{self, Format};
use crate::{render, signals};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Have a change written and reviewed. It then waits for you, with exit 20
    Propose(Propose),
    /// Apply the reviewed change to the manifest and the acceptance document
    Accept {
        #[command(flatten)]
        on: Delivery,
        /// The file that `propose` saved [default: whichever amendment waits]
        amendment_file: Option<PathBuf>,
        /// Why you approve it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        #[arg(default_value = "human approved after Reviewer pass")]
        reason: String,
    },
    /// Drop the amendment, or send it back with a reason
    Reject {
        #[command(flatten)]
        on: Delivery,
        /// What the orchestrator should change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
}

#[derive(Debug, Args)]
pub struct Propose {
    #[command(flatten)]
    on: Delivery,
    /// A file that says what is wrong. With neither this nor a node, the last request goes on
    #[arg(long, value_name = "FILE")]
    report_file: Option<PathBuf>,
    /// A node that is to be unblocked. May be repeated
    #[arg(long, value_name = "NODE")]
    blocked_node: Vec<String>,
    /// A file or folder to go by. May be repeated
    #[arg(long, value_name = "PATH")]
    docs: Vec<PathBuf>,
    /// Who writes it [default: the config's]
    #[arg(long, value_name = "AGENT")]
    orchestrator: Option<String>,
    /// Who may review it. May be repeated [default: the config's]
    #[arg(long, value_name = "AGENT")]
    reviewer: Vec<String>,
    /// How often a rejection is reworked [default: `retry.review`]
    #[arg(long, value_name = "N")]
    max_revisions: Option<u32>,
    /// Where to save it [default: NAME.amendment.yaml, beside the manifest]
    #[arg(long, value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Write it anew, although one for the same request waits for you
    #[arg(long, alias = "restart-authoring")]
    new_attempt: bool,
    /// oh-my-multica's way to say which amendment is meant. A delivery has one at a time.
    #[arg(long, alias = "supersedes-issue-id", hide = true)]
    resume_issue_id: Option<String>,
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        let next = match self {
            Self::Propose(args) => return args.run(log),
            Self::Accept { on, amendment_file, reason } => {
                let file = amendment_file.as_deref();
                let applied = on.project(log)?.accept(&on.manifest, file, &reason)?;
                on.format().print(&applied, render::amend::applied)?;
                applied.next_action
            }
            Self::Reject { on, reason } => reject(&on, reason, log)?,
        };
        log.say("advice", "info", &format!("Next: {next}"));
        Ok(Exit::Done)
    }
}

/// Gives the command to go on with.
fn reject(on: &Delivery, reason: Option<String>, mut log: Log) -> Outcome<String> {
    let (command, state, said) = match reason {
        Some(it) => (omac_core::Command::Reject(it.into()), "sent_back", "goes back to its author"),
        None => (omac_core::Command::Abandon, "rejected", "is dropped"),
    };
    let (project, key) = (on.project(log)?, Kind::Amendment.key());
    let snapshot = signals::block_on(log, async |stop| {
        project.command(&on.manifest, key, command, stop, &mut log).await
    })?;
    let next = snapshot.after(key);
    let data = json!({"state": state, "manifest": &*on.manifest, "next_action": next});
    on.format().print(&data, |_| format!("The amendment {said}."))?;
    Ok(next)
}

impl Propose {
    fn run(self, mut log: Log) -> Outcome {
        let (project, format) = (self.on.project(log)?, self.on.format());
        let request = build!(AmendRequest {
            report: self.report_file,
            docs: self.docs,
            blocked: self.blocked_node,
            orchestrator: self.orchestrator,
            reviewers: self.reviewer,
            max_revisions: self.max_revisions,
            output: self.output_file,
            anew: self.new_attempt,
        });
        let proposed = signals::block_on(log, async |stop| {
            project.propose(&self.on.manifest, &request, stop, &mut log).await
        })?;
        if let Some(proposal) = &proposed.proposal {
            format.print(proposal, render::amend::proposal)?;
            return Err(Failure::new(Exit::Decide, render::amend::choices(proposal)));
        }
        let (decisions, again) = (proposed.snapshot.decisions(), proposed.snapshot.propose_again());
        let shown = render::decisions(&decisions);
        let (exit, said) = match proposed.conclusion {
            Conclusion::Interrupted => (Exit::Error, format!("stopped. To go on: {again}")),
            Conclusion::LoginFailed => (Exit::Auth, format!("a login was refused\n\n{shown}")),
            _ => (Exit::Decide, format!("the amendment has stopped\n\n{shown}")),
        };
        if format == Format::Json {
            let state = if decisions.is_empty() { "running" } else { "needs_decision" };
            output::json(
                &json!({"state": state, "manifest": &*self.on.manifest, "decisions": decisions}),
            )?;
        }
        Err(Failure::new(exit, said))
    }
}
