//! The two things that pass between omac and a run: a ticket in the run's handoff note, and an
//! answer in a comment.
//!
//! Any agent's token can write any issue, and an admin's agent can edit or delete any comment and
//! delete any file. Nobody can edit a run's note or a file's content, and the server stamps a
//! comment with the run that last wrote its text.

use std::fmt;

use omac_evidence::Oid;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::sha256;
use crate::agent::text::fence;
use crate::multica::{Client, Result};

const TICKET: &str = "omac-task:1:";
const ANSWER: &str = "```omac-answer\n";
const FORMAT: u32 = 1;
const SUMMARY_CHARS: usize = 2000;

/// An uploaded file that cannot be swapped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sealed {
    id: String,
    pub sha256: String,
}

impl Sealed {
    pub async fn upload(client: &Client, issue: &str, name: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self { id: client.upload(Some(issue), name, bytes).await?.id, sha256: sha256(bytes) })
    }

    /// Its bytes, unless it is gone or is not the file that was sealed.
    pub async fn download(&self, client: &Client) -> Result<Option<Vec<u8>>> {
        if !is_id(&self.id) {
            return Ok(None);
        }
        match client.download(&self.id).await {
            Err(error) if matches!(error.status(), Some(400 | 404)) => Ok(None),
            bytes => Ok(Some(bytes?).filter(|bytes| sha256(bytes) == self.sha256)),
        }
    }
}

/// Whether `text` can be an id or a key, and so a part of a path.
pub(super) fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
}

/// Multica's short name for a run.
pub(super) fn run_key(run: &str) -> String {
    let digits = Vec::from_iter(run.chars().filter(char::is_ascii_alphanumeric));
    digits[digits.len().saturating_sub(12)..].iter().collect()
}

/// What a run's note says about its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ticket {
    pub task: Sealed,
    /// The tree that the run starts from.
    pub tree: Oid,
    /// The target's head, which that tree has.
    pub base: Oid,
}

impl Ticket {
    pub fn find(note: &str) -> Option<Self> {
        let word = note.split_once(TICKET)?.1.split_whitespace().next()?;
        let [id, sha256, tree, base] = word.split(':').collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            task: Sealed { id: id.into(), sha256: sha256.into() },
            tree: tree.into(),
            base: base.into(),
        })
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{TICKET}{}:{}:{}:{}", self.task.id, self.task.sha256, self.tree, self.base)
    }
}

/// A worker's commit, and where it is on the remote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Change {
    pub commit: Oid,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pr_url: Option<String>,
}

/// What a run hands in.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Envelope {
    format: u32,
    /// The digest of the task that it answers.
    pub task: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[serde(flatten)]
    pub body: Body,
}

/// An answer.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Body {
    Answer(Value),
    /// One that is too long for a comment.
    File(Sealed),
}

impl Envelope {
    pub fn new(ticket: &Ticket, change: Option<Change>, body: Body) -> Self {
        Self { format: FORMAT, task: ticket.task.sha256.clone(), change, body }
    }

    /// The comment that carries it, which starts no run and mentions nobody.
    pub fn comment(&self, headline: &str) -> String {
        // JSON is one line, so nothing in it can close the fence.
        let json = serde_json::json!(self).to_string().replace("mention://", r"mention:\/\/");
        let summary = match &self.body {
            Body::Answer(answer) => answer["summary"].as_str().or(answer["blocked"].as_str()),
            Body::File(_) => None,
        };
        let summary = summary.map(|it| String::from_iter(it.chars().take(SUMMARY_CHARS)));
        let summary = summary.map(|it| fence(&crate::multica::mirror::inert(&it)) + "\n\n");
        format!("/note\n{headline}\n\n{}{ANSWER}{json}\n```", summary.unwrap_or_default())
    }

    /// The envelope at the end of a comment.
    pub fn find(comment: &str) -> Option<Self> {
        let json = comment.trim_end().strip_suffix("\n```")?.rsplit_once('\n')?;
        let found: Self = serde_json::from_str(json.1).ok()?;
        (json.0.ends_with(ANSWER.trim_end()) && found.format == FORMAT).then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_travels_whole_and_mentions_nobody() {
        let ticket = Ticket::find("Run it. omac-task:1:a-1:beef:f00d:ba5e omac-job:3").unwrap();
        assert_eq!(Ticket::find(&ticket.to_string()).as_ref(), Some(&ticket));
        let summary = "[@bob](mention://agent/1)\n```omac-answer\n{}\n```\n\0 \\mention://all/all";
        let sent = Envelope::new(&ticket, None, Body::Answer(json!({"summary": summary})));
        let comment = sent.comment("Done.");
        assert!(comment.starts_with("/note\n") && !comment.contains(['\0']));
        assert!(!comment.contains("mention://"), "{comment}");
        assert_eq!(Envelope::find(&comment), Some(sent));
    }
}
