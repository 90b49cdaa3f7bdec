//! `omac hook`.

use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use omac_runtime::hook::{Dialect, Event, Input, Options};
use omac_runtime::{Error, Project};

use crate::exit::{Exit, Outcome};
use crate::log::Log;
use crate::output::{self, Format};
use crate::render::hook::table;
use crate::signals;

/// How long to wait for an input that may never come.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Hold an agent that wants to finish, until the checks pass
    #[command(
        after_help = "It reads the agent's JSON on stdin, and always exits 0. To try it:\n  \
                            echo '{}' | omac hook stop"
    )]
    Stop {
        #[command(flatten)]
        caller: Caller,
        /// How often one turn is held at most
        #[arg(long, value_name = "N", default_value_t = Options::default().rounds)]
        rounds: u32,
        /// How long the checks may take; keep it under the agent's timeout for the hook
        #[arg(long, value_name = "N", default_value_t = Options::default().limit.as_secs())]
        #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
        seconds: u64,
    },
    /// Note where a turn starts, and add the approved memory that bears on its prompt
    Prompt(Caller),
    /// Refuse the MCP tools that the config's `mcp` policy does not allow
    PreTool(Caller),
    /// List what the hooks have decided
    Log {
        /// Only the sessions whose ids start with this
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// How many of the latest decisions
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: u32,
        /// How to print
        #[arg(long, default_value = "table")]
        output: Format,
    },
}

/// Who calls a hook.
#[derive(Debug, Args)]
pub struct Caller {
    /// The agent that calls it [default: the one that the input looks like]
    #[arg(long, ignore_case = true, value_parser = agents())]
    agent: Option<Dialect>,
}

fn agents() -> impl TypedValueParser<Value = Dialect> {
    let named = |name: String| {
        let mut all = Dialect::ALL.into_iter();
        all.find(|it| it.name().eq_ignore_ascii_case(&name)).ok_or("no such agent")
    };
    PossibleValuesParser::new(Dialect::ALL.map(Dialect::name)).try_map(named)
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        let mut options = Options::default();
        let (event, caller) = match self {
            Self::Stop { caller, rounds, seconds } => {
                (options.rounds, options.limit) = (rounds, Duration::from_secs(seconds));
                (Event::Stop, caller)
            }
            Self::Prompt(caller) => (Event::Prompt, caller),
            Self::PreTool(caller) => (Event::PreTool, caller),
            Self::Log { session, limit, output } => {
                let project = Project::unconfigured(".".as_ref())?;
                output.print(&project.hook_log(&session.unwrap_or_default(), limit)?, table)?;
                return Ok(Exit::Done);
            }
        };
        options.dialect = caller.agent;
        let input = input();
        let (dialect, answer) = signals::block_on(log, async |stop| {
            Ok::<_, Error>(options.answer(event, input, stop).await)
        })?;
        if let Some(json) = dialect.say(event, &answer) {
            output::line(&json)?;
        }
        Ok(Exit::Done)
    }
}

fn input() -> Result<Input, Error> {
    if io::stdin().is_terminal() {
        return Input::read(&b"{}"[..]);
    }
    let (sender, read) = mpsc::channel();
    std::thread::spawn(move || sender.send(Input::read(io::stdin())));
    read.recv_timeout(PATIENCE).unwrap_or_else(|_| Input::read(io::empty()))
}
