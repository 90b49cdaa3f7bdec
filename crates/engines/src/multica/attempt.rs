//! One agent's job, from its issue to its outcome.

use std::sync::Arc;

use omac_core::{AgentEnd, AgentJob, AgentRun, Caps, Note, WorkItem};
use omac_evidence::report;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::chain::{self, Chain};
use super::engine::Shared;
use super::follow::Followed;
use super::issues::Origin;
use super::transcript::Transcript;
use super::watch::News;
use super::{Client, Issue, Message, MulticaError, Result, Run, RunStatus};
use crate::agent::Progress;
use crate::{EngineError, Stop};

/// Whether a request that starts the job's run has taken effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sent {
    No,
    /// It may have, or may yet.
    Perhaps,
    Yes,
}

pub(super) struct Attempt<'a> {
    pub shared: &'a Shared,
    pub client: &'a Client,
    pub job: &'a AgentJob,
    /// An earlier omac, or an earlier call, may have worked on the job.
    pub is_reissued: bool,
    pub mark: String,
    pub item: WorkItem,
    /// The issue, if it was made for this job and nothing has been done to it.
    pub made: Option<Issue>,
    pub sent: Sent,
    pub news: UnboundedReceiver<News>,
    /// The issue's runs when they were last read.
    pub runs: Vec<Run>,
    pub offline_since: Option<Instant>,
    transcript: Transcript,
}

impl Shared {
    /// Performs the job. After an error that may leave a run behind, the job must stay open, so the
    /// host is told to halt.
    pub(super) async fn attempt(
        &self,
        job: &AgentJob,
        stop: &Stop,
    ) -> Result<AgentRun, EngineError> {
        let is_reissued = !self.first_time(job.id);
        let mut attempt = match self.begin(job, is_reissued, stop).await {
            Ok(Some(attempt)) => attempt,
            Ok(None) => return Ok(AgentEnd::NotStarted.into()),
            Err(error) => {
                // An issue is made only after it has been looked for.
                let is_new = matches!(&error, MulticaError::Refused { request, .. } if request.starts_with("POST"));
                return Err(self.fail(error, is_reissued && !is_new));
            }
        };
        let ended = async {
            let followed = stop.run_until_cancelled(attempt.follow()).await.transpose()?;
            attempt.conclude(followed.unwrap_or(Followed::Cut(AgentEnd::Interrupted))).await
        };
        let error = match ended.await {
            Ok(run) => return run,
            Err(error) => error,
        };
        if error.status().is_some() && self.is_gone(&attempt.item.id).await {
            // Its runs went with it. The task's next job makes a new one.
            self.forget(&attempt.item.id);
            self.host.warn(format!("the issue {} has been deleted", attempt.item.key));
            return Ok(AgentEnd::Interrupted.into());
        }
        if !error.is_fatal() {
            // If this fails too, the doubt stays.
            let _ = attempt.end_doubt().await;
        }
        Err(self.fail(error, attempt.sent != Sent::No))
    }

    fn fail(&self, error: MulticaError, may_have_run: bool) -> EngineError {
        let fault = EngineError::new(error.to_string());
        if may_have_run || error.is_fatal() {
            self.host.halt(error);
        }
        fault
    }

    /// Gives `None` if the job is stopped and has no issue.
    async fn begin<'a>(
        &'a self,
        job: &'a AgentJob,
        is_reissued: bool,
        stop: &Stop,
    ) -> Result<Option<Attempt<'a>>> {
        let mut made = None;
        let item = match job.work_item.as_deref().filter(|it| !self.is_forgotten(&it.id)) {
            Some(item) => item.clone(),
            None => {
                let may_exist = is_reissued || job.attempt > 1;
                let issue = match stop.run_until_cancelled(self.issue_for(job, may_exist)).await {
                    Some(origin) => match origin? {
                        Origin::Made(issue) => Some(made.insert(issue).clone()),
                        Origin::Found(issue) => Some(issue),
                    },
                    None if is_reissued => self.search(job).await?,
                    None => None,
                };
                let Some(issue) = issue else { return Ok(None) };
                let item = self.work_item(&issue);
                let note = Some(Note::WorkItem(Arc::new(item.clone())));
                self.host.progress(Progress { job: job.id, usage: None, activity: None, note });
                item
            }
        };
        let is_known = job.work_item.as_ref().is_some_and(|it| it.id == item.id);
        let is_clear = made.is_some() || (is_known && !is_reissued);
        Ok(Some(Attempt {
            shared: self,
            client: &self.team.client,
            job,
            is_reissued,
            mark: chain::mark(job),
            made,
            sent: if is_clear { Sent::No } else { Sent::Perhaps },
            news: self.watch.listen(&item.id),
            item,
            runs: Vec::new(),
            offline_since: None,
            transcript: Transcript::default(),
        }))
    }
}

