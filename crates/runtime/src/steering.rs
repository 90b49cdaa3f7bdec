//! Carrying out people's commands in a delivery that is running.

use std::path::PathBuf;
use std::time::Instant;

use omac_core::{AdoptError, CommandError, Delivery, Millis, Target};

use crate::orders::{GLANCE, Inbox, Order, Taken};
use crate::view::timeline::commanded;
use crate::{Error, Progress, Project, Result, command, session};

pub(crate) struct Steering {
    inbox: Inbox,
    project: Project,
    manifest: PathBuf,
    target: Target,
    looked: Instant,
    /// Orders for nodes that are landing this very moment.
    deferred: Vec<Taken>,
    /// Orders that have been dealt with, and why they were refused.
    unanswered: Vec<(Taken, Option<String>)>,
}

impl Steering {
    pub fn new(inbox: Inbox, project: &Project, manifest: PathBuf, target: Target) -> Self {
        let (project, looked) = (project.clone(), Instant::now());
        Self {
            inbox,
            project,
            manifest,
            target,
            looked,
            deferred: Vec::new(),
            unanswered: Vec::new(),
        }
    }

    /// Carries out the orders that have come, and gives what there is to tell.
    pub fn obey(&mut self, delivery: &mut Delivery, now: Millis) -> Vec<Progress> {
        let (mut orders, mut told) = (std::mem::take(&mut self.deferred), Vec::new());
        if self.looked.elapsed() >= GLANCE {
            self.looked = Instant::now();
            orders.extend(self.inbox.take());
        }
        for taken in orders {
            match self.carry_out(&taken.order, delivery, now) {
                Err(
                    Error::Refused { source: CommandError::InDoubt, .. }
                    | Error::Adopt(AdoptError::InDoubt(_)),
                ) if delivery.is_landing() => self.deferred.push(taken),
                Err(error) => self.unanswered.push((taken, Some(error.to_string()))),
                Ok(()) => {
                    let Order { key, command } = &taken.order;
                    let said = Progress::info("command", now, commanded(command));
                    told.push(Progress { node: Some(key.clone()), ..said });
                    self.unanswered.push((taken, None));
                }
            }
        }
        told
    }

    /// As between runs, the manifest is first taken up as it is now.
    fn carry_out(&self, order: &Order, delivery: &mut Delivery, now: Millis) -> Result<()> {
        session::adopt(delivery, now, &self.project.lint(&self.manifest)?, &self.target)?;
        command::give(delivery, now, &self.manifest, order).map(drop)
    }

    /// Answers the senders. What their orders have changed is stored by now.
    pub fn answer(&mut self) {
        self.unanswered.drain(..).for_each(|(taken, refusal)| taken.answer(refusal));
    }
}
