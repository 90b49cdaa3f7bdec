//! Runs of agents: briefing them, judging how they ended, and sending work back.

use std::sync::Arc;

use omac_evidence::{Obligation, Review, Verdict, obligations};

use super::{Admit, Delivery, Owner, Then};
use crate::{
    AgentEnd, AgentJob, AgentRun, Budget, Decision, Effect, Fact, Job, JobId, Role, Setback, Stage,
    TaskId, Work,
};

impl Delivery {
    /// Starts the agent that the task's stage calls for.
    pub(super) fn start_agent(&mut self, id: TaskId) {
        let role =
            if self.state[id].stage == Stage::Review { Role::Reviewer } else { Role::Worker };
        let agent = match role {
            Role::Reviewer if !self.state.needs_review(id) => return self.move_to(id, Stage::Land),
            Role::Reviewer => self.state.reviewer(id, None).ok_or(Decision::NoReviewer),
            Role::Worker => self.state.worker(id).ok_or(Decision::NoWorker),
        };
        let agent = match agent {
            Ok(agent) => agent,
            Err(decision) => return self.ask_person(id, decision),
        };
        if self.state[id].stage == Stage::Todo {
            self.move_to(id, Stage::Author);
        }
        let attempt = self.state[id].runs(role).saturating_add(1);
        let (job, then) = self.brief(self.state.next_job(), id, role, agent.clone(), attempt);
        self.start(Owner::task(id), Work::Agent { role, agent, attempt }, job, then);
    }

    /// Issues the jobs that a crash left open once more, under their old ids, so that the engine
    /// can hand over what they had finished.
    pub(super) fn reissue_orphans(&mut self) {
        for id in std::mem::take(&mut self.orphans) {
            let Some(open) = self.state.open_jobs().get(&id).cloned() else { continue };
            if let (Some(task), Work::Agent { role, agent, attempt }) = (open.task, open.work) {
                let (job, then) = self.brief(id, task, role, agent, attempt);
                self.launch(None, job, then);
                if open.superseded {
                    self.output.effects.push(Effect::Cancel(id));
                }
            }
        }
    }

    fn brief(
        &self,
        job: JobId,
        id: TaskId,
        role: Role,
        agent: Arc<str>,
        attempt: u32,
    ) -> (Job, Then) {
        let (task, policy) = (&self.state[id], self.state.policy());
        let writes = role == Role::Worker;
        let obligations = match &task.candidate {
            Some(candidate) if !writes => obligations(&task.node.contract, &candidate.paths),
            _ => Vec::new(),
        };
        let mut open_blockers = task.ledger.open();
        if writes && open_blockers.is_empty() {
            open_blockers.clone_from(&task.carried);
        }
        let rejected = task.setback.as_deref() == Some(&Setback::Rejected);
        let for_worker = |text: &Option<Arc<str>>| text.clone().filter(|_| writes);
        let setback = task.setback.clone().filter(|_| writes);
        let job = AgentJob {
            id: job,
            role,
            attempt,
            node: task.node.clone(),
            target: self.state[task.branch].target.clone(),
            worker: if writes {
                Some(agent.clone())
            } else {
                task.seat(Role::Worker).agent.clone()
            },
            reviewer: if writes {
                self.state.reviewer(id, Some(&agent))
            } else {
                Some(agent.clone())
            },
            agent,
            wave: self.state.wave(id),
            candidate: task.candidate.clone(),
            interrupted: task.interrupted.clone().filter(|_| writes),
            standing: task.mishap.as_ref().and(setback.clone()),
            setback: task.mishap.clone().or(setback),
            unchanged: if writes { task.repeats > 0 } else { rejected && !task.edited },
            open_blockers,
            review_cycles: task.ledger.cycles(),
            obligations: obligations.clone(),
            checked: if writes { Arc::default() } else { task.checked.clone() },
            project_checks: policy.checks.clone(),
            note: for_worker(&task.note),
            answer: for_worker(&task.answer),
            reworks: task.reworks,
            limit_ms: policy.agent_ms,
        };
        (Job::Agent(Box::new(job)), Then::Agent(obligations))
    }

