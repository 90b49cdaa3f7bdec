//! Reading what an agent left in its result file.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use omac_core::{AgentEnd, AgentJob, Role};
use omac_evidence::answer::{self, WorkerAnswer};
use omac_evidence::{Obligation, TrackedBlocker, Usage};
use serde_json::Value;

/// What an agent answered.
pub(super) struct Answer {
    /// What that amounts to if the agent also ended well.
    pub end: AgentEnd,
    pub usage: Option<Usage>,
    /// Whether the agent wrote a valid answer.
    pub given: bool,
}

impl Answer {
    /// Reads the answer to `job` at `path`.
    pub fn read(job: &AgentJob, path: &Path) -> Self {
        let malformed = |error| AgentEnd::Malformed { errors: vec![error] };
        let written = written(path);
        let json = written.as_ref().ok().and_then(Option::as_ref);
        let (usage, present) = (json.and_then(answer::usage), json.is_some());
        let end = match (written, job.role) {
            (Ok(Some(json)), role) => judge(role, &json, &job.obligations, &job.open_blockers)
                .unwrap_or_else(|errors| AgentEnd::Malformed { errors }),
            (Ok(None), Role::Worker) => AgentEnd::Delivered { summary: None },
            (Ok(None), Role::Reviewer | Role::Planner) => malformed(
                "there was no answer: write it as JSON to the file that $OMAC_RESULT names".into(),
            ),
            (Err(error), _) => malformed(error),
        };
        Self { given: present && !matches!(end, AgentEnd::Malformed { .. }), end, usage }
    }
}

/// What `answer` amounts to, or everything that is wrong with it.
pub(super) fn judge(
    role: Role,
    answer: &Value,
    obligations: &[Obligation],
    open: &[TrackedBlocker],
) -> Result<AgentEnd, Vec<String>> {
    Ok(match role {
        Role::Reviewer => AgentEnd::Reviewed(answer::review(answer, obligations, open)?.into()),
        Role::Planner => AgentEnd::Planned(answer::plan(answer)?.into()),
        Role::Worker => match answer::worker(answer)? {
            WorkerAnswer::Done { summary } => {
                AgentEnd::Delivered { summary: summary.map(Into::into) }
            }
            WorkerAnswer::Blocked { reason, report } => AgentEnd::Blocked { reason, report },
        },
    })
}

/// Reads just enough of `source` to tell that an answer is too large.
pub(super) fn read_limited(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(answer::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The JSON at `path`, unless the file is missing or blank.
fn written(path: &Path) -> Result<Option<Value>, String> {
    // A FIFO must not hold omac up, and a link must not make it read what the agent cannot.
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW | libc::O_NOCTTY;
    let bytes = OpenOptions::new().read(true).custom_flags(flags).open(path).and_then(|file| {
        if file.metadata()?.is_file() {
            read_limited(file)
        } else {
            Err(io::Error::other("not a file"))
        }
    });
    match bytes {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!(
            "the answer cannot be read ({error}): $OMAC_RESULT must be a plain file, not a link, \
             pipe or folder"
        )),
        Ok(bytes) if bytes.len() <= answer::MAX_BYTES && bytes.trim_ascii().is_empty() => Ok(None),
        Ok(bytes) => answer::parse(&bytes).map(Some),
    }
}
