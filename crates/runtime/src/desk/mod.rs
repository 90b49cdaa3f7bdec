//! The desk: the jobs on documents that need no agent, but do need the user's files.

mod amendment;
mod plan_gates;
mod repair;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use omac_core::{DeskJob, Job, Kind, Outcome, Published, Vetted};
use omac_engines::process::{self, Command};
use omac_engines::{Engine, Stop};
use omac_manifest::{Diagnostics, EngineKind, Node, Script, build};

use crate::landing::Requests;
use crate::planning::Files;
use crate::{Error, Project, Result};

/// How many errors an author is shown at once.
const MOST_ERRORS: usize = 50;

/// Leaves `<n>.bad` beside each script that the shell cannot parse. Nothing in them is run.
const PARSE_ALL: &str = r#"for script in *.sh; do
    said=$("${BASH:-sh}" ${BASH:+-O extglob} -n <"$script" 2>&1) ||
        printf '%s\n' "${said#*: }" >"${script%.sh}.bad"
done"#;

/// Vets and publishes one delivery's documents, and passes its other jobs on to the engine.
pub(crate) struct Desk {
    pub project: Project,
    /// The delivery's manifest, as the caller named it. During planning it does not exist yet.
    pub manifest: PathBuf,
    /// The folder of the delivery's journal.
    pub folder: PathBuf,
    pub engine: Arc<dyn Engine>,
    /// What does the jobs on pull requests, if changes land that way.
    pub requests: Option<Requests>,
}

impl Desk {
    /// Performs `job`, on the documents as they are in the user's files now.
    pub async fn perform(&self, mut job: Job, stop: &Stop) -> Outcome {
        let outcome = match self.bring_up_to_date(&mut job).map(|()| &job) {
            Ok(Job::Vet(job)) => {
                Box::pin(self.vet(job, stop)).await.map(Arc::new).map(Outcome::Vetted)
            }
            Ok(Job::Publish(job)) => self.publish(job).map(Outcome::Published),
            Ok(job) => Ok(match &self.requests {
                Some(requests) => requests.perform(job, &*self.engine, stop).await,
                None => self.engine.perform(job, stop).await,
            }),
            Err(error) => Err(error),
        };
        outcome.unwrap_or_else(|error| Outcome::Fault(error.to_string()))
    }

    fn bring_up_to_date(&self, job: &mut Job) -> Result<()> {
        let brief = match job {
            Job::Agent(job) => job.brief.as_mut(),
            Job::Vet(job) | Job::Publish(job) => Some(&mut job.brief),
            _ => None,
        };
        match brief.and_then(|brief| Some((brief.goal.clone()?, brief))) {
            Some((goal, brief)) => Files::of(&self.project, &goal)?.refresh(Arc::make_mut(brief)),
            None => Ok(()),
        }
    }

    async fn vet(&self, job: &DeskJob, stop: &Stop) -> Result<Vetted> {
        let text = text_of(job);
        match job.brief.kind {
            Kind::Plan => Ok(plan_gates::design(&job.brief)),
            Kind::Acceptance => plan_gates::acceptance(self, job, text, stop).await,
            Kind::Decompose => plan_gates::manifest(self, job, text, stop).await,
            Kind::Repair => repair::vet(self, job, text, stop).await,
            Kind::Amendment => amendment::vet(self, job, text, stop).await,
            Kind::FinalAcceptance => Ok(Vetted::default()),
            _ => Err(crate::Error::Engine(
                "this kind of document is unknown here; upgrade omac-runtime".into(),
            )),
        }
    }

    fn publish(&self, job: &DeskJob) -> Result<Published> {
        self.files(job)?.publish(&job.brief)
    }

    fn files<'a>(&'a self, job: &'a DeskJob) -> Result<Files<'a>> {
        let lost = || Error::Engine("a plan's document has no goal; report this as a bug".into());
        Files::of(&self.project, job.brief.goal.as_ref().ok_or_else(lost)?)
    }

    /// An error if `nodes` name a held-out check that cannot be run.
    fn missing_held_out(&self, nodes: &[Node]) -> Option<String> {
        let commands = nodes.iter().flat_map(|node| node.contract.commands());
        let is_real = self.project.config.engine != EngineKind::Mock;
        is_real.then(|| self.project.require_held_out(commands))?.err().map(|it| it.to_string())
    }

    /// An error for each of `scripts` that is not valid shell.
    async fn syntax_errors(&self, scripts: &[Script], stop: &Stop) -> Result<Vec<String>> {
        if scripts.is_empty() || self.project.config.engine == EngineKind::Mock {
            return Ok(Vec::new());
        }
        let scratch = tempfile::tempdir_in(&self.folder).map_err(Error::at(&self.folder))?;
        let file = |index: usize, ending: &str| scratch.path().join(format!("{index}.{ending}"));
        for (index, script) in scripts.iter().enumerate() {
            std::fs::write(file(index, "sh"), &*script.text).map_err(Error::at(&self.folder))?;
        }
        let record = scratch.path().join("record");
        let command = Command::shell(process::Kind::Check, PARSE_ALL, scratch.path(), record)
            .limit(Duration::from_secs(600));
        let ran = self.project.supervising()?.run(command, stop).await;
        let exit = ran.map_err(|error| Error::Engine(error.to_string()))?;
        if !exit.success() {
            let said = format!("the check of the commands' syntax {}; run again", exit.ending);
            return Err(Error::Engine(said));
        }
        let errors = scripts.iter().enumerate().filter_map(|(index, script)| {
            let said = std::fs::read(file(index, "bad")).ok()?;
            Some(script.syntax_error(&String::from_utf8_lossy(&said)).one_line())
        });
        Ok(capped(errors.collect()))
    }
}

fn text_of(job: &DeskJob) -> &str {
    job.brief.draft.as_ref().map_or("", |draft| &draft.text)
}

/// The verdict on a document with these errors.
fn refused(found: &Diagnostics) -> Vetted {
    build!(Vetted { errors: capped(found.error_lines()) })
}

fn capped(mut errors: Vec<String>) -> Vec<String> {
    if let Some(more @ 1..) = errors.len().checked_sub(MOST_ERRORS) {
        errors.truncate(MOST_ERRORS);
        errors.push(format!("and {more} more"));
    }
    errors
}
