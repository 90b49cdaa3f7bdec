//! `omac init`.

mod multica;

use omac_core::build;
use omac_runtime::doctor::Checkup;
use omac_runtime::init::{Init, InitRequest, MulticaRequest};
use serde_json::Value;

use crate::args::Engine;
use crate::commands::doctor;
use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::{ask, render, signals};

#[derive(Debug, clap::Args)]
#[command(after_help = "An AGENT is a name from the config, a runtime (claude, codex, opencode, \
                        gemini), or runtime:model. On Multica it is an agent of the workspace.\nIf \
                        there is a config, the flags that are given change it, and its comments stay.")]
pub struct Args {
    /// Only check the config and its agents, and for Multica the login and the remote
    #[arg(long, conflicts_with_all = ["Settings", "force"])]
    check: bool,
    /// Replace an existing config
    #[arg(long)]
    force: bool,
    /// Ask nothing, and take what is detected
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    settings: Settings,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Debug, clap::Args)]
struct Settings {
    /// Who writes changes, separated by commas [default: the first installed]
    #[arg(long, value_name = "AGENTS", value_delimiter = ',')]
    workers: Vec<String>,
    /// Who reviews them, or none [default: a second agent]
    #[arg(long, value_name = "AGENTS", value_delimiter = ',')]
    reviewers: Vec<String>,
    /// A shell command that every change must pass; repeatable [default: the detected test command]
    #[arg(long, value_name = "COMMAND")]
    verify: Vec<String>,
    /// The engine [default: local]
    #[arg(long, ignore_case = true)]
    engine: Option<Engine>,
    /// How many agents run at once
    #[arg(long, value_name = "N")]
    max_parallel: Option<u32>,
    /// Reworks after a run that ended without a result
    #[arg(long, value_name = "N")]
    retry_worker: Option<u32>,
    /// Reworks after failed checks
    #[arg(long, value_name = "N")]
    retry_ci: Option<u32>,
    /// Reworks after a rejection
    #[arg(long, value_name = "N")]
    retry_review: Option<u32>,
    /// Reworks after a conflict
    #[arg(long, value_name = "N")]
    retry_merge: Option<u32>,
    /// Who writes designs
    #[arg(long, value_name = "AGENT")]
    planner: Option<String>,
    /// Who splits a design into nodes
    #[arg(long, value_name = "AGENT")]
    orchestrator: Option<String>,
    /// Who does the final acceptance
    #[arg(long, value_name = "AGENT")]
    acceptor: Option<String>,
    /// The Multica workspace, by id, slug or name [default: the login's]
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
    /// The Multica project, by id or title [default: the one that has the repository]
    #[arg(long, value_name = "ID")]
    project: Option<String>,
    /// Create this Multica project, unless it exists, and use it
    #[arg(long, value_name = "TITLE", conflicts_with = "project")]
    new_project: Option<String>,
    /// Create Multica agents, unless they exist: TEMPLATE or NAME=TEMPLATE, separated by commas
    #[arg(long, value_name = "TEMPLATES", value_delimiter = ',')]
    new_agents: Vec<String>,
    /// The Multica runtime of new agents [default: the only one online]
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        if self.check {
            let checkup = signals::block_on(log, async |_| Checkup::of_config(".".as_ref()).await)?;
            return doctor::report(&checkup, self.output);
        }
        let mut request = self.settings.request();
        let mut init = Init::open(".".as_ref(), request.engine, self.force)?;
        let platform = init.platform(&request)?;
        // oh-my-multica asks nothing once the roles are given, and its scripts rely on that.
        let is_cast = !request.workers.is_empty() && !request.reviewers.is_empty();
        let asks = !self.yes && ask::is_possible();
        let written = match platform {
            Some(platform) => {
                if asks && !init.is_on_multica() {
                    multica::interview(&platform, is_cast, &mut request)?;
                }
                if asks && init.is_new() && !is_cast {
                    ask_for_checks(&init, &mut request)?;
                }
                init.write_on(&platform, &request)?
            }
            None => {
                if asks && init.is_new() && !is_cast {
                    interview(&init, &mut request)?;
                }
                init.write(&request)?
            }
        };
        self.output.print(&written, render::init::page)?;
        Ok(Exit::Done)
    }
}

impl Settings {
    fn request(self) -> InitRequest {
        fn given<T, const N: usize>(
            keys: [(&str, Option<T>); N],
        ) -> impl Iterator<Item = (&str, T)> {
            keys.into_iter().filter_map(|(key, value)| Some((key, value?)))
        }
        let roles = given([
            ("roles.planner", self.planner),
            ("roles.orchestrator", self.orchestrator),
            ("roles.acceptor", self.acceptor),
        ]);
        let settings = given([
            ("defaults.max_parallel", self.max_parallel.map(Value::from)),
            ("retry.worker", self.retry_worker.map(Value::from)),
            ("retry.ci", self.retry_ci.map(Value::from)),
            ("retry.review", self.retry_review.map(Value::from)),
            ("retry.merge", self.retry_merge.map(Value::from)),
        ]);
        let checks: Vec<_> = self.verify.into_iter().map(Into::into).collect();
        let Self { workspace, project, new_project, new_agents, runtime, .. } = self;
        build!(InitRequest {
            multica: build!(MulticaRequest {
                workspace,
                project,
                new_project,
                new_agents,
                runtime
            }),
            engine: self.engine.map(Into::into),
            workers: self.workers,
            reviewers: self.reviewers,
            roles: roles.collect(),
            checks: (!checks.is_empty()).then_some(checks),
            settings: settings.collect(),
        })
    }
}

/// Asks for what no flag gave, where there is a choice.
fn interview(init: &Init, request: &mut InitRequest) -> Outcome<()> {
    let mut agents = init.agents();
    if agents.is_empty() {
        return Ok(());
    }
    if agents.len() > 1 {
        if request.workers.is_empty() {
            request.workers.push(agents[ask::pick("Who writes changes", &agents)?].clone());
        }
        if request.reviewers.is_empty() {
            agents.sort_by_key(|name| request.workers.contains(name));
            request.reviewers.push(agents[ask::pick("Who reviews them", &agents)?].clone());
        }
    }
    ask_for_checks(init, request)
}

fn ask_for_checks(init: &Init, request: &mut InitRequest) -> Outcome<()> {
    if request.checks.is_none() {
        let detected = init.test_command().unwrap_or_default();
        let command = ask::text("Command that every change must pass", &detected)?;
        request.checks = Some(Vec::from_iter((!command.is_empty()).then(|| command.into())));
    }
    Ok(())
}
