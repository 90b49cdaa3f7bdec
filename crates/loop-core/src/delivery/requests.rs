//! Landing through pull requests.
//!
//! An approved change gets a request, and waits for hosted CI outside the merge queue. In the queue
//! it is merged and checked like any other, and then the forge is asked to merge it. The commit that
//! the forge makes has arrived on the branch, but the task is done only once that is checked too.

use std::sync::Arc;

use omac_evidence::Oid;

use super::lane::RACES;
use super::{Delivery, Owner, Then};
use crate::{
    Decision, Evidence, Fact, Hold, Job, Landing, RequestJob, RequestStep, RequestStop, Role,
    Setback, Stage, Standing, TaskId, Work,
};

/// How far this run has come with a task's request.
#[derive(Debug, Default)]
pub(super) struct Asking {
    /// The candidate that `phase` is about.
    change: Option<Oid>,
    phase: Phase,
    /// How often in a row it was stale, and how many landings its branch had meanwhile.
    stale: (u32, usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Unopened,
    Open,
    Passed,
    /// It must be offered again, as the merge queue makes it.
    Stale,
    /// An attempt has been made to close it.
    Closed,
}

impl Delivery {
    fn phase(&self, id: TaskId) -> Phase {
        let change = self.state[id].candidate.as_ref().map(|it| &it.commit);
        let asking = self.asking.get(&id).filter(|it| it.change.as_ref() == change);
        asking.map_or(Phase::Unopened, |it| it.phase)
    }

    fn enter(&mut self, id: TaskId, phase: Phase) {
        let change = self.state[id].candidate.as_ref().map(|it| it.commit.clone());
        let asking = self.asking.entry(id).or_default();
        (asking.change, asking.phase) = (change, phase);
    }

    /// The step that the task's request is due for, if any.
    pub(super) fn request_step(&self, id: TaskId) -> Option<RequestStep> {
        let task = &self.state[id];
        self.state.policy().requests?;
        if task.stage == Stage::Abandoned {
            let open = task.open_request().is_some() && self.phase(id) != Phase::Closed;
            return open.then_some(RequestStep::Close);
        }
        // Nothing is published that the merge queue would first send elsewhere.
        let candidate = task.candidate.as_ref().filter(|_| self.is_cleared(id))?;
        match self.phase(id) {
            _ if task.arrival().is_some() => None,
            Phase::Passed | Phase::Stale => None,
            Phase::Open => Some(RequestStep::Watch),
            Phase::Unopened | Phase::Closed => {
                Some(RequestStep::Open(task.offer.as_ref().unwrap_or(&candidate.commit).clone()))
            }
        }
    }

    pub(super) fn start_request(&mut self, id: TaskId, step: RequestStep) {
        let task = &self.state[id];
        let reviewer = task.seat(Role::Reviewer).agent.clone().filter(|_| task.approved);
        let job = RequestJob {
            id: self.state.next_job(),
            node: task.node.clone(),
            target: self.state[task.branch].target.clone(),
            step: step.clone(),
            request: task.open_request().cloned(),
            may_replace: task.request_stopped,
            evidence: Evidence {
                candidate: task.candidate.clone(),
                worker: task.seat(Role::Worker).agent.clone(),
                summary: task.summary.clone(),
                checked: task.checked.clone(),
                inspection: task.inspection.clone(),
                approval: reviewer.zip(task.review.clone()),
                waived: task.waiver.is_some(),
                work_item: task.work_item.clone(),
            },
            limit_ms: self.state.policy().requests.map_or(0, |it| it.ci_ms),
        };
        if step == RequestStep::Close {
            self.enter(id, Phase::Closed);
        }
        let (work, then) = (Work::Request(step.clone()), Then::Request(step));
        self.start(Owner::task(id), work, Job::Request(Box::new(job)), then);
    }

