//! Starting exactly one run for a job, and cancelling it.
//!
//! A run starts when its issue is assigned. That request carries the issue's revision and a
//! description, which makes the server lock the row, so it is a compare-and-swap: of all the
//! requests that are made against one revision, however late they arrive, one takes effect. The
//! revision is always read before the runs are.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::attempt::{Attempt, Sent};
use super::chain::Chain;
use super::watch::News;
use super::{Issue, Method, MulticaError, Result};

/// How long after storing an assignment or a failure the server may take to store the next run.
pub(super) const GRACE: Duration = Duration::from_secs(3);
const BETWEEN_LOOKS: Duration = Duration::from_millis(1500);

impl Attempt<'_> {
    /// Reads the job's run. Should there be a second, that is cancelled.
    pub(super) async fn read(&mut self) -> Result<Option<Chain>> {
        self.runs = self.client.runs(&self.item.id).await?;
        let mut chains = Chain::all(&self.runs, &self.mark).into_iter();
        let first = chains.next();
        for surplus in chains.filter(|it| !it.last().status.has_ended()) {
            self.client.cancel(&self.item.id, &surplus.last().id).await?;
        }
        if first.is_some() {
            self.sent = Sent::Yes;
        }
        Ok(first)
    }

    /// Reads the job's run, after waiting for a retry if one is due.
    pub(super) async fn read_settled(&mut self) -> Result<Option<Chain>> {
        let found = self.read().await?;
        if !found.as_ref().is_some_and(Chain::may_go_on) {
            return Ok(found);
        }
        self.await_run(|found| !found.is_some_and(Chain::may_go_on)).await
    }

    /// Reads the job's run whenever one is queued, until it `will_do` or the grace is over.
    async fn await_run(&mut self, will_do: fn(Option<&Chain>) -> bool) -> Result<Option<Chain>> {
        let until = Instant::now() + GRACE;
        loop {
            while let Ok(Some(news)) = timeout_at(until, self.news.recv()).await {
                match news {
                    News::Queued { .. } => break,
                    News::Said { run, message } => self.heard(&run, &message),
                    _ => {}
                }
            }
            let found = self.read().await?;
            if will_do(found.as_ref()) || Instant::now() >= until {
                return Ok(found);
            }
        }
    }

    /// Whether a request that is in doubt has started a run. `issue` was read just now.
    async fn has_run(&mut self, issue: &Issue) -> Result<bool> {
        if self.read().await?.is_some() {
            return Ok(true);
        }
        Ok(issue.assignee_id.is_some() && self.await_run(|it| it.is_some()).await?.is_some())
    }

    /// Assigns the issue to `agent`, unless it finds that the job has a run. Gives whether it did.
    pub(super) async fn dispatch(&mut self, agent: &str) -> Result<bool> {
        let (job, shared, client) = (self.job, self.shared, self.client);
        let note = format!("{} {}", shared.exchange.hand_over(job, &self.item).await?, self.mark);
        let _mirror_waits = shared.mirror.hold(&job.node.id).await;
        let (path, mut patience) = (format!("/api/issues/{}", self.item.id), client.patience());
        // Handing over has added one to the revision. If that is wrong, the server says so.
        let mut known = self.made.take().map(|it| Issue { revision: it.revision + 1, ..it });
        loop {
            let issue = match known.take() {
                Some(issue) => issue,
                None => client.issue(&self.item.id).await?,
            };
            if self.sent != Sent::No && self.has_run(&issue).await? {
                return Ok(false);
            }
            let card = shared.mirror.opening(job, Some(&self.item));
            let mut fields =
                json!({"description": card.description, "expected_revision": issue.revision});
            // Assigning an issue to its assignee starts nothing.
            let must_unassign = issue.assignee_id.as_deref() == Some(agent);
            let before = self.sent;
            if must_unassign {
                (fields["assignee_type"], fields["assignee_id"]) = (json!(null), json!(null));
                fields["suppress_run"] = json!(true);
            } else {
                (fields["assignee_type"], fields["assignee_id"]) = (json!("agent"), json!(agent));
                (fields["status"], fields["handoff_note"]) = (json!(card.status), json!(note));
                self.sent = Sent::Perhaps;
            }
            match client.once(Method::PUT, &path, &fields).await {
                Ok(issue) if must_unassign => known = Some(issue),
                Ok(_) => {
                    self.sent = Sent::Yes;
                    return Ok(true);
                }
                Err(MulticaError::InDoubt(why)) => patience.wait(why).await?,
                Err(error @ MulticaError::Refused { status: 409, .. }) => {
                    self.sent = before;
                    patience.wait(error.to_string()).await?;
                }
                Err(error @ MulticaError::Refused { .. }) => {
                    self.sent = before;
                    return Err(error);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Finds the run of a request that is in doubt, or makes sure that it never starts one.
    pub(super) async fn end_doubt(&mut self) -> Result<()> {
        if self.sent == Sent::Perhaps && self.read().await?.is_none() {
            // A new revision makes the server refuse a request that is still on its way.
            let revision = self.client.issue(&self.item.id).await?.revision;
            self.client.set_metadata(&self.item.id, "omac_fence", revision.into()).await?;
            let issue = self.client.issue(&self.item.id).await?;
            if !self.has_run(&issue).await? {
                self.sent = Sent::No;
            }
        }
        Ok(())
    }

    /// Sees to it that the job has no unfinished run and will get none. Gives the run, if any.
    pub(super) async fn cancel(&mut self) -> Result<Option<Chain>> {
        self.end_doubt().await?;
        if self.sent == Sent::No {
            return Ok(None);
        }
        let mut patience = self.client.patience();
        loop {
            let Some(chain) = self.read_settled().await? else { return Ok(None) };
            if chain.last().status.has_ended() {
                return Ok(Some(chain));
            }
            // It may fail just before this arrives, and then its retry is next.
            match self.client.cancel(&self.item.id, &chain.last().id).await {
                Ok(run) if run.status.has_ended() => {}
                Ok(_) => patience.wait("it does not cancel a run".into()).await?,
                // The route answers a failure of the database with this status.
                Err(error) if error.status() == Some(400) => {
                    patience.wait(error.to_string()).await?
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for what a cancelled run has spent, which its daemon reports on noticing.
    pub(super) async fn await_usage(&mut self, mut chain: Chain) -> Result<Chain> {
        let until = Instant::now() + GRACE * 3;
        while chain.last().usage.is_empty() && Instant::now() < until {
            sleep(BETWEEN_LOOKS).await;
            chain = self.read().await?.unwrap_or(chain);
        }
        Ok(chain)
    }
}
