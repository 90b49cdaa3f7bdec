//! Where a delivery's money and time went.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_core::evidence::Usage;
use omac_core::{Millis, Role, Stage, Work};
use serde::Serialize;

use super::{Span, Spans};

/// Where a delivery's money and time went. Only jobs that have ended count.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Costs {
    /// All of its agents' runs.
    pub total: Share,
    /// The same by role.
    pub by_role: BTreeMap<String, Share>,
    /// The same by agent.
    pub by_agent: BTreeMap<Arc<str>, Share>,
    /// Every job, by stage.
    pub by_stage: BTreeMap<&'static str, Share>,
    /// How many nodes have landed from a worker's run.
    pub landed: usize,
    /// How many of those took one run, and no waiver.
    pub first_pass: usize,
    /// The whole cost, divided among the nodes that landed.
    pub cost_per_node: Option<f64>,
    /// When the first job began, in milliseconds since 1970.
    pub started_at: Option<Millis>,
}

/// Some jobs, summed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// How many there were.
    pub runs: u32,
    /// How long they took.
    pub millis: Millis,
    /// What they cost.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Share {
    fn add(&mut self, span: &Span) {
        (self.runs, self.millis) = (self.runs + 1, self.millis.saturating_add(span.millis()));
        self.usage += span.usage.unwrap_or_default();
    }
}

impl Span {
    /// How long it took, or 0 while it is open.
    pub fn millis(&self) -> Millis {
        self.end.map_or(0, |end| end.saturating_sub(self.start))
    }
}

impl Spans {
    /// Where the money and the time went.
    pub fn costs(&self) -> Costs {
        let mut costs = Costs::default();
        let (mut tries, mut roles) = (vec![0; self.state.all_tasks().count()], Vec::new());
        for span in self.jobs.iter().filter(|span| span.end.is_some()) {
            costs.by_stage.entry(span.stage).or_default().add(span);
            let Work::Agent { role, agent, .. } = &span.work else { continue };
            costs.total.add(span);
            costs.by_agent.entry(agent.clone()).or_default().add(span);
            roles.resize(roles.len().max(*role as usize + 1), None);
            roles[*role as usize].get_or_insert((role, Share::default())).1.add(span);
            // An outage or a stop is not the worker's doing.
            let is_try = !["interrupted", "not_started", "outage", "denied", "fault"]
                .contains(&&*span.outcome);
            if *role == Role::Worker && is_try {
                span.tasks.iter().for_each(|task| tries[task.index()] += 1);
            }
        }
        costs.by_role =
            roles.into_iter().flatten().map(|it| (crate::text::tag(it.0), it.1)).collect();
        for (id, task) in self.state.tasks().filter(|it| it.1.stage == Stage::Done) {
            costs.landed += usize::from(tries[id.index()] > 0);
            costs.first_pass += usize::from(tries[id.index()] == 1 && task.waiver.is_none());
        }
        let cost = costs.total.usage.cost_usd.filter(|_| costs.landed > 0);
        costs.cost_per_node = cost.map(|cost| cost / costs.landed as f64);
        costs.started_at = self.jobs.first().map(|span| span.start);
        costs
    }
}
