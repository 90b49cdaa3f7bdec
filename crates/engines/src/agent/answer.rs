//! Reading an agent's answer, from its result file or its last message.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use omac_core::{AgentEnd, AgentJob, Role};
use omac_evidence::{Usage, answer};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::expected::Expected;

/// What an agent answered.
pub(super) struct Answer {
    /// What that amounts to if the agent also ended well.
    pub end: AgentEnd,
    pub usage: Option<Usage>,
    /// Whether the agent wrote one, valid or not.
    pub present: bool,
}

impl Answer {
    /// Reads the answer to `job` at `path`.
    pub fn read(job: &AgentJob, path: &Path) -> Self {
        let malformed = |error| AgentEnd::Malformed { errors: vec![error] };
        let written = written(path, Expected::of(job).max_bytes());
        let json = written.as_ref().ok().and_then(Option::as_ref);
        let (usage, present) = (json.and_then(answer::usage), !matches!(written, Ok(None)));
        let end = match (written, job.role) {
            (Ok(Some(json)), _) => end_of(job, &json),
            (Ok(None), Role::Worker) => AgentEnd::Delivered { summary: None },
            (Ok(None), _) => malformed(
                "there was no answer: write it as JSON to the file that $OMAC_RESULT names".into(),
            ),
            (Err(error), _) => malformed(error),
        };
        Self { end, usage, present }
    }

    /// Whether the agent wrote a valid answer.
    pub fn given(&self) -> bool {
        self.present && !matches!(self.end, AgentEnd::Malformed { .. })
    }

    /// What the agent's structured output amounts to, or else the JSON in its last message.
    pub fn said(job: &AgentJob, structured: Option<&Value>, message: &str) -> Option<AgentEnd> {
        let structured = structured.map(Value::to_string);
        let source = structured.as_deref().or_else(|| closing_json(message));
        let source = source.or_else(|| block_in(message).filter(|_| job.role == Role::Worker))?;
        // A worker's prose may well end in some other JSON.
        let names = |key| source.contains(key);
        if job.role == Role::Worker && !names("\"summary\"") && !names("\"blocked\"") {
            return None;
        }
        match answer::parse_up_to(source.as_bytes(), Expected::of(job).max_bytes()) {
            Ok(json) => Some(end_of(job, &json)),
            // A stray quote in a summary is no reason to do the work again.
            Err(_) if job.role == Role::Worker && !names("\"blocked\"") => None,
            Err(error) => Some(AgentEnd::Malformed { errors: vec![error] }),
        }
    }
}

/// The object that ends a message, fenced or not, from the start of a line. One that prose follows
/// may be a quotation or an example, and is no answer.
fn closing_json(message: &str) -> Option<&str> {
    let message = message.trim().trim_end_matches('`').trim_end();
    let starts = message.rmatch_indices("\n{").map(|(at, _)| at + 1);
    let starts = starts.chain(message.starts_with('{').then_some(0)).take(100);
    let objects = starts.filter_map(|at| message.get(at..)).filter(|_| message.ends_with('}'));
    let objects: Vec<_> = objects.collect();
    let whole = objects.iter().find(|it| serde_json::from_str::<IgnoredAny>(it).is_ok());
    whole.or(objects.first()).copied()
}

/// A block anywhere in a worker's message. Taken for a summary, it would pass for a delivery.
fn block_in(message: &str) -> Option<&str> {
    let rest = message.get(message.rfind(r#"{"blocked":"#)?..)?;
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
    values
        .next()?
        .ok()
        .filter(|block| block["blocked"].is_string() || block["blocked"].is_object())?;
    rest.get(..values.byte_offset())
}

/// What the JSON text `answer` amounts to.
pub(super) fn judge(job: &AgentJob, answer: &[u8]) -> AgentEnd {
    match answer::parse_up_to(answer, Expected::of(job).max_bytes()) {
        Ok(json) => end_of(job, &json),
        Err(error) => AgentEnd::Malformed { errors: vec![error] },
    }
}

fn end_of(job: &AgentJob, answer: &Value) -> AgentEnd {
    Expected::of(job).judge(answer).unwrap_or_else(|errors| AgentEnd::Malformed { errors })
}

/// Reads just enough of `source` to tell that it is longer than `most` bytes.
pub(super) fn read_limited(source: impl Read, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(most as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Opens a file that an agent may have made. A FIFO must not hold omac up, and a link must not
/// make it read what the agent cannot.
pub(super) fn open_plain(path: &Path) -> io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW | libc::O_NOCTTY;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a file")) }
}

/// The JSON at `path`, unless the file is missing or blank.
pub(super) fn written(path: &Path, most: usize) -> Result<Option<Value>, String> {
    match open_plain(path).and_then(|file| read_limited(file, most)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!(
            "the answer cannot be read ({error}): $OMAC_RESULT must be a plain file, not a link, \
             pipe or folder"
        )),
        Ok(bytes) if bytes.len() <= most && bytes.trim_ascii().is_empty() => Ok(None),
        Ok(bytes) => answer::parse_up_to(&bytes, most).map(Some),
    }
}
