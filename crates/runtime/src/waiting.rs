//! Staying up while a delivery needs a person, and going on when they have acted.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use omac_engines::Stop;
use omac_evidence::Oid;
use omac_manifest::Config;

use crate::driver::Clock;
use crate::folder::Folder;
use crate::notify::Notifier;
use crate::{Conclusion, Error, Journal, Progress, Project, Result, Run, RunOptions, Watcher};

const GLANCE: Duration = Duration::from_millis(200);

/// What a person may change to let a delivery go on, apart from its journal.
#[derive(PartialEq)]
struct Surroundings {
    files: Vec<Option<SystemTime>>,
    heads: Vec<Option<Oid>>,
}

impl Project {
    /// Runs the delivery again after each change to its journal, its files or its targets, for as
    /// long as it ends in a decision. Meanwhile it holds no lock.
    pub(crate) async fn run_through_decisions(
        &self,
        manifest: &Path,
        options: &RunOptions,
        stop: &Stop,
        notifier: &mut Notifier<'_>,
    ) -> Result<Run> {
        let until = options.max_time.and_then(|time| Instant::now().checked_add(time));
        let mut files = vec![manifest.to_owned(), Self::config_path(self.root())?];
        files.extend(self.parse(manifest).map(|it| it.acceptance_file()));
        let (mut written, saved) = (modified(&files), Self::open(self.root())?.config);
        let mut run = self.run_once(manifest, options, stop, notifier).await?;
        let (mut records, folder) = (run.records, Folder::of(self, manifest)?);
        let waits = run.conclusion == Conclusion::NeedsDecision;
        let _alone = waits.then(|| folder.wait_alone()).transpose()?;
        while run.conclusion == Conclusion::NeedsDecision {
            announce(&run, notifier);
            let heads = || self.heads(&run);
            let (before, mut asked) =
                (Surroundings { files: written, heads: heads() }, Instant::now());
            loop {
                stop.run_until_cancelled(tokio::time::sleep(GLANCE)).await;
                if stop.is_cancelled() {
                    return Ok(Run { conclusion: Conclusion::Interrupted, ..run });
                } else if until.is_some_and(|until| until <= Instant::now()) {
                    return Ok(Run { conclusion: Conclusion::Bounded, ..run });
                }
                let mut now = Journal::length(&folder.journal())?;
                // A command may have been given on another machine.
                if asked.elapsed().as_secs_f64() >= self.config.defaults.poll_interval {
                    (now, asked) = (Journal::length(&self.readable(manifest)?)?, Instant::now());
                }
                let changed = now > records
                    || before != Surroundings { files: modified(&files), heads: heads() };
                if changed && !folder.is_locked() {
                    break;
                }
            }
            written = modified(&files);
            let max_time = until.map(|until| until.saturating_duration_since(Instant::now()));
            let options = RunOptions { max_time, ..options.clone() };
            let again = match self.reloaded(&saved) {
                Ok(project) => project.run_once(manifest, &options, stop, notifier).await,
                Err(error) => Err(error),
            };
            match again {
                Ok(next) => (records, run) = (next.records, next),
                // A file may be half edited. It is looked at again when it is next saved.
                Err(error) if error.is_validation() => {
                    records = if matches!(error, Error::Busy(_)) {
                        0
                    } else {
                        Journal::length(&folder.journal())?
                    };
                    let now = Clock::after(0).now();
                    notifier.progress(&[Progress::warning("notice", now, error.to_string())]);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(run)
    }

    fn heads(&self, run: &Run) -> Vec<Option<Oid>> {
        let (targets, branches) = (self.targets().ok(), run.snapshot.state.branches());
        branches.map(|(_, it)| targets.as_ref()?.head_of(&it.target).ok()).collect()
    }

    /// The project with its config as it is now, unless that is still `saved`. What a command line
    /// can override stays as it was.
    fn reloaded(&self, saved: &Config) -> Result<Self> {
        let (mut config, ours) = (Self::open(self.root())?.config, &self.config);
        let mut project = self.clone();
        if config != *saved && self.goal.is_none() {
            (config.engine, config.workspace) = (ours.engine, ours.workspace.clone());
            if ours.defaults.max_parallel != saved.defaults.max_parallel {
                config.defaults.max_parallel = ours.defaults.max_parallel;
            }
            project.config = config;
        }
        Ok(project)
    }
}

fn modified(files: &[PathBuf]) -> Vec<Option<SystemTime>> {
    files.iter().map(|file| file.metadata().and_then(|it| it.modified()).ok()).collect()
}

fn announce(run: &Run, notifier: &mut Notifier<'_>) {
    let (now, decisions) = (Clock::after(0).now(), run.snapshot.decisions());
    let pending = decisions.iter().map(|it| {
        let said = format!("waiting for you: {}. Next: {}", it.reason, it.next_actions.join(" | "));
        Progress {
            node: it.node.map(Into::into),
            ..Progress::warning("decision_pending", now, said)
        }
    });
    notifier.progress(&Vec::from_iter(pending));
    notifier.decisions(decisions.iter().map(|it| (it.node.map(Into::into), it.reason.to_owned())));
}
