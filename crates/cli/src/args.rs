//! The top of the command line, and the flags that commands share.

use std::path::Path;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use omac_manifest::EngineKind;
use omac_runtime::Project;

use crate::commands::{
    audit, clean, completions, config, dag, defect, demo, doctor, guide, hook, init, man, mcp,
    memory, node, plan, plug, receipt, run, verify, web, work,
};
use crate::exit::{Exit, Failure, Outcome};
use crate::log::{Log, LogFormat};
use crate::output;

/// Takes a goal to merged, verified software with a team of coding agents.
///
/// Agents write and review. omac runs the checks itself, on the tree that lands.
#[derive(Debug, Parser)]
#[command(name = "omac", version, infer_long_args = true, args_override_self = true)]
#[command(
    after_help = "Exit codes: 0 done, 1 error, 2 server unreachable, 3 login refused, 5 invalid \
                        input, 10 work left, 20 a person must decide."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// How to write progress on stderr [default: text; or set OMAC_LOG_FORMAT]
    #[arg(long, global = true, value_name = "FORMAT", help_heading = "Logging")]
    log_format: Option<LogFormat>,
    /// The same as --log-format json
    #[arg(long, global = true, help_heading = "Logging")]
    json_logs: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Watch scripted agents deliver a small program. Needs no model or configuration
    Demo(demo::Args),
    #[command(hide = true)]
    DemoAgent,
    /// Have an agent do one task, on a branch that passes your checks
    Run(run::Args),
    /// Put this branch or working tree through the checks and integrity gates, with no agent
    Verify(verify::Args),
    /// Scan the project's settings for coding agents, or hold a log of MCP calls to the policy
    Audit(audit::Args),
    /// Plan a whole feature: a design, an acceptance document and a manifest
    #[command(subcommand)]
    Plan(plan::Command),
    /// Check, run and look at a manifest
    #[command(subcommand)]
    Dag(dag::Command),
    /// Look at one node, or decide what becomes of it
    #[command(subcommand)]
    Node(node::Command),
    /// Report a fault in a node that is done, or list those reported
    #[command(subcommand)]
    Defect(defect::Command),
    /// Follow deliveries in your browser, or export one as a page
    Web(web::Args),
    /// Export or verify a delivery's signed receipt
    #[command(subcommand)]
    Receipt(receipt::Command),
    /// Search and keep what the repository has learned
    #[command(subcommand)]
    Memory(memory::Command),
    /// For a running agent: read its task, or answer
    #[command(subcommand)]
    Work(work::Command),
    /// Install omac's hooks, MCP server and skill in a coding agent, or its workflow in GitHub
    Plug(plug::Args),
    /// Write .omac/config.yaml from the agents and tests that are found
    Init(init::Args),
    /// Check git, agents, logins, the sandbox, the disk and the config
    Doctor(doctor::Args),
    /// Read or change .omac/config.yaml
    #[command(subcommand)]
    Config(config::Command),
    /// Read a short guide to the workflow, a role or a document
    Guide(guide::Args),
    /// For your own coding agent: hold it until the checks pass, add memory, guard MCP tools
    #[command(subcommand)]
    Hook(hook::Command),
    /// For your own coding agent: serve memory, verify and status over MCP, on stdio
    Mcp(mcp::Args),
    /// Free the disk space that checkouts take
    Clean(clean::Args),
    /// Print the script that completes omac's commands in a shell
    Completions(completions::Args),
    /// Write a man page for each command
    Man(man::Args),
}

impl Cli {
    pub fn log(&self) -> Log {
        let variable = std::env::var("OMAC_LOG_FORMAT").ok();
        let variable = variable.and_then(|value| LogFormat::from_str(value.trim(), true).ok());
        let flag = self.log_format.or(self.json_logs.then_some(LogFormat::Json));
        Log::new(flag.or(variable).unwrap_or(LogFormat::Text))
    }

    pub fn help() -> Outcome {
        output::text(&Self::command().render_help().to_string())?;
        Ok(Exit::Done)
    }
}

/// Parses the command line. A usage error is exit 1.
pub fn parse() -> Outcome<Cli> {
    Cli::try_parse().or_else(|error| {
        let text = error.render().to_string();
        Err(match error.kind() {
            ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
                output::text(&text)?;
                Failure::silent(Exit::Done)
            }
            ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
                Failure::new(Exit::Error, format_args!("a command is missing\n\n{text}"))
            }
            _ => work::usage_error(&text).unwrap_or_else(|| Failure::new(Exit::Error, text)),
        })
    })
}

/// Which engine to use.
#[derive(Debug, Default, Args)]
pub struct EngineArgs {
    /// The engine, in place of the config's [or set OMAC_ENGINE]
    #[arg(long, ignore_case = true)]
    engine: Option<Engine>,
    /// The Multica workspace, in place of the config's [or set OMAC_WORKSPACE_ID]
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Engine {
    Local,
    Mock,
    Multica,
}

impl From<Engine> for EngineKind {
    fn from(engine: Engine) -> Self {
        match engine {
            Engine::Local => Self::Local,
            Engine::Mock => Self::Mock,
            Engine::Multica => Self::Multica,
        }
    }
}

impl EngineArgs {
    /// The project that `manifest` belongs to.
    pub fn project_of(&self, manifest: &Path, log: Log) -> Outcome<Project> {
        self.apply(Project::of_manifest(manifest)?, log)
    }

    /// The project that the current folder is in.
    pub fn project(&self, log: Log) -> Outcome<Project> {
        self.apply(Project::open(".".as_ref())?, log)
    }

    fn apply(&self, mut project: Project, log: Log) -> Outcome<Project> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let named = variable("OMAC_ENGINE").filter(|_| self.engine.is_none()).map(|name| {
            let wrong = |_| {
                Failure::invalid(format!(
                    "OMAC_ENGINE is `{name}`; set it to local, multica or mock"
                ))
            };
            Engine::from_str(name.trim(), true).map_err(wrong)
        });
        let config = &mut project.config;
        config.engine = self.engine.or(named.transpose()?).map_or(config.engine, Into::into);
        project.choose_workspace(self.workspace.clone());
        log.notices(project.notices.iter().map(|notice| notice.one_line()));
        Ok(project)
    }
}
