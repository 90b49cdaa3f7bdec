//! Records that people and agents add.

use std::path::PathBuf;

use omac_memory::{Cite, Kind, Origin, Put, Record};
use serde::Serialize;

use super::{Memory, RecordView};
use crate::{Error, Result};

/// Variables that omac, or a coding agent, sets for the commands that an agent runs.
const AGENT_SIGNS: &[&str] = &[
    "OMAC_ROLE",
    "OMAC_TASK",
    "MULTICA_TASK_ID",
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "GEMINI_CLI",
    "OPENCODE",
    "CURSOR_AGENT",
];

/// Who is calling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// A person.
    Person,
    /// An agent, with what shows that.
    Agent(&'static str),
}

impl Author {
    /// Who started this process, going by its environment.
    pub fn of_process() -> Self {
        let is_set = |name: &&&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        AGENT_SIGNS.iter().find(is_set).map_or(Self::Person, |name| Self::Agent(name))
    }
}

/// Something to remember.
#[derive(Clone, Debug, Default)]
pub struct Lesson {
    /// What was learned.
    pub text: String,
    /// One line. Default: the text's first.
    pub title: Option<String>,
    /// Default: [`Kind::Gotcha`].
    pub kind: Option<Kind>,
    /// The files or folders that it is about.
    pub paths: Vec<PathBuf>,
    /// More words to find it by.
    pub tags: Vec<String>,
}

/// A record that was added.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Added {
    /// The record, as it is stored.
    #[serde(flatten)]
    pub record: RecordView,
    /// Whether it is new.
    pub outcome: Put,
}

impl Memory<'_> {
    /// Remembers `lesson`. An agent's enters no prompt until a person approves it.
    pub fn add(&self, lesson: &Lesson, by: Author) -> Result<Added> {
        let environment = self.project.environment();
        let text = environment.mask(&lesson.text.replace("\r\n", "\n"));
        let (text, kind) = (text.trim(), lesson.kind.unwrap_or(Kind::Gotcha));
        if text.is_empty() {
            return Err(Error::Request("the text is blank; say what is to be remembered".into()));
        }
        let title = lesson.title.as_deref().map(|title| environment.mask(title));
        let title = title.as_deref().filter(|it| !it.trim().is_empty()).unwrap_or(text);
        let origin = if by == Author::Person { Origin::Person } else { Origin::Agent };
        let mut record = Record::new(kind, origin, &[title, text], title);
        if record.title != text {
            record.summary = text.into();
        }
        record.tags = lesson.tags.iter().map(|tag| environment.mask(tag.trim())).collect();
        for path in &lesson.paths {
            let cited = self.path_of(path)?;
            if !self.top.join(&cited).exists() {
                let path = path.display();
                return Err(Error::Request(format!(
                    "{path} does not exist; name a file or folder that does"
                )));
            }
            record.files.push(Cite::now(&cited, &self.top));
        }
        let (id, mut store) = (record.id.clone(), self.open()?);
        let outcome = store.write(|batch| batch.put(record))?;
        let record = store.get(&id)?.ok_or_else(|| {
            Error::Request("a person had this forgotten, so only a person can add it again".into())
        })?;
        Ok(Added { record: self.view(record), outcome })
    }
}
