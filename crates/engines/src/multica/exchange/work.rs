//! `omac work` inside a Multica run. The task is fetched once into the run's temporary folder, where
//! it is a local agent's task, and the answer that is written there is then posted.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::change::{Offer, Repository};
use super::wire::{Body, Envelope, Sealed, Ticket, is_id, run_key};
use crate::agent::parcel::{Parcel, rewrite};
use crate::agent::work::{Work, WorkError};
use crate::agent::write_whole;
use crate::git::{self, files};
use crate::multica::{Client, Login, Method, MulticaError, Run};
use crate::process::Environment;

/// A longer answer is uploaded, and its comment names the file.
const INLINE_BYTES: usize = 32 << 10;
/// A coding agent's shell may cut an output that is longer.
const UNCUT_BYTES: usize = 8 << 10;
/// Enough for a server to restart.
const PATIENCE: Duration = Duration::from_secs(120);
/// In a run's working folder, by its daemon.
const MARKER: &str = ".multica/daemon_task_context.json";

type Result<T, E = RemoteWorkError> = std::result::Result<T, E>;

/// Why a `work` command did nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RemoteWorkError {
    /// The request or the answer is not valid.
    #[error(transparent)]
    Work(#[from] WorkError),
    /// The run has no task that can be used. The text names the cause and the next step.
    #[error("{0}")]
    NoTask(String),
    /// The server failed or refused.
    #[error(transparent)]
    Multica(#[from] MulticaError),
    /// The checkout or the remote could not be read.
    #[error(transparent)]
    Git(#[from] git::Error),
}

/// What is kept between one run's commands.
#[derive(Serialize, Deserialize)]
struct Kept {
    ticket: Ticket,
    /// The comment with its answer, which a second answer replaces.
    comment: Option<String>,
}

/// The task of the Multica run that this process is part of.
pub struct RemoteWork {
    /// The task. An answer that it takes counts once it has been [posted](Self::post).
    pub work: Work,
    client: Client,
    environment: Environment,
    folder: PathBuf,
    kept: Kept,
}

impl RemoteWork {
    /// Whether this process is part of a Multica run, and not of a local agent's.
    pub fn is_expected() -> bool {
        env::var_os("OMAC_TASK").is_none() && env::var_os("MULTICA_TASK_ID").is_some()
    }

    /// Fetches the task, unless this run has. `issue`, if given, must be its id or key.
    pub async fn open(issue: Option<&str>) -> Result<Self> {
        let environment = Environment::inherit(&[]);
        let client = Client::new(Login::find(&environment)?)?.waiting(PATIENCE);
        let run = env::var("MULTICA_TASK_ID").unwrap_or_default();
        let folder = env::temp_dir().join(format!("omac-{}", run_key(&run)));
        let kept = fs::read(kept_file(&folder)).ok();
        let kept = match kept.and_then(|kept| serde_json::from_slice(&kept).ok()) {
            Some(kept) => kept,
            None => fetch(&client, issue, &run, &folder).await?,
        };
        let work = Work::open(&Parcel::task_file(&folder), &answer_file(&folder), None)?;
        let task = &work.show()["task"];
        let names = ["issue_id", "issue_key", "dag_key"].map(|key| task[key].as_str());
        let is_own = |named: &&str| names.iter().flatten().any(|it| it.eq_ignore_ascii_case(named));
        if let Some(named) = issue.filter(|named| !is_own(named)) {
            let own = names[0].unwrap_or_default().into();
            return Err(WorkError::OtherTask { own, named: named.into() }.into());
        }
        Ok(Self { work, client, environment, folder, kept })
    }

    /// The agent's instructions, safe to print on a terminal.
    pub fn prompt(&self) -> Result<String> {
        let path = Parcel::prompt_file(&self.folder);
        let whole = format!("This is long. If any of it is cut off, read {}.\n\n", path.display());
        let mut prompt =
            fs::read_to_string(&path).map_err(|source| WorkError::Read { path, source })?;
        if prompt.len() > UNCUT_BYTES {
            prompt.insert_str(0, &whole);
        }
        Ok(omac_evidence::report::plain(&prompt) + "\n")
    }

    /// Posts the answer that [`RemoteWork::work`] has just taken, whose `receipt` that gave. A
    /// worker's change is that of `offer`. Returns what to print.
    pub async fn post(&mut self, mut receipt: Value, offer: &Offer) -> Result<Value> {
        let (task, path) = (self.work.show(), answer_file(&self.folder));
        let issue = task["task"]["issue_id"].as_str().unwrap_or_default();
        let repository = Repository::deserialize(&task["context"]["repository"]).ok();
        let delivers = receipt["ok"] == true;
        let change = repository.filter(|_| delivers).map(|it| offer.resolve(&it)).transpose()?;
        let answer = fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        let mut answer: Value = answer.map_err(|source| WorkError::Read { path, source })?;
        rewrite(&mut answer, &|text| self.environment.mask(text));

        let headline = match (&change, receipt["verdict"].as_str()) {
            _ if !delivers => "Blocked: a person must decide.".into(),
            (Some(change), _) => format!("Submitted commit {} to omac.", change.commit.short()),
            (_, Some(verdict)) => format!("Submitted a review to omac: {verdict}."),
            _ => "Submitted an answer to omac.".into(),
        };
        if delivers {
            receipt["message"] = json!("The answer is on the issue. Stop now.");
        }
        change.iter().for_each(|change| receipt["commit"] = json!(change.commit));
        let body = match answer.to_string().into_bytes() {
            bytes if bytes.len() <= INLINE_BYTES => Body::Answer(answer),
            bytes => {
                Body::File(Sealed::upload(&self.client, issue, "omac-answer.json", &bytes).await?)
            }
        };
        let content = Envelope::new(&self.kept.ticket, change, body).comment(&headline);
        self.kept.comment = Some(self.comment(issue, &json!({"content": content})).await?);
        keep(&self.folder, &self.kept)?;
        Ok(receipt)
    }

    /// Writes the run's one answer comment, so that deleting it brings back no earlier answer.
    async fn comment(&self, issue: &str, fields: &Value) -> Result<String> {
        if let Some(id) = &self.kept.comment {
            let path = format!("/api/comments/{id}");
            match self.client.repeat::<Value>(Method::PUT, &path, fields).await {
                Err(error) if error.status() == Some(404) => {}
                edited => return Ok(edited.map(|_| id.clone())?),
            }
        }
        let mut patience = self.client.patience();
        loop {
            match self.client.comment(issue, fields).await {
                Err(MulticaError::InDoubt(why)) => patience.wait(why).await?,
                posted => return Ok(posted?.id),
            }
            let run = env::var("MULTICA_TASK_ID").ok();
            let mut comments = self.client.comments(issue).await?.into_iter();
            if let Some(ours) =
                comments.find(|it| it.source_task_id == run && fields["content"] == it.content)
            {
                return Ok(ours.id);
            }
        }
    }
}

fn kept_file(folder: &Path) -> PathBuf {
    folder.join("run.json")
}

fn answer_file(folder: &Path) -> PathBuf {
    folder.join("result.json")
}

fn unwritten(path: &Path) -> impl FnOnce(io::Error) -> WorkError {
    |source| WorkError::Write { path: path.into(), source }
}

fn keep(folder: &Path, kept: &Kept) -> Result<()> {
    let file = kept_file(folder);
    Ok(write_whole(&file, json!(kept).to_string().as_bytes()).map_err(unwritten(&file))?)
}

async fn fetch(client: &Client, named: Option<&str>, run: &str, folder: &Path) -> Result<Kept> {
    let no_task = |why: &str| RemoteWorkError::NoTask(why.into());
    let issue = match named.map(String::from).or_else(marked_issue) {
        Some(issue) => Some(issue),
        None => client.snapshot().await?.into_iter().find(|it| it.id == run).map(|it| it.issue_id),
    };
    let runs = match issue.filter(|issue| is_id(issue)) {
        Some(issue) => client.runs(&issue).await.or_else(|error| match error.status() {
            Some(400 | 404) => Ok(Vec::new()),
            _ => Err(error),
        })?,
        None => Vec::new(),
    };
    let with_id = |id: &str| runs.iter().find(|it| it.id == id);
    let own = with_id(run).ok_or_else(|| {
        no_task("this run is not on that issue. Name the issue that you were assigned, or none")
    })?;
    let chain = std::iter::successors(Some(own), |it: &&Run| with_id(it.parent_task_id.as_ref()?));
    let ticket = chain.take(runs.len()).find_map(|it| Ticket::find(&it.handoff_note));
    let ticket = ticket.ok_or_else(|| {
        no_task(
            "omac did not start this run, so it has no task and no answer of it would count. Stop. \
             To have a task done again, a person uses `omac node retry`",
        )
    })?;
    let bytes = ticket.task.download(client).await?.ok_or_else(|| {
        no_task("this run's task was deleted from the issue. Stop: omac will send it again")
    })?;
    let parcel = Parcel::read(&bytes).map_err(|why| {
        no_task(&format!(
            "the task cannot be read ({why}). Install the controller's version of omac"
        ))
    })?;
    files::fresh_folder(folder)?;
    parcel.unpack(folder, &run_key(run)).map_err(unwritten(folder))?;
    let kept = Kept { ticket, comment: None };
    keep(folder, &kept).map(|()| kept)
}

/// The issue that the daemon has noted in the run's folder.
fn marked_issue() -> Option<String> {
    let here = env::current_dir().ok()?;
    // The outermost is the daemon's, and one further in may be a file of the repository.
    let issue = |folder: &Path| {
        let marker: Value = serde_json::from_slice(&fs::read(folder.join(MARKER)).ok()?).ok()?;
        marker["issue_id"].as_str().filter(|it| !it.is_empty()).map(String::from)
    };
    here.ancestors().filter_map(issue).last()
}
