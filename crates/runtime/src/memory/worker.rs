//! The brief in a worker's prompt. A run never fails, nor waits long, for memory's sake.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use omac_core::{AgentJob, Job, JobId, Note, Recalled, Role};
use omac_engines::Stop;
use omac_manifest::EngineKind;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use super::brief::{Code, Start};
use crate::{Project, Result};

/// How long a worker waits for its brief. The indexing goes on, for the next one.
const PATIENCE: Duration = Duration::from_secs(30);

/// What the driver hears about a brief.
pub(crate) enum Briefed {
    Noted(JobId, Note),
    /// Why workers go without. It is said once.
    Trouble(String),
}

/// Briefs the workers of one run.
pub(crate) struct Briefer {
    project: Project,
    code: Mutex<Option<Code>>,
    tell: UnboundedSender<Briefed>,
    troubled: AtomicBool,
}

impl Briefer {
    pub fn new(project: &Project, tell: UnboundedSender<Briefed>) -> Arc<Self> {
        Arc::new(Self { project: project.clone(), code: None.into(), tell, troubled: false.into() })
    }

    /// Gives `job` its brief, if it is a worker's and does not have the one of an earlier omac.
    pub async fn fill(self: Arc<Self>, job: &mut Job, stop: &Stop) {
        let config = &self.project.config;
        let Job::Agent(job) = job else { return };
        let is_due = job.role == Role::Worker && job.brief.is_none() && job.memory.is_none();
        if !is_due || config.engine == EngineKind::Mock || config.memory.brief_tokens == 0 {
            return;
        }
        // The runtime would wait for a blocking task of its own before the process ends.
        let ((give, made), this, asked) = (oneshot::channel(), self.clone(), AgentJob::clone(job));
        let _ = std::thread::Builder::new().spawn(move || drop(give.send(this.make(&asked))));
        let Some(made) = stop.run_until_cancelled(tokio::time::timeout(PATIENCE, made)).await
        else {
            return;
        };
        let trouble = match made {
            Ok(Ok(Ok(None))) => return,
            Ok(Ok(Ok(Some(recalled)))) => {
                job.memory = Some(recalled.text.clone());
                return drop(self.tell.send(Briefed::Noted(job.id, Note::Memory(recalled.into()))));
            }
            Ok(Ok(Err(error))) => error.to_string(),
            Ok(Err(_)) => "making it failed; report this as a bug".into(),
            Err(_) => "indexing takes long; run `omac memory ingest` beforehand".into(),
        };
        if !self.troubled.swap(true, Ordering::Relaxed) {
            let _ = self
                .tell
                .send(Briefed::Trouble(format!("a worker starts without a brief: {trouble}")));
        }
    }

    fn make(&self, job: &AgentJob) -> Result<Option<Recalled>> {
        let memory = self.project.memory()?;
        // A target that cannot be read is the engine's to report.
        let Ok(base) = self.project.repository()?.head_of(&job.target) else { return Ok(None) };
        let start = Start { base, work: job.candidate.as_ref().map(|it| it.commit.clone()) };
        let mut code = self.code.lock().unwrap_or_else(PoisonError::into_inner);
        let code = code.get_or_insert_with(|| memory.code());
        memory
            .brief_worker(code, &job.node, start, self.project.config.memory.brief_tokens)
            .map(Some)
    }
}
