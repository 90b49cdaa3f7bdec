//! omac inside a person's own coding agent: the hooks that it calls for a prompt, before an MCP tool
//! and when it wants to finish.
//!
//! ```no_run
//! use omac_runtime::Stop;
//! use omac_runtime::hook::{Event, Input, Options};
//!
//! # async fn hook() {
//! let (input, options) = (Input::read(std::io::stdin()), Options::default());
//! let (dialect, answer) = options.answer(Event::Stop, input, &Stop::new()).await;
//! dialect.say(Event::Stop, &answer).inspect(|json| println!("{json}"));
//! # }
//! ```

mod check;
mod dialect;
mod input;
mod look;
mod prompt;
mod stop;
mod store;
mod tool;
mod turn;
mod words;

use std::path::PathBuf;
use std::time::Duration;

use omac_core::Millis;
use omac_engines::Stop;
use omac_engines::multica::RemoteWork;
use omac_engines::process::Supervisor;
use serde::Serialize;

pub use self::dialect::{Dialect, Told};
pub use self::input::Input;
pub use self::store::{Decision, Log};
use crate::driver::Clock;
use crate::project::CONFIG;
use crate::text::tag;
use crate::{Project, Result};

/// When a hook is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// A person has sent a prompt.
    Prompt,
    /// The agent is about to call a tool.
    PreTool,
    /// The agent wants to finish.
    Stop,
}

/// What a hook has to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// To the agent.
    pub agent: Told,
    /// To the person.
    pub person: Option<String>,
    /// Whether that is worth another round of an agent that cannot show it otherwise.
    is_news: bool,
}

/// How the hooks behave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The agent that calls them. Default: the one that the input looks like.
    pub dialect: Option<Dialect>,
    /// How often one turn is held at most.
    pub rounds: u32,
    /// How long one run of the checks may take.
    pub limit: Duration,
    /// What runs the checks. Default: as for a [`Project`].
    pub supervisor: Option<Supervisor>,
}

impl Default for Options {
    fn default() -> Self {
        Self { dialect: None, rounds: 5, limit: Duration::from_secs(570), supervisor: None }
    }
}

impl Options {
    /// Answers one call of a hook, and journals that. A fault never holds an agent: the person is
    /// told of it, and a tool whose policy cannot be read is refused.
    pub async fn answer(
        &self,
        event: Event,
        input: Result<Input>,
        stop: &Stop,
    ) -> (Dialect, Answer) {
        let (input, fault) = match input {
            Ok(input) => (input, None),
            Err(fault) => (Input::default(), Some(fault)),
        };
        let dialect = self.dialect.unwrap_or_else(|| Dialect::of(&input));
        let at = Clock::after(0).now();
        let answered = async {
            let mut project = project_of(&input)?;
            project.supervisor.clone_from(&self.supervisor);
            let call = Call { options: self, project: &project, input: &input, dialect, event, at };
            // omac checks its own agents' work itself.
            let is_idle = is_in_a_job() || project.repository().is_err();
            match (event, fault) {
                (Event::PreTool, fault) => call.pre_tool(fault),
                _ if is_idle => Ok(Answer::default()),
                (_, Some(fault)) => Err(fault),
                (Event::Prompt, None) => call.prompt(),
                (Event::Stop, None) => call.stop(stop).await,
            }
        };
        let answer = answered.await.unwrap_or_else(|error| {
            let mut answer = Answer::default();
            match event {
                Event::PreTool => answer.agent = Told::Deny(words::no_policy(&error)),
                Event::Prompt => answer.person = Some(format!("omac: {}", words::cause(&error))),
                Event::Stop => answer.person = Some(words::unverified(&error)),
            }
            answer
        });
        (dialect, answer)
    }
}

/// One call of a hook.
struct Call<'a> {
    options: &'a Options,
    project: &'a Project,
    input: &'a Input,
    dialect: Dialect,
    event: Event,
    at: Millis,
}

impl Call<'_> {
    fn session_key(&self) -> String {
        format!("{:?} {}", self.input.session(), self.project.root().display())
    }

    fn decision(&self, word: &str, detail: &str) -> Decision {
        Decision {
            at: Clock::after(self.at).now(),
            agent: self.dialect.name().into(),
            session: self.input.session().into(),
            event: tag(&self.event),
            decision: word.into(),
            detail: words::line(detail),
            ..Decision::default()
        }
    }
}

fn is_in_a_job() -> bool {
    ["OMAC_TASK", "OMAC_ROLE"].iter().filter_map(std::env::var_os).any(|it| !it.is_empty())
        || RemoteWork::is_expected()
}

/// Claude Code's folder follows its shell, which may have gone into a nested repository.
fn project_of(input: &Input) -> Result<Project> {
    let project = Project::unconfigured(input.folder())?;
    let has_config = |project: &Project| project.root().join(CONFIG).exists();
    let outer = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let outer =
        outer.filter(|_| !has_config(&project)).and_then(|it| Project::unconfigured(&it).ok());
    let shared = |it: &Project| it.repository().ok().map(|it| it.common_dir().to_owned());
    let encloses = |outer: &Project| {
        has_config(outer)
            && project.root().starts_with(outer.root())
            && shared(outer) != shared(&project)
    };
    Ok(outer.filter(encloses).unwrap_or(project))
}
