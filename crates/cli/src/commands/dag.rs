//! `omac dag`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use omac_core::build;
use omac_runtime::view::Snapshot;
use omac_runtime::{Conclusion, Project, Run, RunOptions};
use serde_json::json;

use crate::args::EngineArgs;
use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::manifest_arg::ManifestArg;
use crate::output::{self, Format};
use crate::{render, signals, watch};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Deliver a manifest. The same command continues after a stop or a crash
    Run {
        #[command(flatten)]
        on: On,
        /// How many agents run at once [default: the config's, or 4]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        max_parallel: Option<u32>,
        /// Exit 10 after this many rounds, each as in `dag tick`
        #[arg(long, value_name = "N")]
        max_rounds: Option<u32>,
        /// Stop whatever is running after this long, and exit 10
        #[arg(long, value_name = "MINUTES", value_parser = minutes)]
        max_minutes: Option<Duration>,
        /// Stay up when a decision is needed, and go on once it is made
        #[arg(long, conflicts_with = "max_rounds")]
        wait_decisions: bool,
    },
    /// Run one round: the agents that are ready, and the checks and landings that follow
    Tick(On),
    /// Lint a manifest, then have a reviewer judge it
    Check {
        #[command(flatten)]
        on: On,
        /// Only lint it
        #[arg(long)]
        no_review: bool,
    },
    /// Show where each node stands
    Status {
        #[command(flatten)]
        on: On,
        /// Show a live board, until the delivery or its run ends
        #[arg(long)]
        watch: bool,
    },
    /// The same as status
    Snapshot(On),
    /// List what needs a person, with commands to copy
    Decisions(On),
    /// Change the manifest or the acceptance document, with a review and your approval
    #[command(subcommand)]
    Amend(super::amend::Command),
    /// List the nits that nodes have landed with
    Followups(On),
    /// Print the journal as a timeline or JSON Lines, export it as a trace, or check it
    Log(super::log::Args),
    /// Forecast a delivery's time and cost, with no agent or command being run
    Simulate(super::simulate::Args),
    /// Show a manifest's graph
    Show {
        #[command(flatten)]
        manifest: ManifestArg,
        #[command(flatten)]
        engine: EngineArgs,
        /// How to print
        #[arg(long, alias = "format", default_value = "table")]
        output: Drawing,
    },
    /// List the manifests in a folder, with their progress
    List {
        /// The folder [default: the project's .omac]
        #[arg(long)]
        dir: Option<PathBuf>,
        #[command(flatten)]
        engine: EngineArgs,
        /// How to print
        #[arg(long, default_value = "table")]
        output: Format,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Drawing {
    /// For people
    Table,
    /// For programs
    Json,
    /// A Mermaid flowchart
    Mermaid,
    /// For Graphviz
    Dot,
}

/// The manifest that a command is about.
#[derive(Debug, Args)]
pub struct On {
    #[command(flatten)]
    pub manifest: ManifestArg,
    #[command(flatten)]
    engine: EngineArgs,
    /// How to print
    #[arg(long, default_value = "table")]
    pub output: Format,
}

fn minutes(text: &str) -> Result<Duration, &'static str> {
    let minutes = text.parse::<f64>().ok();
    minutes
        .and_then(|it| Duration::try_from_secs_f64(it * 60.0).ok())
        .ok_or("expected a number, 0 or more")
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        match self {
            Self::Run { on, max_parallel, max_rounds, max_minutes, wait_decisions } => {
                let options =
                    build!(RunOptions { max_rounds, max_time: max_minutes, wait_decisions });
                return on.run(max_parallel, &options, log);
            }
            Self::Tick(on) => {
                return on.run(None, &build!(RunOptions { max_rounds: Some(1) }), log);
            }
            Self::Check { on, no_review } => return super::check::run(&on, no_review, log),
            Self::Status { on, watch: true } => {
                return watch::status(&on.project(log)?, &on.manifest, on.output, log);
            }
            Self::Status { on, .. } | Self::Snapshot(on) => {
                let snapshot = on.read(log)?;
                on.output.print(&snapshot.status(), |view| render::dag::status(&snapshot, view))?;
            }
            Self::Decisions(on) => {
                let snapshot = on.read(log)?;
                let decisions = snapshot.decisions();
                let table = |_: &_| match &decisions[..] {
                    [] => "Nothing needs a decision.".into(),
                    decisions => render::decisions(decisions),
                };
                on.output.print(&json!({"decisions": decisions}), table)?;
            }
            Self::Amend(command) => return command.run(log),
            Self::Followups(on) => {
                let followups = on.project(log)?.followups(&on.manifest)?;
                on.output.print(&followups, render::dag::followups)?;
            }
            Self::Simulate(args) => return args.run(log),
            Self::Log(args) => return args.run(log),
            Self::Show { manifest, engine, output } => {
                let summary = engine.project_of(&manifest, log)?.summary(&manifest)?;
                log.notices(&summary.notices);
                match output {
                    Drawing::Table => output::text(&render::dag::summary(&summary))?,
                    Drawing::Json => output::json(&summary)?,
                    Drawing::Mermaid => output::text(&render::graph::mermaid(&summary))?,
                    Drawing::Dot => output::text(&render::graph::dot(&summary))?,
                }
            }
            Self::List { dir, engine, output } => {
                let project = engine.project(log)?;
                let plans = project.unfinished_plans()?.into_iter();
                log.notices(plans.map(|line| format!("a plan is unfinished: {line}")));
                let config = Project::config_path(project.root())?;
                let dir = dir.unwrap_or_else(|| config.parent().unwrap_or(&config).into());
                output.print(&project.list(&dir)?, |listed| render::dag::list(listed, &dir))?;
            }
        }
        Ok(Exit::Done)
    }
}