impl Attempt<'_> {
    pub(super) fn heard(&mut self, run: &str, message: &Message) {
        let text = self.client.mask(&message.text());
        if message.output.is_empty() && !text.is_empty() {
            let (job, activity) = (self.job.id, Some(self.client.line(&text)));
            self.shared.host.progress(Progress { job, usage: None, activity, note: None });
        }
        self.transcript.add(run, text);
    }

    /// The inner error is a fault of a job that is over.
    async fn conclude(&mut self, followed: Followed) -> Result<Result<AgentRun, EngineError>> {
        let (job, client) = (self.job, self.client);
        let (mut chain, cut) = match followed {
            Followed::Ended(chain) => {
                if chain.last().status == RunStatus::Cancelled {
                    self.shared.host.warn(format!(
                        "the run on {} was cancelled on Multica, so another will start; to \
                         prevent that, stop omac",
                        self.item.key
                    ));
                }
                (chain, None)
            }
            Followed::Cut(end) => match (self.cancel().await?, end) {
                (Some(chain), end) => (chain, Some(end)),
                (None, AgentEnd::Interrupted) => return Ok(Ok(AgentEnd::NotStarted.into())),
                (None, end) => return Ok(Ok(end.into())),
            },
        };
        // It may have ended by itself just before.
        let cut = cut.filter(|_| chain.last().status == RunStatus::Cancelled);
        let was_at_work = chain.last().started_at.is_some()
            && !matches!(cut, None | Some(AgentEnd::Outage { .. }));
        if was_at_work && job.allowance != Caps::default() {
            chain = self.await_usage(chain).await?;
        }
        let end = match (cut, chain.end(&job.agent, |said| client.line(said))) {
            (Some(cut), _) => Some(cut),
            (None, Ok(end)) => end,
            (None, Err(fault)) => return Ok(Err(EngineError::new(fault))),
        };
        let ids = chain.ids();
        let exchange = &self.shared.exchange;
        let mut run = match end {
            Some(end) if !chain.has_started() => end.into(),
            end => match exchange.take_in(job, &self.item.id, chain.note(), &ids, end).await {
                Err(MulticaError::Here(fault)) => return Ok(Err(fault)),
                taken => taken?,
            },
        };
        let has_failed = matches!(run.end, AgentEnd::Failed { .. } | AgentEnd::Malformed { .. });
        let log = self.log(&chain, has_failed).await;
        if let AgentEnd::Failed { tail, .. } = &mut run.end
            && tail.is_empty()
        {
            *tail = report::tail(log.as_bytes());
        }
        run.log = self.shared.local.keep_log(job.id, &log);
        run.usage =
            chain.usage(self.shared.config.agents.get(&*job.agent).and_then(|it| it.prices));
        Ok(Ok(run))
    }

    /// What the socket brought of the transcript, and the run's last words. Only a failure is worth
    /// a request for the rest.
    async fn log(&mut self, chain: &Chain, has_failed: bool) -> String {
        let last = chain.last();
        if has_failed && let Ok(messages) = self.client.messages(&last.id).await {
            self.transcript = Transcript::default();
            for message in messages {
                self.transcript.add(&last.id, self.client.mask(&message.text()));
            }
        }
        for words in [last.result["output"].as_str().unwrap_or_default(), &last.error] {
            let words = self.client.mask(words.trim());
            if !self.transcript.of(&chain.ids()).trim_end().ends_with(&words) {
                self.transcript.add(&last.id, words);
            }
        }
        self.transcript.of(&chain.ids())
    }
}
