//! Handing a task to a run, and taking in its answer.

mod change;
mod wire;
mod work;

use std::sync::Arc;

use omac_core::{AgentEnd, AgentJob, AgentRun, Request, Role, WorkItem, build};
use tokio::sync::OnceCell;

pub use self::change::Offer;
use self::wire::{Body, Change, Envelope, Sealed, Ticket, run_key};
pub use self::work::{RemoteWork, RemoteWorkError};
use super::{Client, Comment, MulticaError, Result};
use crate::EngineError;
use crate::agent::parcel::Whereabouts;
use crate::git::{self, RemoteError, pull_ref};
use crate::local::{LocalEngine, LocalError};

/// The most that a client downloads.
const MAX_PARCEL_BYTES: usize = 64 << 20;

/// omac's side of the exchange with remote agents. It keeps no state that a later omac needs.
#[derive(Debug)]
pub struct Exchange {
    client: Client,
    local: LocalEngine,
    project: Option<String>,
    /// The URL under which Multica knows the repository.
    registered: OnceCell<Option<String>>,
}

fn here(error: LocalError) -> MulticaError {
    match error {
        LocalError::Git(git::Error::Remote(
            it @ (RemoteError::Unreachable { .. } | RemoteError::Denied { .. }),
        )) => MulticaError::Remote(it),
        other => EngineError::from(other).into(),
    }
}

fn malformed(error: impl ToString) -> AgentEnd {
    AgentEnd::Malformed { errors: vec![error.to_string()] }
}

impl Exchange {
    /// An exchange for the project with this id. `local` has the repository and the prompts.
    pub fn new(client: Client, local: LocalEngine, project: Option<String>) -> Self {
        Self { client, local, project, registered: OnceCell::new() }
    }

    /// Pushes what `job` starts from and uploads its task. Gives the handoff note that its run must
    /// be started with. Doing it again does no harm.
    pub async fn hand_over(&self, job: &AgentJob, issue: &WorkItem) -> Result<String> {
        let remote = self.local.remote().map_err(here)?;
        let ask = async || match &self.project {
            Some(project) => self.client.registered_url(project, &remote).await,
            None => Ok(None),
        };
        let registered = self.registered.get_or_try_init(ask).await?;
        let at = Whereabouts {
            issue_id: issue.id.clone(),
            issue_key: issue.key.clone(),
            url: registered.clone().unwrap_or_else(|| remote.url()),
            is_registered: registered.is_some(),
            location: remote.location(),
            ..Whereabouts::default()
        };
        let (parcel, tree, base) = self.local.pack(job, at).await.map_err(here)?;
        let bytes = serde_json::to_vec(&parcel).map_err(EngineError::new)?;
        if bytes.len() > MAX_PARCEL_BYTES {
            return Err(MulticaError::Setup(format!(
                "the task and its documents come to more than {} MiB; shorten the documents",
                MAX_PARCEL_BYTES >> 20
            )));
        }
        let name = format!("omac-task-{}.json", job.id);
        let task = Sealed::upload(&self.client, &issue.id, &name, &bytes).await?;
        Ok(format!(
            "You are the {} of a task that omac runs. First run `omac work show {} --output table`, \
             and do as it says. Leave the issue's status, assignee and description alone. {}",
            job.role.as_str(),
            issue.id,
            Ticket { task, tree, base },
        ))
    }

