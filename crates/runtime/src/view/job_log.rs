//! The end of a job's log.

use std::path::Path;

use omac_core::JobId;
use omac_core::evidence::integrity;
use omac_engines::process::Record;
use serde::Serialize;

use super::Live;
use crate::folder::Folder;
use crate::{Error, Project, Result};

/// The end of a log.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct JobLog {
    /// The text, with credentials masked.
    pub text: String,
    /// How long the whole log is.
    pub bytes: u64,
    /// Whether its start is left out.
    pub cut: bool,
    /// For an agent that prints JSON: what it said and which tools it called.
    pub steps: Vec<String>,
}

impl Project {
    /// At most the last `most` bytes of a log that a view of the delivery has named. No other file
    /// is read, so a held-out check's output stays hidden.
    pub fn job_log(&self, manifest: &Path, log: &Path, most: u64) -> Result<JobLog> {
        let folder = Folder::of(self, manifest)?.path;
        let jobs = folder.canonicalize().map(|it| it.join("jobs"));
        let real = folder.join(log).canonicalize().ok();
        let real = real.filter(|it| jobs.is_ok_and(|jobs| it.starts_with(jobs)) && it.is_file());
        let record = real.as_deref().and_then(Path::parent).map(Record::new);
        let Some(record) = record.filter(|it| Some(it.log()) == real) else {
            return Err(Error::Request(format!(
                "{log:?} is not a log of this delivery, or has been removed"
            )));
        };
        let bytes = record.log().metadata().map_err(Error::at(log))?.len();
        let text = record.tail(most).map_err(|error| Error::Engine(error.to_string()))?;
        // Half of a line may be half of a credential, which would not be recognised.
        let whole = text.split_once('\n').filter(|it| bytes > most && !it.1.is_empty());
        let text = integrity::redact(whole.map_or(&text, |it| it.1));
        Ok(JobLog { text, bytes, cut: bytes > most, steps: Vec::new() })
    }

    /// The same for the log of an agent's run, which is empty until the agent has printed something.
    /// `runtime` is the name of the kind of program that it is.
    pub fn transcript(
        &self,
        manifest: &Path,
        job: JobId,
        runtime: Option<&str>,
        most: u64,
    ) -> Result<JobLog> {
        let file = Record::new(Folder::of(self, manifest)?.path.join(format!("jobs/{job}"))).log();
        if !file.exists() {
            return Ok(JobLog::default());
        }
        let log = self.job_log(manifest, &file, most)?;
        Ok(JobLog { steps: steps(runtime, &log.text).unwrap_or_default(), ..log })
    }
}

/// What an agent says and does in `text` of its log, if its `runtime` prints JSON.
pub(super) fn steps(runtime: Option<&str>, text: &str) -> Option<Vec<String>> {
    let steps =
        omac_engines::agent::transcript(serde_json::from_value(runtime?.into()).ok()?, text);
    Some(steps.iter().map(|step| integrity::redact(step)).collect())
}

impl Live {
    /// The [transcript](Project::transcript) of every run of an agent, the latest first.
    pub fn transcripts(&self, most: u64) -> impl Iterator<Item = (JobId, JobLog)> {
        let runs = self.spans.jobs.iter().rev();
        let runs = runs.filter(|span| matches!(span.work, omac_core::Work::Agent { .. }));
        runs.filter_map(move |span| {
            let log = self.project.transcript(
                &self.manifest.path,
                span.job,
                span.runtime().as_deref(),
                most,
            );
            Some((span.job, log.ok()?))
        })
    }
}

impl super::Span {
    /// The name of the kind of program that its agent is.
    pub(super) fn runtime(&self) -> Option<std::sync::Arc<str>> {
        self.profile.as_ref()?.runtime.clone()
    }
}
