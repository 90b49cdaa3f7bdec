//! The coding-agent programs that omac knows how to drive.
//!
//! Each has a [`Driver`], which says how to start it, and a [`Reader`], which turns its output into
//! what was [`Seen`]. A reader does no I/O, so a stored stream gives what the live one did.

mod about;
mod acp;
mod claude;
mod codex;
mod gemini;
mod health;
mod launch;
mod login;
mod opencode;
mod seen;
mod sessions;
mod transcript;
mod trouble;
mod watch;

use std::io;
use std::path::{Path, PathBuf};

pub use about::{Billing, Measures, billing, installed, measures, provider};
pub use health::{Health, Login, health};
pub(super) use launch::{Launch, Scene};
use omac_core::{AgentJob, Role};
use omac_manifest::{AgentConfig, Runtime};
pub(crate) use seen::Spend;
pub(super) use seen::{Outcome, Seen};
use serde_json::Value;
pub use transcript::transcript;
pub(crate) use trouble::{Kind as TroubleKind, Trouble};
pub(super) use watch::{Watch, recite, replay};

use crate::process::Environment;

/// How an agent is told to answer.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AnswerBy {
    File,
    Message,
    Tool,
    /// With `omac work submit`, from another machine.
    Submit,
}

/// What omac knows of one program.
pub(super) trait Driver: Sync {
    /// The runtime's name, which is its program's too.
    fn name(&self) -> &'static str;
    /// What a person does to log in.
    fn how_to_log_in(&self) -> &'static str;
    /// What a run would be charged to.
    fn billing(&self, agent: &AgentConfig, environment: &Environment) -> Billing;
    /// Whether it has a saved login. `ask` runs it, and says whether it exited 0.
    fn logged_in(
        &self,
        agent: &AgentConfig,
        environment: &Environment,
        ask: &dyn Fn(&[&str]) -> Option<bool>,
    ) -> Option<bool>;
    /// Gives it its state folder, settings and secrets, in whichever mode it will run.
    fn furnish(&self, scene: &Scene<'_>, launch: &mut Launch) -> io::Result<()>;
    /// Adds the arguments of its headless mode.
    fn arguments(&self, scene: &Scene<'_>, launch: &mut Launch);
    /// A reader for one run, or with no `job` for a stored log.
    fn reader(&self, agent: &AgentConfig, job: Option<&AgentJob>) -> Box<dyn Reader>;

    /// The folder under its state folder in which it records sessions as it goes.
    fn sessions(&self) -> Option<&'static str> {
        None
    }

    /// The saved login, for a program that replaces the file when it renews that.
    fn login(&self, _environment: &Environment) -> Option<login::Saved> {
        None
    }

    fn answer_by(&self, _role: Role) -> AnswerBy {
        AnswerBy::Message
    }
}

/// Reads one run's output.
pub(super) trait Reader: Send {
    /// The first messages to a program that is spoken to in JSON. Any other gets the bare prompt.
    fn open(&mut self, _prompt: &str, _checkout: &Path) -> Vec<Value> {
        Vec::new()
    }

    /// Whether the program may be one that does nothing until its input ends.
    fn may_await_end_of_input(&self) -> bool {
        false
    }

    /// A line of JSON.
    fn event(&mut self, event: &Value, seen: &mut Seen);

    /// Any other line.
    fn remark(&mut self, _line: &str, _seen: &mut Seen) {}

    /// A line of one of its session files.
    fn session(&mut self, _file: &Path, _record: &Value, _seen: &mut Seen) {}

    /// Its exit code.
    fn exited(&mut self, _code: i32, _seen: &mut Seen) {}

    /// The message that asks it to stop.
    fn cancel(&self) -> Option<Value> {
        None
    }
}

pub(super) fn driver(runtime: Runtime) -> &'static dyn Driver {
    match runtime {
        Runtime::Claude => &claude::Claude,
        Runtime::Codex => &codex::Codex,
        Runtime::Opencode => &opencode::Opencode,
        Runtime::Gemini => &gemini::Gemini,
        _ => &acp::Acp,
    }
}

/// The runtimes that have a program of their own, in order of preference.
const PROGRAMS: [Runtime; 4] =
    [Runtime::Claude, Runtime::Codex, Runtime::Opencode, Runtime::Gemini];

/// The runtime whose login and state `agent` uses: for `gemini --acp`, that is `gemini`.
fn host(agent: &AgentConfig) -> Option<Runtime> {
    let runtime = agent.runtime?;
    let named = PROGRAMS.into_iter().find(|it| Some(driver(*it).name()) == program_name(agent));
    Some(named.filter(|_| runtime == Runtime::Acp).unwrap_or(runtime))
}

/// The file name of the program in `command`, which may be a shell line.
fn program_name(agent: &AgentConfig) -> Option<&str> {
    let first = match &agent.command[..] {
        [shell, flag, line, ..] if shell == "sh" && flag == "-c" => {
            line.split_whitespace().next()?
        }
        words => words.first()?,
    };
    first.rsplit('/').next()
}

/// The folder that `variable` names, or else `default` in the user's home.
fn user_folder(environment: &Environment, variable: &str, default: &str) -> PathBuf {
    let named = |name| environment.get(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let home = || named("HOME").or_else(std::env::home_dir).unwrap_or_else(|| "/".into());
    named(variable).unwrap_or_else(|| home().join(default))
}

/// The first of `names` that is set and not empty.
fn first_set<T: AsRef<str>>(
    environment: &Environment,
    names: impl IntoIterator<Item = T>,
) -> Option<String> {
    let is_set = |name: &T| environment.get(name.as_ref()).is_some_and(|it| !it.is_empty());
    names.into_iter().find(is_set).map(|name| name.as_ref().to_owned())
}

fn commented_json(source: &str) -> Result<Value, jsonc_parser::errors::ParseError> {
    jsonc_parser::parse_to_serde_value(source.trim_start_matches('\u{feff}'), &Default::default())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    // The bound keeps every sum of counts from overflowing.
    value.as_u64().unwrap_or(0).min(1_000_000_000_000)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