    /// What came of `job`. `runs` are the run that was started with `note` and the server's retries
    /// of it, oldest first. `ended` is how the last one ended, unless it completed.
    pub async fn take_in(
        &self,
        job: &AgentJob,
        issue: &str,
        note: &str,
        runs: &[String],
        ended: Option<AgentEnd>,
    ) -> Result<AgentRun> {
        let Some(ticket) = Ticket::find(note) else {
            return Ok(ended.unwrap_or(AgentEnd::Interrupted).into());
        };
        // An answer is final, so it stands whatever then became of its run.
        let (end, change) = match (self.answer(job, issue, &ticket, runs).await?, ended) {
            (Some((AgentEnd::Malformed { .. }, _)) | None, Some(ended)) => (ended, None),
            (Some(answer), _) => answer,
            (None, None) => (malformed(unanswered(job.role)), None),
        };
        let mut run = AgentRun::from(end);
        if job.role != Role::Worker {
            return Ok(run);
        }
        let is_delivered = matches!(run.end, AgentEnd::Delivered { .. });
        if is_delivered {
            self.deliver(job, &ticket, change, &mut run).await?;
        }
        if run.work.is_none() || runs.len() > 1 {
            let (keys, mut left) = (runs.iter().map(|run| run_key(run)).collect(), None);
            for (branch, commit) in self.local.pushed_by(job, keys).await.map_err(here)? {
                let taken = self.local.take_pushed(job, &commit, Some(&branch), &ticket.base).await;
                left = taken.map_err(here)?.ok().map(Arc::new).or(left);
            }
            run.work = run.work.or(left);
        }
        run.edited = run.work.as_ref().is_some_and(|work| work.tree != ticket.tree);
        Ok(run)
    }

    /// The last answer to this very task that one of `runs` wrote.
    async fn answer(
        &self,
        job: &AgentJob,
        issue: &str,
        ticket: &Ticket,
        runs: &[String],
    ) -> Result<Option<(AgentEnd, Option<Change>)>> {
        let comments = match self.client.comments(issue).await {
            Err(error) if error.status() == Some(404) => return Ok(None),
            comments => comments?,
        };
        // A killed daemon's agent may still answer while its retry runs, so the later run goes first.
        let theirs = runs.iter().rev().flat_map(|run| {
            let is_by = move |it: &&Comment| {
                it.author_type == "agent" && it.source_task_id.as_ref() == Some(run)
            };
            comments.iter().rev().filter(is_by)
        });
        let mut answers = theirs.filter_map(|comment| Envelope::find(&comment.content));
        let Some(found) = answers.find(|it| it.task == ticket.task.sha256) else { return Ok(None) };
        let answer = match found.body {
            Body::Answer(answer) => Some(answer.to_string().into_bytes()),
            Body::File(file) => file.download(&self.client).await?,
        };
        let end = match answer {
            Some(answer) => self.local.judge(job, &answer),
            None => malformed("the answer's file was deleted from the issue: submit it again"),
        };
        Ok(Some((end, found.change)))
    }

    /// Gives `run` the change that its worker submitted, or the reason why that is none.
    async fn deliver(
        &self,
        job: &AgentJob,
        ticket: &Ticket,
        change: Option<Change>,
        run: &mut AgentRun,
    ) -> Result<()> {
        let Some(Change { commit, branch, pr_url }) = change else {
            run.end = malformed(unanswered(Role::Worker));
            return Ok(());
        };
        let location = self.local.remote().map_err(here)?.location();
        if let Some(url) = pr_url.as_ref().filter(|url| pull_ref(location.as_ref(), url).is_none())
        {
            run.end = malformed(change::foreign(&self.client.line(url)));
            return Ok(());
        }
        let taken = self.local.take_pushed(job, &commit, branch.as_deref(), &ticket.base).await;
        match taken.map_err(here)? {
            Ok(candidate) => {
                let (head, change) = (commit, candidate.commit.clone());
                run.request = pr_url
                    .zip(branch)
                    .map(|(url, branch)| build!(Request { url, branch, head, change }).into());
                run.work = Some(candidate.into());
            }
            Err(unusable) => run.end = malformed(self.client.line(&unusable.to_string())),
        }
        Ok(())
    }
}

fn unanswered(role: Role) -> String {
    let first = if role == Role::Worker { "push your commit, and " } else { "" };
    format!(
        "the run ended with no answer of its own on the issue: {first}end with `omac work submit` \
         or `omac work block`, which need omac on the PATH of the agent's machine"
    )
}
