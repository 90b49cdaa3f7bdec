//! Running an agent, and saying how its run ended.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use omac_core::{AgentEnd, AgentJob, AgentRun, Note, Role};
use omac_manifest::{AgentConfig, Config, Runtime};

use super::brief::{Brief, Briefer};
use super::parcel::{Parcel, Whereabouts};
use super::prompt::Prompts;
use super::runtime::{self, AnswerBy, Launch, Scene, Watch};
use super::{
    AgentError, LESSONS, LESSONS_BYTES, Place, Progress, answer, command, fresh, linger, outcome,
    write_whole,
};
use crate::Stop;
use crate::process::{Command, Ending, Kind, Recovered, Supervisor};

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
    idle: Duration,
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
        let rules = super::task::Rules::of(config);
        let prompts = Prompts::of_project(&project, &rules)?;
        let briefer = Briefer { prompts, rules, omac };
        Ok(Self {
            agents: config.agents.clone(),
            supervisor,
            project,
            briefer,
            grace: GRACE,
            idle: Duration::from_secs(config.limits.idle_seconds),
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
        let scene = self.scene(job, place);
        if job.role != Role::Worker {
            fresh::remove_configuration(job, &place.checkout, scene.is_some())
                .map_err(AgentError::file("remove the agent configuration in", &place.checkout))?;
        }
        let (ending, run) = match scene {
            Some(scene) => self.run_runtime(&scene, stop).await?,
            None => self.run_command(job, place, stop).await?,
        };
        if ending == Ending::Stopped
            && Supervisor::recover(&place.record).await? == Recovered::NeverStarted
        {
            return Ok(AgentEnd::NotStarted.into());
        }
        let run = self.keep(run, place)?;
        if let Ok(Some(lessons)) = answer::written(&place.scratch.join(LESSONS), LESSONS_BYTES) {
            let note =
                Note::Lessons(self.supervisor.environment().mask(&lessons.to_string()).into());
            (self.progress)(Progress {
                job: job.id,
                usage: None,
                activity: None,
                note: Some(note),
            });
        }
        if run.usage.is_some() {
            (self.progress)(Progress { job: job.id, usage: run.usage, activity: None, note: None });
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
        if let Some(run) = kept.and_then(|kept| serde_json::from_slice(&kept).ok()) {
            return Ok(Some(run));
        }
        let run = match self.scene(job, place) {
            Some(scene) => outcome::of_runtime(&scene, ending, &runtime::replay(&scene, ending))?,
            None => {
                let prices = self.agents.get(&*job.agent).and_then(|agent| agent.prices);
                outcome::of_command(job, place, prices, ending)?
            }
        };
        self.keep(run, place).map(Some)
    }

    /// The task, prompt and files of `job`, for an agent on another machine.
    pub(crate) fn pack(
        &self,
        job: &AgentJob,
        place: Place,
        at: &Whereabouts,
    ) -> Result<Parcel, AgentError> {
        Parcel::pack(&self.briefer, job, place, at, self.supervisor.environment())
    }

    /// What the answer of such an agent amounts to.
    pub(crate) fn judge(&self, job: &AgentJob, answer: &[u8]) -> AgentEnd {
        outcome::masked(&answer::judge(job, answer), self.supervisor.environment())
    }

    /// `text` without the secrets of this machine's variables.
    pub(crate) fn mask(&self, text: &str) -> String {
        self.supervisor.environment().mask(text)
    }

    /// The run, if its agent has a runtime.
    fn scene<'a>(&'a self, job: &'a AgentJob, place: &'a Place) -> Option<Scene<'a>> {
        let (agent, environment) = (self.agents.get(&*job.agent)?, self.supervisor.environment());
        let sandboxed = self.supervisor.sandbox().is_some_and(|it| it.enforced().backend.is_some());
        Some(Scene { runtime: agent.runtime?, agent, job, place, environment, sandboxed })
    }

    async fn run_runtime(
        &self,
        scene: &Scene<'_>,
        stop: &Stop,
    ) -> Result<(Ending, AgentRun), AgentError> {
        let Scene { job, place, .. } = *scene;
        let by = runtime::driver(scene.runtime).answer_by(job.role);
        let (command, prompt) =
            self.brief(Launch::command(scene, &self.project)?, job, place, by)?;
        let watch = Watch { scene, idle: self.idle, grace: self.grace, progress: &*self.progress };
        let (ending, seen) = watch.run(&self.supervisor, command, prompt, stop).await?;
        Ok((ending, outcome::of_runtime(scene, ending, &seen)?))
    }

    async fn run_command(
        &self,
        job: &AgentJob,
        place: &Place,
        stop: &Stop,
    ) -> Result<(Ending, AgentRun), AgentError> {
        let name = &*job.agent;
        let agent = self.agents.get(name).ok_or_else(|| AgentError::Unknown(name.into()))?;
        let argv = command::argv(name, &[&agent.command[..], &agent.args].concat(), &self.project)?;
        let command = Command::argv(Kind::Agent, argv, &place.checkout, &place.record);
        let (command, prompt) = self.brief(command, job, place, AnswerBy::File)?;
        let stop = stop.child_token();
        let mut running = std::pin::pin!(self.supervisor.run(command.stdin(prompt), &stop));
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
        Ok((ending, outcome::of_command(job, place, agent.prices, ending)?))
    }

    /// Adds to `command` what every agent gets, and gives the prompt.
    fn brief(
        &self,
        command: Command,
        job: &AgentJob,
        place: &Place,
        by: AnswerBy,
    ) -> Result<(Command, String), AgentError> {
        // A worker's files must not sway the program that reviews them, and these variables point
        // at those files. Python's does no harm to a program that is known not to be in Python.
        let runtime = self.agents.get(&*job.agent).and_then(|agent| agent.runtime);
        let is_known = runtime.is_some_and(|runtime| runtime != Runtime::Acp);
        let runs_the_software = matches!(job.role, Role::Worker | Role::Acceptor);
        let local = (place.variables.iter())
            .filter(|(name, _)| runs_the_software || (is_known && name == "PYTHONPATH"));
        let path = local.clone().find(|(name, _)| name == "PATH").map(|(_, path)| &**path);
        let path = path.or(self.supervisor.environment().get("PATH"));
        let command = local.fold(command, |it, (name, value)| it.env(name, value));
        let Brief { prompt, vars } = self.briefer.brief(job, place, by, path)?;
        let command = command
            .writable(&place.scratch)
            .temp(place.scratch.join("tmp"))
            .limit(Duration::from_millis(job.limit_ms));
        Ok((vars.into_iter().fold(command, |it, (name, value)| it.env(name, value)), prompt))
    }

    /// Masks the run and keeps it in the record, where it outlasts the scratch folder.
    fn keep(&self, mut run: AgentRun, place: &Place) -> Result<AgentRun, AgentError> {
        run.end = outcome::masked(&run.end, self.supervisor.environment());
        let file = place.record.join(ENDED);
        let json = serde_json::to_vec(&run).map_err(io::Error::from);
        json.and_then(|json| write_whole(&file, &json))
            .map_err(AgentError::file("write", &file))?;
        Ok(run)
    }
}
