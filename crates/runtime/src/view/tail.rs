//! Following what a node's jobs print.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use omac_core::evidence::integrity::redact;
use omac_core::{Status, Work};
use omac_engines::process::Record;

use super::glance::doing;
use super::{Live, Span};
use crate::{Result, session};

/// The most of one log that is given at a time.
const MOST_BYTES: u64 = 1 << 20;

/// How far a node's logs have been read.
#[derive(Debug, Default)]
pub struct Tail {
    /// The first of the delivery's jobs that may have more to give, once that is known.
    from: Option<usize>,
    /// How many of them have been announced.
    announced: usize,
    lengths: HashMap<PathBuf, u64>,
}

/// What there is to print about a node.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tailed {
    /// A job has begun, or ended.
    Heading(String),
    /// It has printed this, with credentials masked.
    Line(String),
    /// Nothing more will come for now, and the node has this status.
    End(Status),
}

impl Live {
    /// What the jobs of node `key` have printed since the last call, from its latest attempt on.
    pub fn tail(&self, key: &str, tail: &mut Tail) -> Result<Vec<Tailed>> {
        let (snapshot, jobs, mut told) = (self.snapshot()?, &self.spans.jobs, Vec::new());
        let task = session::find(&snapshot.state, &self.manifest.path, key)?;
        let is_attempt = |job: &Span| job.stage == "author" && job.tasks == [task];
        let from = *tail.from.get_or_insert_with(|| jobs.iter().rposition(is_attempt).unwrap_or(0));
        let prints = |job: &Span| matches!(job.work, Work::Agent { .. } | Work::Check { .. });
        for (at, job) in jobs.iter().enumerate().skip(from) {
            if job.tasks.contains(&task) && prints(job) {
                if std::mem::replace(&mut tail.announced, at + 1) <= at {
                    told.push(Tailed::Heading(heading(job)));
                }
                for log in self.logs_of(job) {
                    let given = tail.lengths.entry(log.clone()).or_default();
                    let text = gained(&log, given, job.end.is_some()).unwrap_or_default();
                    told.extend(lines(job, &log, &redact(&text)).into_iter().map(Tailed::Line));
                }
                if job.end.is_none() {
                    break;
                }
                told.push(Tailed::Heading(job.outcome.replace('_', " ")));
            } else if job.tasks.contains(&task) {
                // The integrity gates and a merge print nothing, but can send the node back.
                if job.end.is_none() {
                    break;
                }
                let ending = || format!("{}: {}", heading(job), job.outcome.replace('_', " "));
                told.extend(job.failed.then(ending).map(Tailed::Heading));
            }
            tail.from = Some(at + 1);
        }
        let status = snapshot.overview.status(task);
        let is_resting =
            snapshot.state[task].job.is_none() && (status != Status::Todo && !status.is_running());
        told.extend((is_resting || !self.is_running).then_some(Tailed::End(status)));
        Ok(told)
    }

    /// The job's logs, the one that was written last at the end.
    pub(super) fn logs_of(&self, job: &Span) -> Vec<PathBuf> {
        let record = self.folder.path.join(format!("jobs/{}", job.job));
        let steps = record.read_dir().into_iter().flatten().flatten().map(|it| it.path());
        let logs = steps.chain([record.clone()]).map(|folder| Record::new(folder).log());
        let mut logs =
            Vec::from_iter(logs.filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it))));
        logs.sort();
        logs.into_iter().map(|it| it.1).collect()
    }

    /// The lines in the last `most` bytes of one of those.
    pub(super) fn lines_of(&self, job: &Span, log: &Path, most: u64) -> Result<Vec<String>> {
        Ok(lines(job, log, &self.project.job_log(&self.manifest.path, log, most)?.text))
    }
}

/// The whole lines that `log` has after the bytes `given`, or all of the rest once it `has_ended`.
/// Of much, only the end is given.
fn gained(log: &Path, given: &mut u64, has_ended: bool) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    let start = file.metadata()?.len().saturating_sub(MOST_BYTES).max(*given);
    file.seek(SeekFrom::Start(start))?;
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    bytes.truncate(if has_ended { bytes.len() } else { whole });
    let (text, is_cut) = (String::from_utf8_lossy(&bytes), start > *given);
    *given = start + bytes.len() as u64;
    Ok(match text.split_once('\n').filter(|_| is_cut) {
        Some((_, rest)) => format!("[some output is left out]\n{rest}"),
        None => text.into_owned(),
    })
}

/// `text` of `log` as lines for people: for an agent that prints JSON, what it says and does.
fn lines(job: &Span, log: &Path, text: &str) -> Vec<String> {
    let is_own = log.parent().is_some_and(|folder| folder.ends_with(job.job.to_string()));
    let steps = super::job_log::steps(job.runtime().as_deref().filter(|_| is_own), text);
    steps.unwrap_or_else(|| text.lines().map(Into::into).collect())
}

fn heading(job: &Span) -> String {
    match &job.work {
        Work::Agent { agent, attempt, .. } => {
            format!("{agent} is {} (attempt {attempt})", doing(&job.work))
        }
        Work::Inspect { .. } => "integrity gates".into(),
        other => doing(other).into(),
    }
}
