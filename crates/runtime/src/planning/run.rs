//! Running a plan, and carrying out a person's decisions on it.

use omac_core::{Admit, Command, CommandError, Delivery, Focus, Goal, Kind, State};
use omac_engines::Stop;
use omac_manifest::{EngineKind, Manifest, save_atomically};

use super::aim::{continues, finished};
use super::find::MARK;
use super::{Files, PlanRequest, Planned, design};
use crate::driver::Clock;
use crate::init::{Init, InitRequest};
use crate::notify::Notifier;
use crate::session::{self, Claim, Session};
use crate::{Error, Journal, Progress, Project, Result, Watcher};

/// The longest reason or answer, in bytes.
const MOST_REPLY_BYTES: usize = 64 << 10;

fn notice(said: String) -> Progress {
    Progress::info("notice", Clock::after(0).now(), said)
}

impl Project {
    /// Takes the plan `name` as far as it goes without a person, from wherever earlier runs left it.
    ///
    /// A project with no config gets the one that `omac init` would write.
    pub async fn plan(
        &mut self,
        name: &str,
        request: &PlanRequest,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Planned> {
        let manifest = self.stand_in(name)?;
        let mut notifier = Notifier::new(self, &manifest.path, watcher);
        let planned = self.plan_once(name, manifest, request, stop, &mut notifier).await;
        notifier.end(match &planned {
            Ok(it) if it.snapshot.state.planning().is_none() => {
                Some(("planned", format!("the plan {name} is finished")))
            }
            // A decision has been told of, and whoever stops a plan knows that.
            Ok(_) => None,
            Err(error) => Some(("error", error.to_string())),
        });
        planned
    }

    async fn plan_once(
        &mut self,
        name: &str,
        manifest: Manifest,
        request: &PlanRequest,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Planned> {
        // Whatever is refused is refused before anything is written.
        if self.config.engine != EngineKind::Mock {
            self.repository()?.head()?;
        }
        let journal = self.readable(&manifest.path)?;
        self.aim(name, request, &Journal::replay(&journal, |_, _| {})?)?;
        self.configure_if_need_be(watcher)?;

        let claim = self.claim_when_free(&manifest.path, false, stop, watcher).await?;
        let (mut session, state) = Session::to_plan(self, claim, manifest)?;
        let (goal, policy) = (self.aim(name, request, &state)?, self.policy(&session.manifest));
        if continues(&goal, &state) && state.planning().is_none() {
            self.review_files(&goal, &state, watcher)?;
            return Planned::new(self, &session.manifest, state, false);
        }
        let agents = self.planners(&goal, &policy)?;
        let mark = session.folder.path.join(MARK);
        save_atomically(&mark, name.as_bytes()).map_err(Error::at(&mark))?;
        if state.goal().is_some() && !continues(&goal, &state) {
            watcher.progress(&[notice(format!("{name} has a new goal, so planning starts again"))]);
        }
        let mut delivery = Delivery::from(state);
        delivery.focus(Focus::Planning);
        if continues(&goal, delivery.state()) {
            session.take_decision(self, &mut delivery, watcher).await?;
        }
        delivery.aim(Clock::after(0).now(), goal.clone(), &session.target);
        session.store(&mut delivery)?;
        self.review_files(&goal, delivery.state(), watcher)?;

        let (mut driver, manifest, _) = session.driver(delivery, stop, watcher).await?;
        self.announce(&mut driver, &agents)?;
        session::begin(&mut driver, policy, Admit::Everything).await?;
        driver.drive(|_| {}).await?;
        let was_stopped = driver.was_stopped();
        Planned::new(self, manifest, driver.delivery.into_state(), was_stopped)
    }

    fn configure_if_need_be(&mut self, watcher: &mut dyn Watcher) -> Result<()> {
        if self.config.engine != EngineKind::Local
            || self.root().join(crate::project::CONFIG).exists()
        {
            return Ok(());
        }
        let written = Init::open(self.root(), None, false)?.write(&InitRequest::default())?;
        self.config = Self::open(self.root())?.config;
        let (path, team) = (written.path.display(), self.config.agents.keys().cloned());
        let team = Vec::from_iter(team).join(" and ");
        watcher.progress(&[notice(format!("there was no config, so {path} now names {team}"))]);
        Ok(())
    }

    /// Writes finished documents whose files are gone, and says which a person has edited.
    fn review_files(&self, goal: &Goal, state: &State, watcher: &mut dyn Watcher) -> Result<()> {
        let (files, is_open) = (Files::of(self, goal)?, state.planning().is_some());
        let written: Vec<_> = files.written().collect();
        let mut say = |kind, what| {
            watcher.progress(&[notice(format!("{} {what}", files.path(kind).display()))]);
        };
        for kind in [Kind::Plan, Kind::Acceptance, Kind::Decompose] {
            let Some(text) = finished(goal, kind, state) else { continue };
            let is_copy = kind == Kind::Plan && goal.design.is_some();
            let path = files.path(kind);
            if written.contains(&kind) && (!path.exists() || is_copy && files.is_free(kind)?) {
                files.restore(kind, &text)?;
                say(
                    kind,
                    if is_copy { "has a copy of the design" } else { "was gone, and is back" },
                );
            } else if is_open && !design::read(path)?.trim().lines().eq(text.trim().lines()) {
                say(kind, "has been edited; the later stages work from it as it is now");
            }
        }
        if is_open && !goal.acceptance && files.acceptance.exists() {
            say(Kind::Acceptance, "is the acceptance document; delete it to plan without one");
        }
        match state.planning() {
            Some(Kind::Decompose) => files.saved_acceptance().map(drop),
            _ => Ok(()),
        }
    }

    /// Records a person's decision on the document that the plan `name` is at, which must be that of
    /// `stage` if one is given. The work that follows is left to the next run.
    pub fn decide_plan(
        &self,
        name: &str,
        stage: Option<Kind>,
        command: Command,
    ) -> Result<Planned> {
        self.check_reply(&command)?;
        let manifest = self.stand_in(name)?;
        let (mut session, state) =
            Session::to_plan(self, Claim::of(self, &manifest.path)?, manifest)?;
        let at = state.planning();
        let mut delivery = Delivery::from(state);
        delivery.focus(Focus::Planning);
        let refusal = match at.and_then(|kind| Some((kind, delivery.state().paper(kind)?))) {
            None if at.is_none() => "is finished".into(),
            Some((kind, _)) if stage.is_some_and(|stage| stage != kind) => {
                format!("is at the stage `{}`", kind.as_str())
            }
            found => {
                let now = Clock::after(delivery.state().now()).now();
                match found.map(|(_, task)| delivery.command(now, task, command)) {
                    Some(Ok(())) => {
                        session.store(&mut delivery)?;
                        return Planned::new(self, &session.manifest, delivery.into_state(), false);
                    }
                    None | Some(Err(CommandError::NotWaiting)) => "is not waiting for that".into(),
                    Some(Err(error)) => format!("cannot take that: {error}"),
                }
            }
        };
        let planned = Planned::new(self, &session.manifest, delivery.into_state(), false)?;
        let next = planned.view().next_action;
        Err(Error::Request(format!("the plan {name} {refusal}\nNext: {next}")))
    }

    pub(crate) fn check_reply(&self, command: &Command) -> Result<()> {
        let is_unfit = |text: &str| text.trim().is_empty() || text.len() > MOST_REPLY_BYTES;
        let unfit = match command {
            Command::Retry(retry) => return self.check_retry(retry),
            Command::Reject(reason) | Command::OneMoreRound(Some(reason)) => is_unfit(reason),
            Command::Confirm(answers) => answers.values().any(|it| is_unfit(it)),
            _ => false,
        };
        let kib = MOST_REPLY_BYTES >> 10;
        let said = || format!("a reason or an answer may not be blank, or longer than {kib} KiB");
        if unfit { Err(Error::Request(said())) } else { Ok(()) }
    }

    /// How the plan `name` stands.
    pub fn read_plan(&self, name: &str) -> Result<Planned> {
        let manifest = self.stand_in(name)?;
        let state = Journal::replay(&self.readable(&manifest.path)?, |_, _| {})?;
        Planned::new(self, &manifest, state, false)
    }
}
