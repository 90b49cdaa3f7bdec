//! `omac node`.

use clap::{Args, Subcommand, ValueEnum};
use omac_core::{Kind, Retry, Status, build};
use omac_runtime::Project;

use crate::args::EngineArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::manifest_arg::ManifestArg;
use crate::output::Format;
use crate::{render, signals, watch};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show a node with every attempt's diff, check output and review
    Show {
        #[command(flatten)]
        on: On,
        /// Print what its attempt prints, until the node or the run ends
        #[arg(long, short, conflicts_with = "output")]
        follow: bool,
    },
    /// Send a node back to its worker, with fresh retries
    Retry {
        #[command(flatten)]
        on: On,
        /// Another agent to do the work
        #[arg(long, value_name = "AGENT")]
        worker: Option<String>,
        /// Where to begin again
        #[arg(long, default_value = "authoring")]
        stage: Stage,
        /// Something to tell the worker
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// The answer to what the worker asked
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        answer: Option<String>,
    },
    /// Land a node's last change now, waiving its review and its failing checks
    Accept(On),
    /// Let a node land that passed its review with nits
    AcceptNits(On),
    /// Give a node up. Its dependants go on, unless they consume its artifacts
    Abandon(On),
    /// Keep a node where it is until it is released, stopping its attempt. Its dependants wait
    Hold {
        #[command(flatten)]
        on: On,
        /// Why, for whoever looks at it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Let a held node go on
    Release(On),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Stage {
    /// The worker goes on from its earlier work
    Authoring,
    /// The change is reviewed again as it is
    Review,
}

/// The node that a command is about.
#[derive(Debug, Args)]
#[command(allow_missing_positional = true)]
pub struct On {
    #[command(flatten)]
    delivery: Delivery,
    /// The node's id
    node_key: String,
}

/// The delivery that a command is about.
#[derive(Debug, Args)]
pub struct Delivery {
    #[command(flatten)]
    pub manifest: ManifestArg,
    #[command(flatten)]
    engine: EngineArgs,
    /// How to print [default: table on a terminal, otherwise json]
    #[arg(long)]
    output: Option<Format>,
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        use omac_core::Command as Core;
        match self {
            Self::Show { on: On { delivery: on, node_key }, follow: true } => {
                watch::node(&on.project(log)?, &on.manifest, &node_key)
            }
            Self::Show { on: On { delivery: on, node_key }, .. } => {
                let history = on.project(log)?.node(&on.manifest, &node_key)?;
                on.format().print(&history.view(), render::node::page)?;
                Ok(Exit::Done)
            }
            Self::Retry { on, worker, stage, note, answer } => {
                let [worker, note, answer] = [worker, note, answer].map(|it| it.map(Into::into));
                match (stage, build!(Retry { worker, note, answer })) {
                    (_, Retry { note: Some(_), answer: Some(_), .. }) => {
                        Err(Failure::invalid("give --note or --answer, not both"))
                    }
                    (Stage::Authoring, retry) => on.command(Core::Retry(retry), log),
                    (Stage::Review, retry) if retry == Retry::default() => {
                        on.command(Core::RetryReview, log)
                    }
                    (Stage::Review, _) => Err(Failure::invalid(
                        "--worker, --note and --answer are for the worker; leave them out with \
                         --stage review",
                    )),
                }
            }
            Self::Accept(on) => on.command(Core::Accept, log),
            Self::AcceptNits(on) => on.command(Core::AcceptNits, log),
            Self::Hold { on, reason } => on.command(Core::Hold(reason.map(Into::into)), log),
            Self::Release(on) => on.command(Core::Release, log),
            Self::Abandon(on) => on.command(Core::Abandon, log),
        }
    }
}

impl Delivery {
    pub fn project(&self, log: Log) -> Outcome<Project> {
        self.engine.project_of(&self.manifest, log)
    }

    pub fn format(&self) -> Format {
        self.output.unwrap_or_else(Format::by_reader)
    }
}

impl On {
    fn command(&self, command: omac_core::Command, mut log: Log) -> Outcome {
        use omac_core::Command as Core;
        let Self { delivery: on, node_key: key } = self;
        let project = on.project(log)?;
        let snapshot = signals::block_on(log, async |stop| {
            project.command(&on.manifest, key, command.clone(), stop, &mut log).await
        })?;
        let Some(task) = snapshot.state.find(key) else { return Ok(Exit::Done) };
        let row = snapshot.row(task);
        let said = render::node::commanded(&snapshot, task, &command);
        on.format().print(&said, |_| format!("{key} is now {}.", render::dag::standing(&row)))?;
        let next = match snapshot.is_steered || snapshot.is_awaited {
            true => "The run goes on from there.".into(),
            false => format!("Next: {}", snapshot.after(key)),
        };
        // An amendment whose review is waived still waits for its approval.
        let is_through =
            row.status == Status::Done || snapshot.state[task].kind() == Some(Kind::Amendment);
        if command == Core::Accept && !is_through && !snapshot.is_steered {
            let decisions = render::decisions(&snapshot.decisions());
            let advice = if decisions.is_empty() { next } else { decisions };
            return Err(Failure::new(Exit::Decide, format!("{key} has not landed\n\n{advice}")));
        }
        log.say("advice", "info", &next);
        Ok(Exit::Done)
    }
}