impl On {
    pub fn project(&self, log: Log) -> Outcome<Project> {
        self.engine.project_of(&self.manifest, log)
    }

    fn read(&self, log: Log) -> Outcome<Snapshot> {
        let snapshot = self.project(log)?.read(&self.manifest)?;
        log.notices(&snapshot.notices);
        Ok(snapshot)
    }

    pub fn project_with(&self, max_parallel: Option<u32>, log: Log) -> Outcome<Project> {
        let mut project = self.project(log)?;
        if let Some(slots) = max_parallel {
            project.config.defaults.max_parallel = slots as usize;
        }
        Ok(project)
    }

    fn run(&self, max_parallel: Option<u32>, options: &RunOptions, mut log: Log) -> Outcome {
        let project = self.project_with(max_parallel, log)?;
        let run = signals::block_on(log, async |stop| {
            project.run(&self.manifest, options, stop, &mut log).await
        })?;
        self.output.print(&run.view(), |_| render::dag::run(&run.snapshot))?;
        let exit = conclude(&run, &run.snapshot.again(), log);
        // Freeing a large delivery piece by piece takes longer than leaving it to the system.
        std::mem::forget(run);
        Ok(exit)
    }
}

/// Says on stderr what to do after `run`, and gives its exit code. `again` is the command that
/// continues it.
pub fn conclude(run: &Run, again: &str, log: Log) -> Exit {
    let decisions = || render::decisions(&run.snapshot.decisions());
    let summary = run.snapshot.summary();
    let (exit, advice) = match run.conclusion {
        Conclusion::Converged => (Exit::Done, render::dag::delivered(&run.snapshot)),
        Conclusion::Bounded => (Exit::Running, format!("Work is left ({summary}). Next: {again}")),
        Conclusion::Interrupted => (Exit::Error, format!("Stopped ({summary}). To go on: {again}")),
        Conclusion::LoginFailed => {
            (Exit::Auth, format!("Error: a login was refused\n\n{}", decisions()))
        }
        _ => (Exit::Decide, format!("Caller decision required: {summary}\n\n{}", decisions())),
    };
    if log.is_text() {
        log.say("advice", "info", &format!("\n{advice}"));
    }
    exit
}
