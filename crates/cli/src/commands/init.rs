//! `omac init`.

use omac_runtime::doctor::Checkup;
use omac_runtime::init::{Init, InitRequest, Written};
use serde_json::Value;

use crate::args::Engine;
use crate::commands::doctor;
use crate::exit::{Exit, Outcome};
use crate::output::Format;
use crate::{ask, render};

#[derive(Debug, clap::Args)]
#[command(after_help = "An AGENT is a name from the config, a runtime (claude, codex, opencode, \
                        gemini), or runtime:model.\nIf there is a config, the flags that are given \
                        change it, and its comments stay.")]
pub struct Args {
    /// Only check the config and its agents, and exit 0 or 5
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
    /// The Multica workspace
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
    /// The Multica project
    #[arg(long, value_name = "ID")]
    project: Option<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.check {
            return doctor::report(&Checkup::of_config(".".as_ref())?, self.output);
        }
        let mut request = self.settings.request();
        let init = Init::open(".".as_ref(), request.engine, self.force)?;
        // oh-my-multica asks nothing once the roles are given, and its scripts rely on that.
        let is_cast = !request.workers.is_empty() && !request.reviewers.is_empty();
        if init.is_new() && !self.yes && !is_cast && ask::is_possible() {
            interview(&init, &mut request)?;
        }
        self.output.print(&init.write(&request)?, page)?;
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
            ("workspace", self.workspace.map(Value::from)),
            ("project", self.project.map(Value::from)),
            ("defaults.max_parallel", self.max_parallel.map(Value::from)),
            ("retry.worker", self.retry_worker.map(Value::from)),
            ("retry.ci", self.retry_ci.map(Value::from)),
            ("retry.review", self.retry_review.map(Value::from)),
            ("retry.merge", self.retry_merge.map(Value::from)),
        ]);
        let checks: Vec<_> = self.verify.into_iter().map(Into::into).collect();
        InitRequest {
            engine: self.engine.map(Into::into),
            workers: self.workers,
            reviewers: self.reviewers,
            roles: roles.collect(),
            checks: (!checks.is_empty()).then_some(checks),
            settings: settings.collect(),
        }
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
    if request.checks.is_none() {
        let detected = init.test_command().unwrap_or_default();
        let command = ask::text("Command that every change must pass", &detected)?;
        request.checks = Some(Vec::from_iter((!command.is_empty()).then(|| command.into())));
    }
    Ok(())
}

fn page(written: &Written) -> String {
    format!(
        "{} {}:\n\n{}\nNext: `omac doctor` checks logins and the sandbox, and `omac run \"<goal>\"`\n\
         does a task.",
        if written.created { "Wrote" } else { "Updated" },
        written.path.display(),
        render::indent("  ", &written.text),
    )
}
