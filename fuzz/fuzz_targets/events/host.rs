//! A host that does anything that the core's API allows, in any order.

use std::collections::BTreeMap;

use omac_core::manifest::Plan;
use omac_core::sim::World;
use omac_core::*;

use crate::choices::Choices;
use crate::main_branch;
use crate::outcomes::distort;

/// Far more polls than the largest plan needs in a sound world.
const PATIENCE: usize = 5000;

struct Host {
    delivery: Delivery,
    plan: Plan,
    policy: Policy,
    world: World,
    journal: Vec<String>,
    /// What its records give.
    replayed: State,
    /// The jobs of this run that are neither reported nor cancelled.
    running: BTreeMap<JobId, Job>,
    cancelled: Vec<Job>,
    reported: Vec<(JobId, Outcome)>,
    now: Millis,
    deadline: Option<Millis>,
}

pub fn run(choose: &mut Choices<'_>) {
    let mut host = Host {
        delivery: Delivery::default(),
        plan: choose.plan(),
        policy: choose.policy(),
        world: World::new(choose.odds(), choose.seed()),
        journal: Vec::new(),
        replayed: State::default(),
        running: BTreeMap::new(),
        cancelled: Vec::new(),
        reported: Vec::new(),
        now: 0,
        deadline: None,
    };
    host.begin(choose);
    host.poll();
    while !choose.0.is_empty() {
        host.act(choose);
        if !choose.one_in(8) {
            host.poll();
        }
    }
    host.come_to_rest();
}

impl Host {
    fn act(&mut self, choose: &mut Choices<'_>) {
        let (now, task) = (self.now, choose.task(self.delivery.state()));
        match choose.below(24) {
            0..4 => (0..choose.below(24)).for_each(|_| self.step()),
            4..7 => self.report(choose, |honest, _| honest),
            7..11 => self.report(choose, distort),
            11 => {
                let other = self.reported.iter().nth_back(choose.below(8)).map(|it| it.1.clone());
                let is_like = |a: &Outcome, b: &Outcome| {
                    std::mem::discriminant(a) == std::mem::discriminant(b)
                };
                self.report(choose, |honest, _| {
                    other
                        .filter(|it| !is_like(it, &honest))
                        .unwrap_or(Outcome::Fault("lost".into()))
                });
            }
            12 => self.repeat(choose),
            13 => {
                let job = self.running.keys().nth(choose.below(4)).copied().unwrap_or(JobId(0));
                self.delivery.handle(now, Event::Spending(job, choose.usage()));
            }
            14 => self.now += 1 << choose.below(40),
            15 => self.delivery.handle(now, Event::Stop),
            16 => {
                self.policy = if choose.one_in(4) { choose.policy() } else { self.policy.clone() };
                self.crash();
                self.begin(choose);
            }
            17 | 18 => {
                let Some(task) = task else { return };
                self.ask(|it| it.command(now, task, choose.command()));
            }
            19 => drop(
                self.ask(|it| it.report(now, choose.defect(), task.filter(|_| choose.one_in(2)))),
            ),
            20 => {
                let plan = choose.edit(&self.plan);
                if self.ask(|it| it.adopt(now, &plan, &main_branch())) {
                    self.plan = plan;
                    self.expect_the_same();
                }
            }
            21 => {
                if self.ask(|it| it.amend(now, "scripted".into())) {
                    self.plan = Plan::new(self.world.proposal.nodes.clone()).unwrap();
                }
            }
            22 => choose.commit(&mut self.world),
            _ => self.delivery.admit(admit(choose, task)),
        }
    }

    /// Makes a request, and says whether it was granted. If not, it must have changed nothing.
    fn ask<T, E>(&mut self, request: impl FnOnce(&mut Delivery) -> Result<T, E>) -> bool {
        let before = self.delivery.state().clone();
        let granted = request(&mut self.delivery).is_ok();
        assert!(granted || *self.delivery.state() == before, "a refusal changed the state");
        granted
    }

    /// The flows must be named after each plan, since they follow its branches.
    fn expect_the_same(&mut self) {
        let flows = self.delivery.state().acceptance().flows.as_ref();
        self.delivery.expect(self.now, flows.map(|(flows, _)| Flows::clone(flows)));
    }

    /// What has not been polled is lost.
    fn crash(&mut self) {
        self.delivery = self.replayed.clone().into();
        self.running.clear();
        self.cancelled.clear();
        self.reported.clear();
    }

