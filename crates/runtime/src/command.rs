//! Carrying out a person's commands on a delivery.

use std::path::Path;
use std::sync::Arc;

use omac_core::{Admit, Command, Delivery, Policy, Retry};
use omac_engines::Stop;

use crate::driver::Clock;
use crate::session::{self, Session};
use crate::view::Snapshot;
use crate::{Error, Project, Result, Watcher};

/// The longest note or answer, in characters.
const NOTE_CHARS: usize = 2000;

impl Project {
    /// Carries out a person's command on node `key`. [`Command::Accept`] also lands the node; the
    /// work that follows from any other is left to the next run.
    pub async fn command(
        &self,
        manifest: &Path,
        key: &str,
        command: Command,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Snapshot> {
        if let Command::Retry(retry) = &command {
            self.check_retry(retry)?;
        }
        let manifest = self.parse(manifest)?;
        let (mut session, state) = Session::open(self, manifest)?;
        // The last run's policy goes on, since it may have come from more than the config.
        let mut policy = self.policy(&session.manifest);
        if state.has_run() {
            let Policy { workers, reviewers, checks, .. } = policy;
            policy = Policy { workers, reviewers, checks, ..state.policy().clone() };
        }
        let needs_engine = command == Command::Accept || session::has_doubts(&state);
        let mut delivery = Delivery::from(state);
        let apply = |delivery: &mut Delivery, manifest: &omac_manifest::Manifest, target: &_| {
            let now = Clock::after(delivery.state().now()).now();
            session::adopt(delivery, now, manifest, target)?;
            let task = session::find(delivery.state(), &manifest.path, key)?;
            let refused = |source| Error::Refused { key: key.into(), source };
            delivery.command(now, task, command.clone()).map_err(refused).map(|()| task)
        };
        if !needs_engine {
            delivery.configure(Clock::after(0).now(), policy);
            apply(&mut delivery, &session.manifest, &session.target)?;
            session.journal.append(&delivery.poll(0).records)?;
            session.journal.commit()?;
            return Snapshot::new(self, &session.manifest, delivery.into_state());
        }
        let (mut driver, manifest, target) = session.driver(delivery, stop, watcher).await?;
        if session::has_doubts(driver.delivery.state()) {
            session::begin(&mut driver, policy.clone(), Admit::Settling).await?;
        }
        driver.delivery.configure(driver.clock.now(), policy.clone());
        let task = apply(&mut driver.delivery, manifest, target)?;
        let admit =
            if command == Command::Accept { Admit::LandingOf(task) } else { Admit::Settling };
        session::begin(&mut driver, policy, admit).await?;
        driver.drive(|_| {}).await?;
        Snapshot::new(self, manifest, driver.delivery.into_state())
    }

    pub(crate) fn check_retry(&self, retry: &Retry) -> Result<()> {
        let long = |text: &&Arc<str>| text.chars().count() > NOTE_CHARS;
        if retry.note.iter().chain(&retry.answer).any(|text| long(&text) || text.trim().is_empty())
        {
            return Err(Error::Request(format!(
                "a note or an answer has 1 to {NOTE_CHARS} characters; put more in the node's \
                 `description`"
            )));
        }
        let known = self.agents().unwrap_or_default();
        match &retry.worker {
            Some(worker) if !known.iter().any(|name| **name == **worker) => Err(Error::Request(
                format!("there is no agent `{worker}`; pick one of: {}", known.join(", ")),
            )),
            _ => Ok(()),
        }
    }
}
