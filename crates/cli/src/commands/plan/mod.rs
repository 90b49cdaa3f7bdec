//! `omac plan`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use omac_core::{Command as Core, Kind, Retry, build};
use omac_runtime::Project;
use omac_runtime::planning::{PlanRequest, Selector};

use crate::args::EngineArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::render;

mod drive;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Take a goal to a design, an acceptance document and a manifest. The same command continues
    Create {
        /// The plan's name. Its manifest is .omac/NAME.yaml
        #[arg(long)]
        name: String,
        /// What to build, in words
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        goal: Option<String>,
        /// Read the goal from a file; - is standard input
        #[arg(long, value_name = "FILE")]
        goal_file: Option<PathBuf>,
        #[command(flatten)]
        steps: Steps,
        #[command(flatten)]
        how: How,
    },
    /// Go on with a plan, with the flags that it had
    Resume {
        #[command(flatten)]
        on: On,
        #[command(flatten)]
        steps: Steps,
        /// oh-my-multica's flag. A run that was cut off always starts again
        #[arg(long, hide = true)]
        restart_active: bool,
    },
    /// Print the document that a plan is at, and what it waits for
    Show(On),
    /// Approve the waiting document, answer the planner, or reject
    Confirm {
        #[command(flatten)]
        on: On,
        /// Answer a question; repeatable. One that is left out keeps its default
        #[arg(long, value_name = "ID=TEXT", conflicts_with = "reject")]
        answer: Vec<String>,
        /// Send the document back to its author
        #[arg(long)]
        reject: bool,
        /// With --reject: what to change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Give a document whose review has stopped one more round
    ContinueReview {
        #[command(flatten)]
        on: On,
        /// Why. The journal keeps it, and the author is told
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Send a document back to its author, with fresh retries
    Retry {
        #[command(flatten)]
        on: On,
        /// Another agent to write it
        #[arg(long, value_name = "AGENT")]
        worker: Option<String>,
        /// Something to tell the author
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// The answer to what a blocked author asked
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "note")]
        answer: Option<String>,
        /// Only have it reviewed again, as it is
        #[arg(long, conflicts_with_all = ["worker", "note", "answer"])]
        review: bool,
    },
    /// Take a valid document as it is, waiving its review
    Accept(On),
    /// Let a document go on that passed its review with nits
    AcceptNits(On),
}

/// The steps of planning.
#[derive(Debug, Args)]
pub struct Steps {
    /// A design that you have already, as a file or a folder, in place of a goal
    #[arg(long, value_name = "PATH")]
    doc: Option<PathBuf>,
    /// Have no agent review the documents
    #[arg(long)]
    no_review: bool,
    /// Write no acceptance document
    #[arg(long)]
    no_acceptance: bool,
    /// Ask nothing: take the planner's defaults, and go on without approval
    #[arg(long)]
    no_confirm: bool,
    /// Replace a design, acceptance document or manifest of the same name
    #[arg(long)]
    overwrite: bool,
}

#[derive(Debug, Args)]
pub struct How {
    #[command(flatten)]
    engine: EngineArgs,
    /// How to print [default: table; for a decision, json unless on a terminal]
    #[arg(long)]
    output: Option<Format>,
}