    /// Moves the branch to a checked landing, in whichever way the task's request calls for.
    pub(super) fn land(&mut self, landing: Landing) {
        let id = landing.task;
        if self.state[id].arrival().is_some() {
            self.record(Fact::Confirmed { landing: Arc::new(landing) });
            self.finish_landing(id);
        } else if self.state.policy().requests.is_some() && self.phase(id) == Phase::Stale {
            self.enter(id, Phase::Unopened);
            self.start_request(id, RequestStep::Open(landing.commit));
        } else {
            self.advance(vec![Arc::new(landing)]);
        }
    }

    /// The task's merged request, to be checked on the branch's head, if that has moved on. What
    /// was red under a commit stays red on it, however the branch has been mended since.
    pub(super) fn arrival_at_head(&self, id: TaskId) -> Option<Landing> {
        let task = &self.state[id];
        let landing = &self.state[task.branch].landings[task.arrival()?];
        let head = self.lanes[task.branch.index()].head.clone().filter(|it| *it != landing.commit);
        Some(Landing { checked_on: Some(head?), ..Landing::clone(landing) })
    }

    /// Goes on from how the task's request stands.
    pub(super) fn request_stands(&mut self, id: TaskId, standing: Standing) {
        if standing == Standing::Interrupted || self.state[id].stage != Stage::Land {
            return;
        }
        let task = &self.state[id];
        // A person waives the failures that they were shown, and not those of a later change.
        let red_is_waived = task.waiver.is_some()
            && !task.edited
            && matches!(task.setback.as_deref(), Some(Setback::HostedCi { .. }));
        // Whatever comes after a stop begins by looking at the request again.
        self.enter(id, Phase::Unopened);
        match standing {
            Standing::Open(_) if red_is_waived => self.enter(id, Phase::Passed),
            Standing::Open(_) => self.enter(id, Phase::Open),
            Standing::Passed => self.enter(id, Phase::Passed),
            Standing::Failed(failures) => self.send_back(id, Setback::HostedCi { failures }),
            Standing::Stale => self.went_stale(id),
            Standing::Moved(head) => self.stop_request(id, RequestStop::Moved(head)),
            Standing::Closed => self.stop_request(id, RequestStop::Closed),
            Standing::Stuck(why) => self.hold(id, Hold::Request(why)),
            Standing::Merged { commit, tree, onto, head, later } => {
                let task = &self.state[id];
                let since = self.state[task.branch].standing(task.since.unwrap_or(0));
                let overtaken_by =
                    since.filter(|it| later.contains(&it.1.commit)).map(|it| it.1.task).collect();
                self.lanes[task.branch.index()].head = later.last().or(Some(&commit)).cloned();
                self.arrived(
                    Landing { overtaken_by, ..Landing::new(id, commit, tree, onto) },
                    head,
                );
            }
            Standing::Interrupted => {}
        }
    }

    fn stop_request(&mut self, id: TaskId, why: RequestStop) {
        self.ask_person(id, Decision::Request(why));
    }

    fn went_stale(&mut self, id: TaskId) {
        let landings = self.state[self.state[id].branch].landings.len();
        let stale = &mut self.asking.entry(id).or_default().stale;
        // Falling behind this delivery's own landings comes to an end by itself.
        *stale = (if stale.1 == landings { stale.0 + 1 } else { 1 }, landings);
        match stale.0 >= RACES {
            true => self.hold(id, Hold::KeepsMoving),
            false => self.enter(id, Phase::Stale),
        }
    }

    /// The forge has merged the task's request at `head`.
    fn arrived(&mut self, landing: Landing, head: Oid) {
        let (id, task) = (landing.task, &self.state[landing.task]);
        let recorded = task.open_request().filter(|request| request.head == head);
        let offered = task.offer.as_ref() == Some(&head);
        let known = offered || recorded.is_some();
        // Someone may have merged the request while its change was being reworked.
        let change = task.candidate.as_ref().map(|it| &it.commit);
        let whole = offered || task.open_request().map(|it| &it.change) == change;
        let lane = &mut self.lanes[task.branch.index()];
        (lane.races, lane.settled, lane.commands) = (0, false, None);
        self.record(Fact::Arrived { landing: Arc::new(landing), whole });
        if !known {
            self.stop_request(id, RequestStop::MergedOther(head));
        }
    }
}
