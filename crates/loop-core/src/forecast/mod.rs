//! Forecasts: the real core, run many times on a made-up clock, with jobs that take as long, cost
//! as much and fail as often as a [`History`] says.

mod history;
mod rehearsal;

use omac_evidence::Usage;
use omac_manifest::build;

pub use self::history::{History, Pool, Rate, Sample, Timed};
use self::rehearsal::Rehearsal;
use crate::sim::Dice;
use crate::{Caps, Command, Delivery, Millis, Policy, Retry, State, TaskId};

/// What is left of a delivery, ready to be rehearsed.
#[derive(Debug)]
pub struct Forecaster<'a> {
    history: &'a History,
    state: State,
    now: Millis,
}

/// How one rehearsal went.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// How long it took.
    pub ms: Millis,
    /// What its agents cost.
    pub usage: Usage,
    /// Whether a node ran out of reworks, so that a person had to retry it.
    pub needed_person: bool,
}

impl<'a> Forecaster<'a> {
    /// Takes the delivery as it stands at `now`, under its own policy. What waits for a person is
    /// retried or released at once. Spend caps, time limits and final acceptance are left out.
    pub fn new(state: State, history: &'a History, now: Millis) -> Self {
        let unlimited = Policy {
            caps: Caps::default(),
            hold_live: false,
            simulated: false,
            overhead_ms: Millis::MAX,
            ..state.policy().clone()
        };
        let tasks =
            state.tasks().map(|(id, it)| (id, it.decision().is_some(), it.parked.is_some()));
        let waiting = Vec::from_iter(tasks.filter(|it| it.1 || it.2));
        let mut delivery = Delivery::from(state);
        delivery.configure(now, unlimited);
        delivery.expect(now, None);
        delivery.weigh(now, history);
        for (task, stopped, parked) in waiting {
            let retry = stopped.then(|| Command::Retry(Retry::default()));
            for command in retry.into_iter().chain(parked.then_some(Command::Release)) {
                let _ = delivery.command(now, task, command);
            }
        }
        let state = delivery.into_state();
        Self { history, now: now.max(state.now()), state }
    }

    /// The rehearsal with this `number`, with `max_parallel` agents. The same seed and number give
    /// the same result, on every platform.
    pub fn trial(&self, max_parallel: u32, seed: u64, number: u32) -> Trial {
        let mut delivery = Delivery::from(self.state.clone());
        delivery.begin(self.now, Policy { max_parallel, ..self.state.policy().clone() });
        let seed = Dice::new(seed).below(u64::MAX)
            ^ Dice::new(number.into()).below(u64::MAX).rotate_left(1);
        let ended = Rehearsal::new(self.history, seed).run(delivery, self.now);
        let (before, after) = (self.state.spent(), ended.state.spent());
        let usage = build!(Usage {
            cost_usd: after.cost_usd.map(|all| all - before.cost_usd.unwrap_or(0.0)),
            input_tokens: after.input_tokens - before.input_tokens,
            output_tokens: after.output_tokens - before.output_tokens,
        });
        Trial { ms: ended.ms, usage, needed_person: ended.needed_person }
    }
}

impl State {
    /// The chain of prerequisites for which `time` adds up to most, first task first, and that sum.
    /// Tasks that take no time are left out of it.
    pub fn critical_path(&self, time: impl Fn(TaskId) -> Millis) -> (Vec<TaskId>, Millis) {
        let mut longest: Vec<(Millis, Option<TaskId>)> = vec![(0, None); self.next_task().index()];
        let best = |among: &[TaskId], longest: &[(Millis, _)]| {
            among.iter().rev().copied().max_by_key(|id| longest[id.index()].0)
        };
        for &id in self.graph.sorted.iter().rev() {
            let next = best(&self.graph.of(id).dependants, &longest);
            let rest = next.map_or(0, |next| longest[next.index()].0);
            longest[id.index()] = (time(id).saturating_add(rest), next);
        }
        let first = best(&self.graph.order, &longest);
        let path = std::iter::successors(first, |id| longest[id.index()].1);
        (path.filter(|&id| time(id) > 0).collect(), first.map_or(0, |id| longest[id.index()].0))
    }
}

/// Differences below this are noise, and must not decide an order.
const GRAIN: Millis = 500;

impl Delivery {
    /// Has the longest remaining path measured in the time that `history` expects each task to take,
    /// and no longer in tasks.
    pub fn weigh(&mut self, now: Millis, history: &History) {
        let state = self.state();
        let grains = |id| {
            (history.usual(state, id).saturating_add(GRAIN / 2) / GRAIN).clamp(1, u32::MAX.into())
                as u32
        };
        let open = state.tasks().filter(|(_, task)| !task.stage.is_final());
        let mut weights = Vec::from_iter(open.map(|(id, _)| (id, grains(id))));
        if weights.windows(2).all(|pair| pair[0].1 == pair[1].1) {
            weights.iter_mut().for_each(|it| it.1 = 1);
        }
        weights.retain(|&(id, weight)| state[id].weight != weight);
        if !weights.is_empty() {
            self.reorder(now, weights);
        }
    }
}