/// The plan that a command is about.
#[derive(Debug, Args)]
pub struct On {
    /// The plan's name, or a part of it [default: the only unfinished plan]
    #[arg(long)]
    name: Option<String>,
    /// Its id, such as p-1a2b3c4d
    #[arg(long, value_name = "ID")]
    plan_id: Option<String>,
    /// Its stage and its id, such as plan-p-1a2b3c4d
    #[arg(long, value_name = "KEY")]
    dag_key: Option<String>,
    /// Refuse a decision unless the plan is at this stage
    #[arg(long)]
    stage: Option<Stage>,
    #[command(flatten)]
    how: How,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Stage {
    Plan,
    Acceptance,
    Decompose,
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        match self {
            Self::Create { goal: Some(_), goal_file: Some(_), .. } => {
                Err(Failure::invalid("give --goal or --goal-file, not both"))
            }
            Self::Create { name, goal, goal_file, steps, how } => {
                let goal = goal_file.as_deref().map(super::run::read_goal).transpose()?.or(goal);
                if goal.is_some() && steps.doc.is_some() {
                    log.notices(["--doc takes the place of the goal"]);
                }
                drive::to_the_end(how.engine.project(log)?, &name, steps.request(goal), &how, log)
            }
            Self::Resume { on, steps, .. } => {
                let (project, name, _) = on.find(log)?;
                drive::to_the_end(project, &name, steps.request(None), &on.how, log)
            }
            Self::Show(on) => {
                let (project, name, _) = on.find(log)?;
                let planned = project.read_plan(&name)?;
                let format = on.how.output.unwrap_or(Format::Table);
                format.print(&planned.view(), |view| render::plan::page(&planned, view))?;
                Ok(Exit::Done)
            }
            Self::Confirm { on, answer, reject, reason } => match (reject, reason) {
                (true, Some(reason)) => on.decide(Core::Reject(reason.into()), log),
                (false, None) => on.decide(Core::Confirm(answers(&answer)?), log),
                _ => Err(Failure::invalid("to reject, give both --reject and --reason")),
            },
            Self::ContinueReview { on, reason } => {
                on.decide(Core::OneMoreRound(reason.map(Into::into)), log)
            }
            Self::Retry { on, review: true, .. } => on.decide(Core::RetryReview, log),
            Self::Retry { on, worker, note, answer, .. } => {
                let [worker, note, answer] = [worker, note, answer].map(|it| it.map(Into::into));
                on.decide(Core::Retry(build!(Retry { worker, note, answer })), log)
            }
            Self::Accept(on) => on.decide(Core::Accept, log),
            Self::AcceptNits(on) => on.decide(Core::AcceptNits, log),
        }
    }
}

fn answers(given: &[String]) -> Outcome<BTreeMap<String, String>> {
    let split = |answer: &String| match answer.split_once('=') {
        Some((id, text)) => Ok((id.trim().into(), text.trim().into())),
        None => Err(Failure::invalid(format!("write --answer {answer:?} as ID=TEXT"))),
    };
    given.iter().map(split).collect()
}

impl Steps {
    fn request(self, goal: Option<String>) -> PlanRequest {
        let Self { doc, no_review, no_acceptance, no_confirm, overwrite } = self;
        build!(PlanRequest { goal, doc, no_review, no_acceptance, no_confirm, overwrite })
    }
}

impl How {
    /// How to print a decision, which scripts read.
    fn of_decisions(&self) -> Format {
        self.output.unwrap_or_else(Format::by_reader)
    }
}

impl On {
    fn find(&self, log: Log) -> Outcome<(Project, String, Option<Kind>)> {
        let project = self.how.engine.project(log)?;
        let (name, stage) = project.find_plan(&build!(Selector {
            dag_key: self.dag_key.clone(),
            plan_id: self.plan_id.clone(),
            name: self.name.clone(),
            stage: self.stage.map(|stage| match stage {
                Stage::Plan => Kind::Plan,
                Stage::Acceptance => Kind::Acceptance,
                Stage::Decompose => Kind::Decompose,
            }),
        }))?;
        Ok((project, name, stage))
    }

    fn decide(&self, command: Core, log: Log) -> Outcome {
        let (project, name, stage) = self.find(log)?;
        let planned = project.decide_plan(&name, stage, command.clone())?;
        let view = planned.view();
        let (said, text) = render::plan::decided(&planned, &command, project.config.retry.review);
        self.how.of_decisions().print(&said, |_| text)?;
        log.say("advice", "info", &format!("Next: {}", view.next_action));
        Ok(Exit::Done)
    }
}
