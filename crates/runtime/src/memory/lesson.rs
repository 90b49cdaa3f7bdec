//! Records that people and agents add.

use std::path::{Path, PathBuf};

use omac_engines::agent::{LESSONS, LESSONS_BYTES};
use omac_memory::{Cite, Kind, Origin, Put, Record};
use serde::{Deserialize, Serialize};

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
#[non_exhaustive]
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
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

impl Lesson {
    /// Its record, which cites nothing yet.
    pub(super) fn record(&self, origin: Origin) -> Record {
        let text = self.text.replace("\r\n", "\n");
        let (text, kind) = (text.trim(), self.kind.unwrap_or(Kind::Gotcha));
        let title = self.title.as_deref().filter(|it| !it.trim().is_empty()).unwrap_or(text);
        let mut record = Record::new(kind, origin, &[title, text], title);
        if record.title != text {
            record.summary = text.into();
        }
        record.tags = self.tags.iter().map(|tag| tag.trim().into()).collect();
        record
    }

    /// In a run of omac's, leaves it for the journal: the store at hand is only the checkout's.
    fn hand_in(&self) -> Result<()> {
        let result = std::env::var_os("OMAC_RESULT").map(PathBuf::from);
        let Some(result) = result.filter(|it| it.parent().is_some_and(Path::is_dir)) else {
            return Ok(());
        };
        let file = result.with_file_name(LESSONS);
        let earlier = std::fs::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let mut lessons: Vec<Self> = earlier.unwrap_or_default();
        lessons.push(self.clone());
        let json = serde_json::to_vec(&lessons).ok().filter(|json| json.len() <= LESSONS_BYTES);
        let json = json.ok_or_else(|| {
            Error::Request(format!(
                "a run's lessons may take {LESSONS_BYTES} bytes in all; shorten this one"
            ))
        })?;
        omac_manifest::save_atomically(&file, &json).map_err(Error::at(&file))
    }
}

impl Memory<'_> {
    /// Remembers `lesson`. An agent's enters no prompt until a person approves it.
    pub fn add(&self, lesson: &Lesson, by: Author) -> Result<Added> {
        if lesson.text.trim().is_empty() {
            return Err(Error::Request("the text is blank; say what is to be remembered".into()));
        }
        let cite = |path: &PathBuf| match self.path_of(path)? {
            cited if self.top.join(&cited).exists() => Ok(Cite::now(&cited, &self.top)),
            _ => Err(Error::Request(format!(
                "{} does not exist; name a file or folder that does",
                path.display()
            ))),
        };
        let files = lesson.paths.iter().map(cite).collect::<Result<Vec<_>>>()?;
        let environment = self.project.environment();
        let lesson = Lesson {
            text: environment.mask(&lesson.text),
            title: lesson.title.as_deref().map(|title| environment.mask(title)),
            tags: lesson.tags.iter().map(|tag| environment.mask(tag)).collect(),
            paths: files.iter().map(|cite| cite.path.clone().into()).collect(),
            kind: lesson.kind,
        };
        let mut record =
            lesson.record(if by == Author::Person { Origin::Person } else { Origin::Agent });
        record.files = files;
        if by != Author::Person {
            lesson.hand_in()?;
        }
        let (id, mut store) = (record.id.clone(), self.open()?);
        let outcome = store.write(|batch| batch.put(record))?;
        let record = store.get(&id)?.ok_or_else(|| {
            Error::Request("a person had this forgotten, so only a person can add it again".into())
        })?;
        Ok(Added { record: self.view(record), outcome })
    }
}
