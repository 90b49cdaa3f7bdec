//! Running an agent, and saying how its run ended.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use omac_core::{AgentEnd, AgentJob, AgentRun};
use omac_evidence::report;
use omac_manifest::{AgentConfig, Config};

use super::answer::Answer;
use super::brief::Briefer;
use super::prompt::Prompts;
use super::{AgentError, Place, Progress, command, linger, write_whole};
use crate::Stop;
use crate::process::{Command, Ending, Kind, Record, Recovered, Supervisor};

/// Long enough for a model's reply or a quiet test run, which may follow an early answer.
const GRACE: Duration = Duration::from_secs(30);
/// The file in a record that says how the run ended.
const ENDED: &str = "agent.ended";

/// Runs the agents of one project.
pub struct Runner {
    agents: BTreeMap<String, AgentConfig>,
    supervisor: Supervisor,
    project: PathBuf,
    briefer: Briefer,
    grace: Duration,
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Runner {
    /// A runner for the agents of `config`. `project` is the root of the user's own checkout,
    /// which holds `.omac/prompts` and any agent's program that is named by a relative path.
    pub fn new(
        config: &Config,
        supervisor: Supervisor,
        project: &Path,
    ) -> Result<Self, AgentError> {
        let project = std::path::absolute(project).map_err(AgentError::file("find", project))?;
        let omac = std::env::current_exe().map_err(AgentError::file("find", "omac".as_ref()))?;
        let prompts = Prompts::of_project(&project, config.language)?;
        let briefer = Briefer { prompts, language: config.language, omac };
        Ok(Self {
            agents: config.agents.clone(),
            supervisor,
            project,
            briefer,
            grace: GRACE,
            progress: Arc::new(drop),
        })
    }

    /// Names the program that agents get as `omac`. Default: this very program.
    #[must_use]
    pub fn with_omac(mut self, program: impl Into<PathBuf>) -> Self {
        self.briefer.omac = program.into();
        self
    }

    /// Sets how long an agent that has answered may stay idle before it is stopped, and its answer
    /// taken. Default: 30 seconds.
    #[must_use]
    pub fn with_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Calls `progress` with news of running agents. It must not block.
    #[must_use]
    pub fn with_progress(self, progress: Arc<dyn Fn(Progress) + Send + Sync>) -> Self {
        Self { progress, ..self }
    }

    /// Briefs the agent and runs it to its end. The caller fills in `work`, `edited` and `log`,
    /// and tries [`Runner::recover`] first if the job may have been started before.
    pub async fn run(
        &self,
        job: &AgentJob,
        place: &Place,
        stop: &Stop,
    ) -> Result<AgentRun, AgentError> {
        if stop.is_cancelled() {
            return Ok(AgentEnd::NotStarted.into());
        }
        let command = self.command(job, place)?;
        let stop = stop.child_token();
        let mut running = std::pin::pin!(self.supervisor.run(command, &stop));
        let ending = tokio::select! {
            exit = &mut running => exit?.ending,
            () = linger::idle_after_answering(job, place, self.grace) => {
                stop.cancel();
                match running.await?.ending {
                    Ending::Stopped => Ending::Exited(0),
                    ending => ending,
                }
            }
        };
        if ending == Ending::Stopped
            && Supervisor::recover(&place.record).await? == Recovered::NeverStarted
        {
            return Ok(AgentEnd::NotStarted.into());
        }
        let run = conclude(job, place, ending)?;
        if run.usage.is_some() {
            (self.progress)(Progress { job: job.id, usage: run.usage, activity: None });
        }
        Ok(run)
    }

    /// What became of a run that an earlier omac may have begun: `None` if the agent never
    /// started, `Interrupted` if it was cut off, and otherwise its real end. None of its processes
    /// is left. Of `place`, only `scratch` and `record` are used.
    pub async fn recover(
        &self,
        job: &AgentJob,
        place: &Place,
    ) -> Result<Option<AgentRun>, AgentError> {
        let ending = match Supervisor::recover(&place.record).await? {
            Recovered::NeverStarted => return Ok(None),
            Recovered::CutOff => Ending::Stopped,
            Recovered::Finished(exit) => exit.ending,
        };
        let kept = fs::read(place.record.join(ENDED)).ok();
        match kept.and_then(|kept| serde_json::from_slice(&kept).ok()) {
            Some(run) => Ok(Some(run)),
            None => conclude(job, place, ending).map(Some),
        }
    }

    fn command(&self, job: &AgentJob, place: &Place) -> Result<Command, AgentError> {
        let name = &*job.agent;
        let agent = self.agents.get(name).ok_or_else(|| AgentError::Unknown(name.into()))?;
        let argv = match agent.runtime {
            None => command::argv(name, agent, &self.project)?,
            Some(_) => return Err(AgentError::Runtime(name.into())),
        };
        let brief = self.briefer.brief(job, place, self.supervisor.environment().get("PATH"))?;
        let command = Command::argv(Kind::Agent, argv, &place.checkout, &place.record)
            .stdin(brief.prompt)
            .writable(&place.scratch)
            .temp(place.scratch.join("tmp"))
            .limit(Duration::from_millis(job.limit_ms));
        Ok(brief.vars.into_iter().fold(command, |command, (name, value)| command.env(name, value)))
    }
}

/// Joins how the process ended with what it answered, and keeps that in the record, where it
/// outlasts the scratch folder.
fn conclude(job: &AgentJob, place: &Place, ending: Ending) -> Result<AgentRun, AgentError> {
    let answer = Answer::read(job, &place.result_file());
    let end = match (ending, answer.end) {
        (Ending::Stopped, _) => AgentEnd::Interrupted,
        // `omac work block` exits 20, and a script that ends with it does too.
        (Ending::Exited(0), end) | (_, end @ AgentEnd::Blocked { .. }) => end,
        _ => {
            let output = Record::new(&place.record).tail(report::WINDOW_BYTES as u64)?;
            AgentEnd::Failed { reason: ending.to_string(), tail: report::tail(output.as_bytes()) }
        }
    };
    let run = AgentRun { usage: answer.usage, ..end.into() };
    let file = place.record.join(ENDED);
    let json = serde_json::to_vec(&run).map_err(io::Error::from);
    json.and_then(|json| write_whole(&file, &json)).map_err(AgentError::file("write", &file))?;
    Ok(run)
}
