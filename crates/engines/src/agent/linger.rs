//! Noticing an agent that has answered and does not exit.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use omac_core::AgentJob;
use tokio::time::sleep;

use super::Place;
use super::answer::Answer;
use crate::process::Record;

/// Returns once the agent has a valid answer and has shown no sign of work for `grace`. An agent
/// may answer early, so any output, and any change in its folders, starts the wait again.
pub(super) async fn idle_after_answering(job: &AgentJob, place: &Place, grace: Duration) {
    let mut before = None;
    loop {
        let answered = Answer::read(job, &place.result_file()).given();
        let now = if answered { last_change(place).await } else { None };
        if now.is_some() && now == before {
            return;
        }
        before = now;
        sleep(if answered { grace } else { grace.min(Duration::from_secs(1)) }).await;
    }
}

/// When the agent last printed or changed something. Links are not followed.
async fn last_change(place: &Place) -> Option<(i64, i64)> {
    let log = Record::new(&place.record).log();
    let mut paths: Vec<PathBuf> = vec![log, place.scratch.clone(), place.checkout.clone()];
    let walk = move || {
        let mut latest = None;
        while let Some(path) = paths.pop() {
            let Ok(status) = fs::symlink_metadata(&path) else { continue };
            latest = latest.max(Some((status.ctime(), status.ctime_nsec())));
            if status.is_dir() {
                paths
                    .extend(fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path()));
            }
        }
        latest
    };
    tokio::task::spawn_blocking(walk).await.ok()?
}
