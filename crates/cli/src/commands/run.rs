//! `omac run`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_core::build;
use omac_runtime::Conclusion;
use omac_runtime::goal::{Choices, Edits, GoalRequest, MOST_GOAL_BYTES, Standing};

use crate::args::EngineArgs;
use crate::commands::dag::conclude;
use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::{ask, render, signals};

#[derive(Debug, clap::Args)]
#[command(after_help = "An AGENT is a name from the config, a runtime (claude, codex, opencode, \
                        gemini), or runtime:model.\nRunning it again resumes, with the flags that \
                        it had.")]
pub struct Args {
    /// What to do, in words
    goal: Option<String>,
    /// Read the goal from a file; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "goal")]
    goal_file: Option<PathBuf>,
    /// A shell command that must pass; repeatable [default: the config's checks, else the
    /// detected test command]
    #[arg(long, value_name = "COMMAND")]
    verify: Vec<String>,
    /// Who does the work [default: from the config, else the first installed]
    #[arg(long)]
    agent: Option<String>,
    /// Who reviews it, or none [default: from the config, else none]
    #[arg(long, value_name = "AGENT")]
    review_with: Option<String>,
    /// Who writes a plan first, or none
    #[arg(long, value_name = "AGENT")]
    plan_with: Option<String>,
    /// Land on omac/NAME [default: made from the goal]. Alone, it continues that run
    #[arg(long)]
    name: Option<String>,
    /// How many attempts the worker has in all
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,
    /// The most to spend over all runs of this goal, or none
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost_usd: Option<Dollars>,
    /// Stop this run after so long, keep its work and exit 20
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    max_wall_seconds: Option<Duration>,
    /// Start from your uncommitted changes
    #[arg(long)]
    include_dirty: bool,
    /// Start from the last commit, without them
    #[arg(long, conflicts_with = "include_dirty")]
    from_head: bool,
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    engine: EngineArgs,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Clone, Copy, Debug)]
struct Dollars(Option<f64>);

fn dollars(text: &str) -> Result<Dollars, &'static str> {
    match text.parse() {
        Ok(dollars @ 0.0..=1e9) => Ok(Dollars(Some(dollars))),
        _ if text == "none" => Ok(Dollars(None)),
        _ => Err("expected a number such as 2.50, or none"),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|it| *it > 0.0 && *it <= 1e9);
    seconds.map(Duration::from_secs_f64).ok_or("expected a number above 0")
}

impl Args {
    pub fn run(self, mut log: Log) -> Outcome {
        let project = self.engine.project(log)?;
        let mut request = build!(GoalRequest {
            goal: self.goal_file.as_deref().map(read_goal).transpose()?.or(self.goal),
            name: self.name,
            edits: (self.include_dirty.then_some(Edits::Include))
                .or(self.from_head.then_some(Edits::Leave)),
            max_time: self.max_wall_seconds,
            choices: build!(Choices {
                verify: self.verify.into_iter().map(Into::into).collect(),
                agent: self.agent,
                review_with: self.review_with,
                plan_with: self.plan_with,
                max_iterations: self.max_iterations,
                max_cost_usd: self.max_cost_usd.map(|it| it.0),
            }),
        });
        let mut plan = project.plan_goal(&request)?;
        if self.dry_run {
            self.output.print(&plan.view(), render::run::dry_run)?;
            return Ok(Exit::Done);
        }
        if let Some(paths) = plan.undecided().filter(|_| ask::is_possible()) {
            log.say("notice", "info", &render::run::uncommitted(paths));
            let choices = ["with them (--include-dirty)", "without them (--from-head)"];
            let includes = ask::pick("Start", &choices)? == 0;
            request.edits = Some(if includes { Edits::Include } else { Edits::Leave });
            plan = project.plan_goal(&request)?;
        }
        let view = plan.view();
        let has_work = matches!(view.standing, Standing::New | Standing::Resumed);
        if log.is_text() && has_work && plan.undecided().is_none() {
            log.say("notice", "info", &render::run::plan(&view));
        }
        let ended = signals::block_on(log, async |stop| plan.run(stop, &mut log).await)?;
        self.output.print(&ended.view(), |view| render::run::ending(view, &ended.run.snapshot))?;
        Ok(match ended.run.conclusion {
            Conclusion::Converged => Exit::Done,
            _ => conclude(&ended.run, &ended.run.snapshot.again(), log),
        })
    }
}

pub fn read_goal(path: &Path) -> Outcome<String> {
    let source: io::Result<Box<dyn Read>> = match path == Path::new("-") {
        true => Ok(Box::new(io::stdin())),
        false => File::open(path).map(|file| Box::new(file) as _),
    };
    // Enough more than is allowed that cutting a character cannot hide it.
    let most = MOST_GOAL_BYTES as u64 + 4;
    source.and_then(|source| io::read_to_string(source.take(most))).map_err(|error| {
        let (path, mib) = (path.display(), MOST_GOAL_BYTES >> 20);
        Failure::invalid(format!(
            "cannot read the goal from {path}: {error}; give a file of UTF-8 text, up to {mib} MiB"
        ))
    })
}
