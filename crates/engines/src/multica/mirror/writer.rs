//! Writing a [`Mirror`] to its issues, on a thread of its own.

use std::collections::HashMap;
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::{Board, Mirror, Pace};
use crate::Stop;
use crate::agent::write_whole;
use crate::multica::{Client, MulticaError, Result};

const FORMAT: u32 = 1;
/// How long the news of a task at rest waits for more.
const SOON: Duration = Duration::from_millis(200);
/// How long the news of a task between two runs waits.
const LATER: Duration = Duration::from_secs(30);
const AFTER_FAILURE: Duration = Duration::from_secs(5);
/// How long a server that has gone silent may hold up omac's exit.
const LAST_WRITE: Duration = Duration::from_secs(10);

/// The file that spares a later omac from writing every issue again.
#[derive(Default, Serialize, Deserialize)]
struct Written {
    format: u32,
    issues: HashMap<String, String>,
}

/// Keeps the issues up to date until it is finished or dropped.
#[derive(Debug)]
pub struct Writer {
    finish: Stop,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Writer {
    /// Starts writing in the `workspace` that the config names. `client` must be for this alone.
    /// `file` remembers what has been written.
    pub fn start(
        mirror: Mirror,
        client: Client,
        workspace: Option<String>,
        file: PathBuf,
    ) -> io::Result<Self> {
        let written = fs::read(&file).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let written = written.filter(|it: &Written| it.format == FORMAT).unwrap_or_default();
        for (issue, digest) in written.issues {
            mirror.board().written.entry(issue).or_insert(digest);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (finish, job) =
            (Stop::new(), Job { mirror, client, workspace, entered: OnceCell::new(), file });
        let finishing = finish.clone();
        let thread = std::thread::Builder::new().name("mirror".into()).spawn(move || {
            runtime.block_on(async {
                finishing.run_until_cancelled(job.keep_up()).await;
                let flushed = job.flush().await;
                job.save();
                flushed
            })
        })?;
        Ok(Self { finish, thread: Some(thread) })
    }

    /// Writes all that is left. What fails is written by the next omac.
    pub fn finish(&mut self) -> Result<()> {
        self.finish.cancel();
        self.thread.take().and_then(|thread| thread.join().ok()).unwrap_or(Ok(()))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

struct Job {
    mirror: Mirror,
    client: Client,
    workspace: Option<String>,
    entered: OnceCell<Client>,
    file: PathBuf,
}

impl Board {
    /// The stale tasks that are worth a request, each with when to make it, the earliest first.
    fn due(&self) -> Vec<(Instant, String)> {
        let due = self.stale.iter().filter_map(|(key, since)| {
            let sheet = self.sheets.get(key).filter(|sheet| sheet.issue.is_some())?;
            let wait = match sheet.pace {
                Pace::AtRest => SOON,
                Pace::Between if !self.told.contains(key) => LATER,
                _ => return None,
            };
            Some((*since + wait, key.clone()))
        });
        let mut due = Vec::from_iter(due);
        due.sort();
        due
    }
}

impl Job {
    async fn keep_up(&self) {
        loop {
            let (all, now) = (self.mirror.board().due(), Instant::now());
            let (due, later) = all.split_at(all.partition_point(|it| it.0 <= now));
            for (_, key) in due {
                if self.write(key).await.is_err() {
                    tokio::time::sleep(AFTER_FAILURE).await;
                    break;
                }
            }
            let changed = self.mirror.0.changed.notified();
            match later.first() {
                _ if !due.is_empty() => self.save(),
                Some((at, _)) => drop(tokio::time::timeout_at(*at, changed).await),
                None => changed.await,
            }
        }
    }

    async fn flush(&self) -> Result<()> {
        let stale = Vec::from_iter(self.mirror.board().stale.keys().cloned());
        for key in stale {
            tokio::time::timeout(LAST_WRITE, self.write(&key)).await.unwrap_or_else(|_| {
                let server = self.client.login().server.clone();
                Err(MulticaError::Unreachable { server, why: "it does not answer".into() })
            })?;
        }
        Ok(())
    }

    async fn write(&self, key: &str) -> Result<()> {
        let _held = self.mirror.hold(key).await;
        let sheet = self.mirror.board().sheets.get(key).cloned().unwrap_or_default();
        let Some(issue) = sheet.issue.as_deref() else { return Ok(()) };
        let card = sheet.card(Some(issue));
        let digest = card.digest();
        if self.mirror.board().written.get(&issue.id) != Some(&digest) {
            // Until the answer comes, nobody knows what the issue shows.
            self.mirror.board().written.remove(&issue.id);
            let mut fields = json!({"description": card.description, "status": card.status});
            if sheet.pace == Pace::AtRest {
                // A member's comment would start the assignee.
                (fields["assignee_type"], fields["assignee_id"]) = (json!(null), json!(null));
            }
            let enter = || self.client.entering(self.workspace.as_deref());
            match self.entered.get_or_try_init(enter).await?.update_issue(&issue.id, fields).await {
                // The issue is gone or hidden, and asking again would change nothing.
                Err(MulticaError::Refused { .. }) | Ok(_) => {}
                Err(error) => return Err(error),
            }
            if sheet.pace == Pace::Between {
                self.mirror.board().told.insert(key.into());
            }
        }
        let mut board = self.mirror.board();
        board.written.insert(issue.id.clone(), digest);
        if board.sheets.get(key) == Some(&sheet) {
            board.stale.remove(key);
        } else {
            board.stale.insert(key.into(), Instant::now());
        }
        Ok(())
    }

    fn save(&self) {
        let written = Written { format: FORMAT, issues: self.mirror.board().written.clone() };
        // Without the file, issues are only written again.
        let _ = write_whole(&self.file, json!(written).to_string().as_bytes());
    }
}
