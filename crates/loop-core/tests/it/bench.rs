//! A delivery on a bench: jobs are answered by a scripted world, or by the test.

use std::collections::VecDeque;
use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::{CheckStatus, Finding, FindingKind};
use omac_core::manifest::{Contract, Node, Plan};
use omac_core::sim::World;
use omac_core::*;

pub fn node(id: &str, after: &[&str]) -> Node {
    build!(Node {
        id: id.into(),
        blocked_by: after.iter().map(|id| id.to_string()).collect(),
        contract: build!(Contract {
            objective: format!("Build {id}"),
            verification_commands: vec![format!("test {id}").into()]
        })
    })
}

pub fn unreviewed() -> Policy {
    build!(Policy { workers: vec!["ada".into()] })
}

pub fn reviewed() -> Policy {
    build!(Policy { reviewers: vec!["bob".into()], ..unreviewed() })
}

pub fn main_branch() -> Target {
    Target::new("main")
}

#[derive(Default)]
pub struct Bench {
    pub delivery: Delivery,
    pub world: World,
    pub journal: Vec<Record>,
    pub pending: VecDeque<Job>,
    pub issued: Vec<Job>,
    pub cancelled: Vec<JobId>,
    pub deadline: Option<Millis>,
    pub now: Millis,
}

impl Bench {
    pub fn new(nodes: impl IntoIterator<Item = Node>, policy: Policy) -> Self {
        let mut bench = Self::default();
        bench.delivery.begin(0, policy);
        bench.adopt(nodes).unwrap();
        bench
    }

    pub fn adopt(&mut self, nodes: impl IntoIterator<Item = Node>) -> Result<(), AdoptError> {
        self.delivery.adopt(self.now, &Plan::new(nodes).unwrap(), &main_branch())
    }

    /// Begins a new run from the journal, as after a crash.
    pub fn restart(&mut self) {
        self.restart_with(self.delivery.state().policy().clone());
    }

    pub fn restart_with(&mut self, policy: Policy) {
        self.poll();
        let mut state = State::default();
        self.journal.iter().for_each(|record| state.replay(record).unwrap());
        assert_eq!(&state, self.delivery.state());
        self.delivery = state.into();
        self.pending.clear();
        self.delivery.begin(self.now, policy);
    }

    pub fn poll(&mut self) {
        let output = self.delivery.poll(self.now);
        self.journal.extend(output.records);
        self.deadline = output.deadline;
        for effect in output.effects {
            match effect {
                Effect::Start(job) => {
                    self.issued.push(job.clone());
                    self.pending.push_back(job);
                }
                Effect::Cancel(job) => self.cancelled.push(job),
            }
        }
    }

    pub fn answer(&mut self, job: &Job, outcome: Outcome) {
        self.delivery.handle(self.now, Event::Finished(job.id(), outcome));
    }

    /// Answers jobs in order, but leaves those that `withhold` picks, until only they are left.
    pub fn run_except(&mut self, withhold: impl Fn(&Job) -> bool) {
        self.drive(withhold, |_, _| {});
    }

    /// Runs to the end. `tweak` may change each of the world's outcomes.
    pub fn run_with(&mut self, tweak: impl FnMut(&Job, &mut Outcome)) {
        self.drive(|_| false, tweak);
        assert!(self.delivery.is_idle());
    }

    pub fn run(&mut self) {
        self.run_with(|_, _| {});
    }

    pub fn drive(
        &mut self,
        skip: impl Fn(&Job) -> bool,
        mut tweak: impl FnMut(&Job, &mut Outcome),
    ) {
        for _ in 0..100_000 {
            self.poll();
            let next = self.pending.iter().position(|job| !skip(job));
            if self.pending.is_empty() && !self.delivery.is_idle() {
                self.now = self.deadline.unwrap();
                continue;
            }
            let Some(job) = next.and_then(|at| self.pending.remove(at)) else { return };
            let mut outcome = self.world.perform(&job);
            tweak(&job, &mut outcome);
            self.answer(&job, outcome);
        }
        panic!("the run does not end");
    }

    pub fn command(&mut self, key: &str, command: Command) -> Result<(), CommandError> {
        self.delivery.command(self.now, self.id(key), command)
    }

    pub fn id(&self, key: &str) -> TaskId {
        self.delivery.state().find(key).unwrap()
    }

    pub fn task(&self, key: &str) -> &Task {
        &self.delivery.state()[self.id(key)]
    }

    pub fn status(&self, key: &str) -> Status {
        self.delivery.state().overview().status(self.id(key))
    }

    pub fn converged(&self) -> bool {
        self.delivery.state().overview().converged
    }

    pub fn reasons(&self) -> Vec<String> {
        self.delivery.state().overview().attention.into_iter().map(|it| it.reason_code).collect()
    }

    pub fn agent_jobs(&self, role: Role) -> Vec<&AgentJob> {
        let agents = self.issued.iter().filter_map(as_agent);
        agents.filter(|job| job.role == role).collect()
    }

    pub fn landings(&self) -> &[Arc<Landing>] {
        &self.delivery.state()[BranchId(0)].landings
    }

    pub fn landed(&self) -> Vec<&str> {
        self.landings().iter().map(|it| self.delivery.state()[it.task].key()).collect()
    }
}

pub fn as_agent(job: &Job) -> Option<&AgentJob> {
    if let Job::Agent(job) = job { Some(job) } else { None }
}

/// Changes the result of `command`, if `outcome` has one.
pub fn set_status(outcome: &mut Outcome, command: &str, status: CheckStatus) {
    if let Outcome::Checked(Checked::Results(results)) = outcome {
        for result in Arc::make_mut(results).iter_mut().filter(|it| &*it.command == command) {
            result.status = status;
        }
    }
}

pub fn fail(outcome: &mut Outcome, command: &str) {
    set_status(outcome, command, CheckStatus::Failed);
}

/// Adds a missing test in `path` to `outcome`, if it is an inspection.
pub fn find(outcome: &mut Outcome, path: &str) {
    if let Outcome::Inspected(Inspected::Seen(seen)) = outcome {
        let finding = Finding::new(FindingKind::TestsMissing, "a test is gone", vec![path.into()]);
        Arc::make_mut(seen)
            .findings
            .push(build!(Finding { diff: "-def test_a".into(), ..finding }));
    }
}

/// Makes `command` end with `status` on every commit that has the first change of `culprit` and
/// no later one.
pub fn regression(
    culprit: &'static str,
    command: &'static str,
    status: CheckStatus,
) -> impl FnMut(&Job, &mut Outcome) {
    let mut red = std::collections::BTreeSet::new();
    let mut bad_candidate = None;
    move |job, outcome| match (job, &*outcome) {
        (Job::Agent(job), Outcome::Ran(run)) => {
            let Some(work) = &run.work else { return };
            let guilty = job.node.id == culprit;
            if guilty && bad_candidate.is_none() {
                bad_candidate = Some(work.commit.clone());
                red.insert(work.commit.clone());
            } else if !guilty && red.contains(&work.base) {
                red.insert(work.commit.clone());
            }
        }
        (Job::Merge(job), Outcome::Merged(Merged::Clean { commit, onto, .. })) => {
            let bad = bad_candidate.as_ref() == Some(&job.candidate.commit);
            if bad || (job.node.id != culprit && red.contains(onto)) {
                red.insert(commit.clone());
            }
        }
        (Job::Check(job), _) if red.contains(&job.commit) => set_status(outcome, command, status),
        _ => {}
    }
}
