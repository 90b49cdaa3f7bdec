//! Showing each task's state on its issue. The journal is the truth: an issue's description and
//! status are written whole, so a write can be repeated, and no comment is ever posted.

mod gate;
mod writer;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use omac_core::{AgentJob, Role, WorkItem};
use omac_evidence::report;
use tokio::sync::{Notify, OwnedMutexGuard};
use tokio::time::Instant;

pub use self::gate::{Act, Gate, Seen};
pub use self::writer::Writer;
use crate::agent::sha256;
use crate::locked;

/// `text` with nothing in it that mentions anyone, or that a terminal would obey.
pub fn inert(text: &str) -> String {
    let text = report::plain(text).replace(report::reorders, "");
    text.replace("mention://", "mention: //")
}

/// What an issue shows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Card {
    /// Its body.
    pub description: String,
    /// One of Multica's statuses.
    pub status: &'static str,
}

/// What there is to show of a task.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sheet {
    /// Its issue, once it has one.
    pub issue: Option<Arc<WorkItem>>,
    /// Markdown, in which others' text has been made [`inert`].
    pub body: String,
    /// One of Multica's statuses.
    pub status: &'static str,
    /// What it is doing, which decides how soon its issue is written.
    pub pace: Pace,
}

/// What a task is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pace {
    /// An agent has it. The request that started that run has said so.
    Running,
    /// It is being checked or landed. Its next run or its end mostly carries the news.
    #[default]
    Between,
    /// It has ended, or waits for a person.
    AtRest,
}

impl Sheet {
    fn card(&self, issue: Option<&WorkItem>) -> Card {
        let id = issue.map(|issue| format!(" {}", issue.id)).unwrap_or_default();
        let description = format!(
            "```sh\nomac work show{id}\n```\n\nomac runs this task and rewrites this page. Its agent \
             starts with the command above.\n\n{}",
            self.body.trim_end()
        );
        Card { description, status: self.status }
    }
}

impl Card {
    fn digest(&self) -> String {
        sha256(format!("{}\n{}", self.status, self.description))
    }
}

/// What each task's issue should show. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Mirror(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    board: Mutex<Board>,
    changed: Notify,
}

#[derive(Debug, Default)]
struct Board {
    /// By the task's key, like the next three.
    sheets: HashMap<String, Sheet>,
    /// Since when a sheet may have differed from its issue.
    stale: HashMap<String, Instant>,
    /// The tasks whose issue has had its one write between two runs.
    told: HashSet<String>,
    locks: HashMap<String, Arc<tokio::sync::Mutex<()>>>,
    /// The digest of what was last written, by the issue's id.
    written: HashMap<String, String>,
}

impl Mirror {
    fn board(&self) -> MutexGuard<'_, Board> {
        locked(&self.0.board)
    }

    /// Sets what the issue of the task `key` should show. It does not wait.
    pub fn show(&self, key: &str, sheet: Sheet) {
        let mut board = self.board();
        if board.sheets.get(key) != Some(&sheet) {
            board.sheets.insert(key.into(), sheet);
            board.stale.entry(key.into()).or_insert_with(Instant::now);
            self.0.changed.notify_one();
        }
    }

    /// Has the issue of the task `key` written again, since someone else has changed it.
    pub fn restore(&self, key: &str) {
        let mut board = self.board();
        if let Some(issue) = board.sheets.get(key).and_then(|sheet| sheet.issue.clone()) {
            board.written.insert(issue.id.clone(), String::new());
            board.stale.insert(key.into(), Instant::now());
            self.0.changed.notify_one();
        }
    }

    /// Marks the task `key` as done, and says whether it has an issue.
    pub fn close(&self, key: &str) -> bool {
        let sheet = self.board().sheets.get(key).cloned().filter(|sheet| sheet.issue.is_some());
        sheet.map(|it| self.show(key, Sheet { status: "done", pace: Pace::AtRest, ..it })).is_some()
    }

    /// Drops all that has not been written.
    pub fn clear(&self) {
        self.board().sheets.clear();
    }

    /// What the request that creates the issue of `job`, or starts its run there, should set.
    pub fn opening(&self, job: &AgentJob, issue: Option<&WorkItem>) -> Card {
        let (mut board, key) = (self.board(), &job.node.id);
        let status = if job.role == Role::Reviewer { "in_review" } else { "in_progress" };
        let sheet = board.sheets.entry(key.clone()).or_default();
        sheet.issue = issue.cloned().map(Arc::new);
        let card = Card { status, ..sheet.card(issue) };
        if let Some(issue) = issue {
            board.written.insert(issue.id.clone(), card.digest());
            board.stale.remove(key);
            board.told.remove(key);
        }
        card
    }

    /// Keeps the mirror from writing to the issue of the task `key` until the guard is dropped.
    pub async fn hold(&self, key: &str) -> OwnedMutexGuard<()> {
        let lock = self.board().locks.entry(key.into()).or_default().clone();
        lock.lock_owned().await
    }
}
