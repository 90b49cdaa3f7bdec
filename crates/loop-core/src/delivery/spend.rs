//! Spend and providers: the caps, outages, and who stands in during one.

use std::sync::Arc;

use omac_evidence::Usage;

use super::{Delivery, Then};
use crate::{Fact, Hold, JobId, Millis, Role, TaskId};

/// The first pause after an outage that names no time. Each further one is twice as long.
const FIRST_PAUSE: Millis = 5_000;
const LONGEST_PAUSE: Millis = 1_800_000;

impl Delivery {
    /// What has been spent, by finished runs and by running ones.
    pub fn spending(&self) -> Usage {
        let mut spent = self.state.spent();
        self.flights.values().filter_map(|flight| flight.usage).for_each(|usage| spent += usage);
        spent
    }

    pub(super) fn is_capped(&self) -> bool {
        self.state.policy().caps.are_reached(self.spending())
    }

    pub(super) fn meter(&mut self, job: JobId, usage: Usage) {
        if let Some(flight) = self.flights.get_mut(&job) {
            flight.usage = Some(usage);
            self.stop_at_cap();
        }
    }

    pub(super) fn stop_at_cap(&mut self) {
        if !self.is_capped() {
            return;
        }
        let agents = self.flights.iter().filter(|it| matches!(it.1.then, Then::Agent(..)));
        for job in agents.map(|it| *it.0).collect::<Vec<_>>() {
            self.cancel(job);
        }
    }

    /// Pauses the provider of `agent`, whose run met an outage.
    pub(super) fn pause(&mut self, agent: &Arc<str>, reason: String, asked: Option<Millis>) {
        let policy = self.state.policy();
        let provider = policy.provider(agent).clone();
        let before = self.state.pauses().get(&provider);
        let tries = before.map_or(0, |pause| pause.tries);
        let backoff = (FIRST_PAUSE << tries.min(20)).min(LONGEST_PAUSE);
        // A provider that keeps asking for a short wait still gets longer and longer ones.
        let wait = asked.map_or(backoff, |asked| asked.max(backoff / 5));
        let until = self.now.saturating_add(wait);
        // Runs that fail together in one outage do not lengthen it.
        let covered =
            before.is_some_and(|it| it.until > self.now && (asked.is_none() || it.until >= until));
        if !covered {
            self.record(Fact::Paused { provider, until, reason });
        }
    }

    /// `agent`, or its first fallback whose provider is not paused. With none, the task waits for
    /// the earliest of those pauses to end.
    pub(super) fn available(
        &mut self,
        id: TaskId,
        role: Role,
        agent: Arc<str>,
    ) -> Option<Arc<str>> {
        let policy = self.state.policy();
        let chain =
            std::iter::successors(Some(&agent), |it| policy.agents.get(*it)?.fallback.as_ref());
        let chain = chain.take(policy.agents.len() + 1);
        let mut soonest = None;
        for stand_in in chain.filter(|it| **it == agent || self.state.may_play(id, role, it)) {
            match self.state.pauses().get(policy.provider(stand_in)) {
                Some(pause) if pause.until > self.now => {
                    if pause.until.saturating_sub(pause.since) <= policy.outage_ms {
                        soonest = Some(pause.until.min(soonest.unwrap_or(Millis::MAX)));
                    }
                }
                _ => return Some(stand_in.clone()),
            }
        }
        match soonest {
            Some(until) => self.sleeping.extend([(until, id)]),
            None => self.give_up_on_provider(id, &agent),
        }
        None
    }

    fn give_up_on_provider(&mut self, task: TaskId, agent: &Arc<str>) {
        let provider = self.state.policy().provider(agent);
        let said = self.state.pauses().get(provider).map_or("", |pause| &pause.reason);
        let reason = format!("{provider} is out for longer than omac waits: {said}");
        self.hold(task, Hold::Outage(reason));
    }
}
