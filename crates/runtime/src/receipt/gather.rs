//! What a receipt needs of the journal that the state does not keep.

use std::collections::HashMap;
use std::sync::Arc;

use omac_core::{
    Advanced, BranchId, Checked, Excused, Fact, Inspected, JobId, Landing, OpenJob, Outcome,
    Purpose, Record, State, TaskId, Work, build,
};
use omac_evidence::receipt::{AgentRun, Checks, Confinement, Landed, Node, Ran, Waiver};
use omac_evidence::{CheckResult, Oid};
use serde::Deserialize;
use serde_json::Value;

use super::{node, without_output};
use crate::journal::Entry;
use crate::text::tag;

/// Commands that were run on one commit, with their output.
struct Seen {
    commit: Oid,
    sandbox: Option<Arc<Confinement>>,
    results: Arc<[CheckResult]>,
}

#[derive(Default)]
pub(super) struct Gathered {
    /// By task. Only their histories are filled in.
    nodes: Vec<Node>,
    /// By commit.
    pub landed: HashMap<Oid, Landed>,
    pub closings: HashMap<BranchId, Checks>,
    /// The latest run of the scripts of final acceptance.
    pub scripts: Option<Checks>,
    pub sandboxes: Vec<Value>,
    /// Whether any run was a mock's.
    pub simulated: bool,
    sandbox: Option<Arc<Confinement>>,
    /// Where each running agent is among its node's.
    running: HashMap<JobId, usize>,
    /// The latest run on each commit that might land or be the last.
    seen: HashMap<Oid, Seen>,
}

impl Gathered {
    pub fn node(&mut self, task: TaskId) -> &mut Node {
        if self.nodes.len() <= task.index() {
            self.nodes.resize_with(task.index() + 1, Node::default);
        }
        &mut self.nodes[task.index()]
    }

    pub fn follow(&mut self, Entry { record, ended, .. }: Entry, state: &State) {
        let Record { at, fact, .. } = record;
        match fact {
            Fact::Configured { policy } => {
                self.simulated |= policy.simulated;
                let full = policy.sandbox.as_ref();
                self.sandbox = full.and_then(|it| Confinement::deserialize(it).ok()).map(Arc::new);
                self.sandboxes.extend(full.filter(|it| !self.sandboxes.contains(it)).cloned());
            }
            Fact::Started { job, task: Some(task), work: Work::Agent { role, agent, .. } } => {
                let profile = state.policy().agents.get(&agent).cloned().unwrap_or_default();
                let run = build!(AgentRun {
                    role: role.as_str().into(),
                    agent,
                    runtime: profile.runtime,
                    model: profile.model,
                    sandbox: self.sandbox.clone(),
                    outcome: "running".into(),
                    usage: None,
                });
                let agents = &mut self.node(task).agents;
                let place = agents.len();
                agents.push(run);
                self.running.insert(job, place);
            }
            Fact::Finished { job, outcome } => {
                ended.into_iter().for_each(|ended| self.finished(job, ended, &outcome, state));
            }
            Fact::Arrived { landing, .. } | Fact::Confirmed { landing } => {
                self.land(&landing, &landing, state);
                if let Some(landed) = self.landed.get_mut(&landing.commit) {
                    landed.pr_url = state[landing.task].request.as_ref().map(|it| it.url.clone());
                }
            }
            Fact::Found { task, findings } => node::found(self.node(task), &state[task], &findings),
            Fact::Reviewed { task } => node::reviewed(self.node(task), &state[task]),
            Fact::Waived { task, commands } => {
                let commit = node::change(&state[task]);
                self.node(task).waivers.push(build!(Waiver {
                    at,
                    commit,
                    commands: commands.into_iter().collect(),
                }));
            }
            Fact::Closed { branch, commit, excused } => {
                let ran = self.seen.get(&commit).map(|seen| seen.checks(&excused, |_| true));
                self.closings.insert(branch, ran.unwrap_or(build!(Checks { commit })));
            }
            _ => {}
        }
    }

    fn finished(&mut self, id: JobId, job: OpenJob, outcome: &Outcome, state: &State) {
        if let Some((task, place)) = job.task.zip(self.running.remove(&id)) {
            let run = &mut self.node(task).agents[place];
            (run.outcome, run.usage) = match outcome {
                Outcome::Ran(ran) => (tag(&ran.end), ran.usage),
                other => (tag(other), None),
            };
        }
        if let Outcome::Checked(Checked::Results(results)) = outcome {
            for flaky in results.iter().filter(|result| result.flaky) {
                for task in job.work.batch().chain(job.task) {
                    self.node(task).flaky.insert(flaky.command.clone());
                }
            }
        }
        match (job.work, outcome, job.task) {
            (Work::Advance { landing, below }, Outcome::Advanced(Advanced::Landed), _) => {
                below.iter().chain([&landing]).for_each(|it| self.land(it, &landing, state));
            }
            _ if job.superseded => {}
            (
                Work::Check { purpose, commit, .. },
                Outcome::Checked(Checked::Results(all)),
                task,
            ) => {
                let seen = Seen { commit, sandbox: self.sandbox.clone(), results: all.clone() };
                match (purpose, task) {
                    (Purpose::Gate, Some(task)) => {
                        self.node(task).gate = Some(seen.checks(&[], |_| true));
                    }
                    (Purpose::Acceptance, _) => self.scripts = Some(seen.checks(&[], |_| true)),
                    (Purpose::Landing | Purpose::Preview | Purpose::Closing, _) => {
                        self.seen.insert(seen.commit.clone(), seen);
                    }
                    _ => {}
                }
            }
            (
                Work::Inspect { merged: false, .. },
                Outcome::Inspected(Inspected::Seen(_)),
                Some(task),
            ) => node::inspected(self.node(task), &state[task]),
            _ => {}
        }
    }

    /// `last` is the last of its batch.
    fn land(&mut self, landing: &Landing, last: &Landing, state: &State) {
        let Landing { commit, tree, onto, .. } = landing.clone();
        let checked_on = landing.checked_on.clone().unwrap_or_else(|| commit.clone());
        let task = &state[landing.task];
        let own = || task.node.contract.commands().chain(state.policy().checks.iter());
        let matters =
            |it: &CheckResult| it.flaky || !it.passed() || own().any(|c| *c == it.command);
        let excused = [&landing.excused[..], &last.excused].concat();
        let checks = self.seen.get(&checked_on).map(|seen| seen.checks(&excused, matters));
        self.landed.insert(
            commit.clone(),
            build!(Landed { commit, tree, onto, checked_on, checks, pr_url: None }),
        );
        node::landed(self.node(landing.task), task, landing);
    }
}

impl Seen {
    fn checks(&self, excused: &[Excused], wanted: impl Fn(&CheckResult) -> bool) -> Checks {
        let results = self.results.iter().filter(|result| wanted(result)).map(|result| {
            build!(Ran {
                result: without_output(result),
                excused: excused
                    .iter()
                    .find(|it| it.command == result.command)
                    .map(|it| tag(&it.excuse)),
            })
        });
        build!(Checks {
            commit: self.commit.clone(),
            sandbox: self.sandbox.clone(),
            results: results.collect(),
        })
    }
}
