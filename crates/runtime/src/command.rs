//! Carrying out a person's commands on a delivery.

use std::path::Path;

use omac_core::{Admit, Command, Delivery, Kind, Millis, Policy, Retry, State, TaskId, build};
use omac_engines::Stop;

use crate::driver::Clock;
use crate::folder::Folder;
use crate::orders::{self, Order};
use crate::session::{self, Session};
use crate::view::Snapshot;
use crate::{Error, Project, Result, Watcher};

/// The longest note or answer, in characters.
const NOTE_CHARS: usize = 2000;

impl Project {
    /// Carries out a person's command on node `key`. [`Command::Accept`] also lands the node; the
    /// work that follows from any other is left to the next run. If a run is going on, that carries
    /// the command out, and goes on from there.
    pub async fn command(
        &self,
        manifest: &Path,
        key: &str,
        command: Command,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Snapshot> {
        match &command {
            Command::Retry(retry) => self.check_retry(retry)?,
            Command::Reject(reason) | Command::Hold(Some(reason)) => check_note(reason)?,
            _ => {}
        }
        let lands = command == Command::Accept;
        let (order, folder) = (Order { key: key.into(), command }, Folder::of(self, manifest)?);
        let apply = |delivery: &mut Delivery, now| {
            let task = give(delivery, now, manifest, &order)?;
            Ok(if lands { Admit::LandingOf(task) } else { Admit::Settling })
        };
        // A run may begin or end between the two tries.
        let mut tries = 3;
        while !orders::send(&folder, &order, stop).await? {
            tries -= 1;
            let is_awaited = folder.is_awaited();
            match self.steer(manifest, lands, apply, stop, watcher).await {
                Err(Error::Busy(_)) if tries > 0 => {}
                steered => return Ok(build!(Snapshot { is_awaited, ..steered? })),
            }
        }
        let mut snapshot = self.read(manifest)?;
        snapshot.is_steered = true;
        Ok(snapshot)
    }

    /// Takes up the manifest, lets `apply` change the delivery, and runs the jobs that it admits.
    /// The engine is started only if that `needs_engine`, or a landing is in doubt.
    pub(crate) async fn steer(
        &self,
        manifest: &Path,
        needs_engine: bool,
        apply: impl FnOnce(&mut Delivery, Millis) -> Result<Admit>,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Snapshot> {
        let (mut session, state) = Session::open(self, self.parse(manifest)?)?;
        // The last run's policy goes on, since it may have come from more than the config.
        let mut policy = self.policy(&session.manifest);
        if state.has_run() {
            let Policy { workers, reviewers, checks, requests, .. } = policy;
            policy =
                build!(Policy { workers, reviewers, checks, requests, ..state.policy().clone() });
        }
        let needs_engine = needs_engine || session::has_doubts(&state);
        let mut delivery = Delivery::from(state);
        let apply = |delivery: &mut Delivery, manifest: &omac_manifest::Manifest, target: &_| {
            let now = Clock::after(delivery.state().now()).now();
            session::adopt(delivery, now, manifest, target)?;
            apply(delivery, now)
        };
        if !needs_engine {
            delivery.configure(Clock::after(0).now(), policy);
            apply(&mut delivery, &session.manifest, &session.target)?;
            session.store(&mut delivery)?;
            session.flush_mirror(watcher);
            return Snapshot::new(self, &session.manifest, delivery.into_state());
        }
        let (mut driver, manifest, target) = session.driver(delivery, stop, watcher).await?;
        if session::has_doubts(driver.delivery.state()) {
            session::begin(&mut driver, policy.clone(), Admit::Settling).await?;
        }
        driver.delivery.configure(driver.clock.now(), policy.clone());
        let admit = apply(&mut driver.delivery, manifest, target)?;
        session::begin(&mut driver, policy, admit).await?;
        driver.drive(|_| {}).await?;
        Snapshot::new(self, manifest, driver.delivery.into_state())
    }

    pub(crate) fn check_retry(&self, retry: &Retry) -> Result<()> {
        retry.note.iter().chain(&retry.answer).try_for_each(|text| check_note(text))?;
        retry.worker.iter().try_for_each(|worker| self.check_agent(worker))
    }

    pub(crate) fn check_agent(&self, name: &str) -> Result<()> {
        // A workspace is asked about its agents when a run starts.
        let Some(known) = self.agents() else { return Ok(()) };
        if known.iter().any(|it| it == name) {
            return Ok(());
        }
        Err(Error::Request(format!(
            "there is no agent `{name}`; pick one of: {}",
            known.join(", ")
        )))
    }
}

/// Gives the core `order`, and says which task it is for.
pub(crate) fn give(
    delivery: &mut Delivery,
    now: Millis,
    manifest: &Path,
    order: &Order,
) -> Result<TaskId> {
    let Order { key, command } = order;
    let task = find(delivery.state(), manifest, key, command)?;
    let refused = |source| Error::Refused { key: key.clone(), source };
    delivery.command(now, task, command.clone()).map_err(refused)?;
    Ok(task)
}

fn check_note(text: &str) -> Result<()> {
    if text.chars().count() <= NOTE_CHARS && !text.trim().is_empty() {
        return Ok(());
    }
    Err(Error::Request(format!(
        "a note or an answer has 1 to {NOTE_CHARS} characters; put more in the node's `description`"
    )))
}

/// The task `key`. Where the core's refusal of `command` would not say enough, this refuses it.
fn find(state: &State, manifest: &Path, key: &str, command: &Command) -> Result<TaskId> {
    let is_open = state.find(key).is_some_and(|id| !state[id].stage.is_final());
    let said = if key == Kind::Amendment.key() && !is_open {
        "no amendment is under way"
    } else if key == Kind::FinalAcceptance.key() && *command == Command::Abandon {
        "final acceptance cannot be abandoned; `omac node accept` waives it"
    } else {
        return session::find(state, manifest, key);
    };
    Err(Error::Request(said.into()))
}