    fn begin(&mut self, choose: &mut Choices<'_>) {
        let (delivery, now) = (&mut self.delivery, self.now);
        if let Some(goal) = choose.goal() {
            delivery.focus(Focus::Planning);
            delivery.aim(now, goal, &main_branch());
        } else if choose.one_in(3) && !delivery.state().is_empty() {
            self.world.proposal = choose.amendment(&self.plan);
            delivery.focus(Focus::Amendment);
            delivery.propose(now, Assignment::default(), &main_branch());
        } else if delivery.adopt(now, &self.plan, &main_branch()).is_ok() {
            delivery.expect(now, choose.flows());
        }
        let task = choose.task(delivery.state());
        delivery.begin_with(now, self.policy.clone(), admit(choose, task));
    }

    /// Reports on any job that is out.
    fn report(
        &mut self,
        choose: &mut Choices<'_>,
        alter: impl FnOnce(Outcome, &mut Choices<'_>) -> Outcome,
    ) {
        let Some(job) = self.take(choose.below(self.running.len() + self.cancelled.len())) else {
            return;
        };
        let outcome = alter(self.world.perform(&job), choose);
        self.finish(job.id(), outcome);
    }

    fn take(&mut self, at: usize) -> Option<Job> {
        match self.running.keys().nth(at).copied() {
            Some(id) => self.running.remove(&id),
            None => self.cancelled.pop(),
        }
    }

    fn finish(&mut self, job: JobId, outcome: Outcome) {
        self.reported.push((job, outcome.clone()));
        self.delivery.handle(self.now, Event::Finished(job, outcome));
    }

    fn repeat(&mut self, choose: &mut Choices<'_>) {
        let Some((job, outcome)) = self.reported.iter().nth_back(choose.below(8)) else { return };
        let before = self.delivery.state().clone();
        self.delivery.handle(self.now, Event::Finished(*job, distort(outcome.clone(), choose)));
        assert!(*self.delivery.state() == before, "a second report counted");
    }

    /// Does the oldest job as the world would, or else waits.
    fn step(&mut self) {
        match self.take(0) {
            Some(job) => {
                let outcome = self.world.perform(&job);
                self.finish(job.id(), outcome);
            }
            None => self.now = self.now.max(self.deadline.unwrap_or(0)),
        }
        self.poll();
    }

    fn poll(&mut self) {
        let Output { records, effects, deadline, .. } = self.delivery.poll(self.now);
        for record in &records {
            let stored = serde_json::to_string(record).unwrap();
            assert_eq!(self.replayed.replay(&serde_json::from_str(&stored).unwrap()), Ok(()));
            self.journal.push(stored);
        }
        let state = self.delivery.state();
        assert!(self.replayed == *state, "the replayed state differs after {records:#?}");
        assert!(self.delivery.is_idle() || deadline.is_some(), "it would wait for ever");
        self.deadline = deadline;
        for effect in effects {
            match effect {
                Effect::Start(job) => assert!(self.running.insert(job.id(), job).is_none()),
                Effect::Cancel(job) => self.cancelled.extend(self.running.remove(&job)),
            }
        }
        assert!(self.running.keys().all(|job| state.open_jobs().contains_key(job)));
        let agents = self.running.values().filter(|job| matches!(job, Job::Agent(_)));
        assert!(agents.count() <= self.policy.max_parallel as usize, "too many agents");
        if self.delivery.is_idle() && state.overview().converged {
            assert!(state.tasks().all(|(_, task)| task.stage.is_final()));
        }
    }

    /// Whatever went before, a run in a sound world ends, and is done or says why not.
    fn come_to_rest(&mut self) {
        self.crash();
        self.world.odds = Default::default();
        self.delivery.begin(self.now, self.policy.clone());
        self.poll();
        for _ in 0..PATIENCE {
            if self.delivery.is_idle() {
                let Overview { converged, attention, .. } = self.delivery.state().overview();
                let is_empty = self.delivery.state().is_empty();
                return assert!(
                    converged || !attention.is_empty() || is_empty,
                    "it is stuck after\n{}",
                    self.journal.join("\n")
                );
            }
            self.step();
        }
        panic!("the run does not end");
    }
}

fn admit(choose: &mut Choices<'_>, task: Option<TaskId>) -> Admit {
    match choose.below(8) {
        5 => Admit::NoNewAgents,
        6 => Admit::Settling,
        7 => task.map_or(Admit::Everything, Admit::LandingOf),
        _ => Admit::Everything,
    }
}