    pub(super) fn agent_ended(&mut self, id: TaskId, run: AgentRun, obligations: &[Obligation]) {
        let reviewing = self.state[id].stage == Stage::Review;
        let wrong_kind = |wanted: &str| Setback::Malformed {
            errors: vec![format!("the answer is not a {wanted}'s")],
        };
        let setback = match run.end {
            // It is run again at no cost, unless this run is over.
            AgentEnd::Interrupted | AgentEnd::NotStarted => return,
            // The signal that stopped omac may have reached the agent first.
            AgentEnd::Failed { .. } if self.admit == Admit::Nothing => return,
            AgentEnd::Failed { reason, tail } => Setback::RunFailed { reason, tail },
            AgentEnd::Malformed { errors } => Setback::Malformed { errors },
            AgentEnd::Reviewed(review) if reviewing => {
                let errors = review.faults(obligations, &self.state[id].ledger.open());
                if errors.is_empty() {
                    return self.reviewed(id, &review);
                }
                Setback::Malformed { errors }
            }
            AgentEnd::Reviewed(_) => wrong_kind("worker"),
            _ if reviewing => wrong_kind("reviewer"),
            AgentEnd::Blocked { reason, .. } => {
                return self.ask_person(id, Decision::Asked(reason));
            }
            AgentEnd::Delivered { .. } => match run.work {
                Some(work) if !work.unresolved.is_empty() => {
                    Setback::Conflict { paths: work.unresolved.clone() }
                }
                Some(work) if !work.paths.is_empty() => return self.move_to(id, Stage::Gate),
                _ => Setback::NoChange,
            },
        };
        if reviewing { self.review_failed(id, setback) } else { self.send_back(id, setback) }
    }

    fn reviewed(&mut self, id: TaskId, review: &Review) {
        self.record(Fact::Reviewed { task: id });
        match review.verdict {
            Verdict::Reject => self.send_back(id, Setback::Rejected),
            Verdict::PassWithNits if self.state.policy().decide_nits => {
                self.ask_person(id, Decision::Nits);
            }
            Verdict::Pass | Verdict::PassWithNits => self.move_to(id, Stage::Land),
        }
    }

    /// A reviewer that gives no valid report is run again. That is never the worker's cost.
    fn review_failed(&mut self, task: TaskId, setback: Setback) {
        let (role, setback) = (Role::Reviewer, Arc::new(setback));
        self.record(Fact::SetBack { task, role, setback, charged: false, repeated: false });
        if self.state[task].silent_reviews >= self.state.policy().silent_reviews {
            self.ask_person(task, Decision::NoVerdict);
        }
    }

    /// Sends a task back to its worker at the cost of one rework, or stops it for a person.
    pub(super) fn send_back(&mut self, id: TaskId, setback: Setback) {
        let task = &self.state[id];
        let budget = setback.budget();
        let repeated = !task.edited && task.setback.as_ref().is_some_and(|it| setback.repeats(it));
        let diverged = (budget == Budget::Review).then(|| task.ledger.divergence()).flatten();
        let stop = if task.waiver.is_some() && task.stage == Stage::Land {
            Some(Decision::BeyondWaiver)
        } else if let Some(divergence) = diverged {
            Some(Decision::Diverged(divergence))
        } else if task.reworks.of(budget) >= self.state.policy().retries.of(budget) {
            Some(Decision::Exhausted(budget))
        } else {
            // The first repeat is pointed out to the worker. The second ends it.
            (repeated && task.repeats > 0).then_some(Decision::NoProgress)
        };
        let (role, setback, charged) = (Role::Worker, Arc::new(setback), stop.is_none());
        self.record(Fact::SetBack { task: id, role, setback, charged, repeated });
        match stop {
            Some(decision) => self.ask_person(id, decision),
            None => self.move_to(id, Stage::Author),
        }
    }
}
