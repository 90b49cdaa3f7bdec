//! Runs of agents: briefing them, judging how they ended, and sending work back.

use std::sync::Arc;

use omac_evidence::{Defect, Obligation, Review, Verdict, obligations};

use super::{Admit, Delivery, Owner, Then};
use crate::{
    AgentEnd, AgentJob, AgentRun, Budget, Decision, Fact, Hold, Job, JobId, Role, Setback, Stage,
    TaskId, Work,
};

impl Delivery {
    /// Starts the agent that the task's stage calls for.
    pub(super) fn start_agent(&mut self, id: TaskId) {
        let role = self.state.next_role(id);
        let agent = match role {
            Role::Reviewer if !self.state.needs_review(id) => {
                return self.move_to(id, self.state.after_review(id));
            }
            Role::Reviewer => self.state.reviewer(id, None).ok_or(Decision::NoReviewer),
            _ => self.state.agent(id, role).ok_or(Decision::NoWorker),
        };
        let agent = match agent {
            Ok(agent) => agent,
            Err(decision) => return self.ask_person(id, decision),
        };
        let Some(agent) = self.available(id, role, agent) else { return };
        if self.state.unmetered.contains(&agent) {
            return self.hold(id, Hold::Unmetered(agent));
        }
        if self.state[id].stage == Stage::Todo {
            self.move_to(id, Stage::Author);
        }
        if role == Role::Reviewer && self.state[id].paper.is_none() {
            self.expect_approval(id);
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
            let admitted = match self.admit {
                Admit::Everything | Admit::NoNewAgents => {
                    open.task.is_some_and(|task| self.is_in_focus(&self.state[task]))
                }
                Admit::LandingOf(task) => open.task == Some(task),
                Admit::Settling | Admit::Nothing => false,
            };
            if !admitted {
                self.orphans.push(id);
            } else if let (Some(task), Work::Agent { role, agent, attempt }) =
                (open.task, open.work)
            {
                let (job, then) = self.brief(id, task, role, agent, attempt);
                self.launch(None, job, then);
                if open.superseded || self.is_capped() {
                    self.cancel(id);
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
        let writes = role == task.author();
        let obligations = match &task.candidate {
            Some(candidate) if role == Role::Reviewer => {
                let mut all = obligations(&task.node.contract, &candidate.paths);
                task.inspection.iter().for_each(|seen| seen.revise(&mut all));
                all
            }
            None if role == Role::Reviewer && task.paper.is_some() => self.paper_obligations(id),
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
            brief: self.state.brief(id).map(Arc::new),
            target: self.state[task.branch].target.clone(),
            worker: if writes {
                Some(agent.clone())
            } else {
                task.seat(task.author()).agent.clone()
            },
            reviewer: if writes {
                self.state.reviewer(id, Some(&agent)).filter(|_| self.state.needs_review(id))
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
            inspection: task.inspection.clone().filter(|_| !writes),
            project_checks: policy.checks.clone(),
            plan: for_worker(&task.plan),
            allowance: policy.caps.less(self.spending()),
            note: for_worker(&task.note),
            answer: for_worker(&task.answer),
            reworks: task.reworks,
            limit_ms: policy.agent_ms,
        };
        let asked = task.paper.as_ref().is_some_and(|paper| !paper.questions.is_empty());
        (Job::Agent(Box::new(job)), Then::Agent(obligations, asked))
    }

    pub(super) fn agent_ended(
        &mut self,
        id: TaskId,
        work: Work,
        run: AgentRun,
        obligations: &[Obligation],
        asked: bool,
    ) {
        let Work::Agent { role, agent, .. } = work else { return };
        let unmetered = run.end.is_answer() && !self.state.policy().caps.can_measure(run.usage);
        if let Some(work) = &run.work {
            self.note_base(id, &work.base);
        }
        self.judge_run(id, role, &agent, run, obligations, asked);
        if unmetered {
            self.hold(id, Hold::Unmetered(agent));
        }
    }

    fn judge_run(
        &mut self,
        id: TaskId,
        role: Role,
        agent: &Arc<str>,
        run: AgentRun,
        obligations: &[Obligation],
        asked: bool,
    ) {
        let (writes, paper) = (role == self.state[id].author(), self.state[id].paper.is_some());
        let setback = match run.end {
            // It is run again at no cost, unless this run is over.
            AgentEnd::Interrupted | AgentEnd::NotStarted => return,
            // The signal that stopped omac may have reached the agent first.
            AgentEnd::Failed { .. } if self.admit == Admit::Nothing => return,
            AgentEnd::Outage { reason, retry_after_ms } => {
                return self.pause(agent, reason, retry_after_ms);
            }
            AgentEnd::Denied { reason } => {
                self.hold(id, Hold::Login(reason));
                return self.stop();
            }
            AgentEnd::Failed { reason, tail } => Setback::RunFailed { reason, tail },
            AgentEnd::Malformed { errors } => Setback::Malformed { errors },
            AgentEnd::Planned(_) if role == Role::Planner && !paper => return,
            AgentEnd::Wrote(draft) if writes && paper => match self.drafted(id, &draft, asked) {
                Some(setback) => setback,
                None => return,
            },
            AgentEnd::Reviewed(review) if role == Role::Reviewer => {
                let errors = review.faults(obligations, &self.state[id].ledger.open());
                if errors.is_empty() {
                    return self.reviewed(id, &review);
                }
                Setback::Malformed { errors }
            }
            AgentEnd::Blocked { reason, report } if writes => {
                let defects = report.filter(|_| !paper).map(|it| Defect::in_report(&it));
                return match defects.filter(|defects| !defects.is_empty()) {
                    Some(defects) => self.take_defects(id, role, defects),
                    None => self.ask_person(id, Decision::Asked(reason)),
                };
            }
            AgentEnd::Delivered { .. } if role == Role::Worker => match run.work {
                Some(work) if !work.unresolved.is_empty() => {
                    Setback::Conflict { paths: work.unresolved.clone() }
                }
                Some(work) if !work.paths.is_empty() => return self.move_to(id, Stage::Gate),
                _ => Setback::NoChange,
            },
            _ => Setback::Malformed { errors: vec![format!("it is not a {}'s", role.as_str())] },
        };
        if writes { self.send_back(id, setback) } else { self.ask_again(id, role, setback) }
    }

    fn reviewed(&mut self, id: TaskId, review: &Review) {
        self.record(Fact::Reviewed { task: id });
        match self.defects_in(id, review) {
            defects if defects.is_empty() => self.follow_verdict(id, review),
            defects => self.take_defects(id, Role::Reviewer, defects),
        }
    }

    pub(super) fn follow_verdict(&mut self, id: TaskId, review: &Review) {
        match review.verdict {
            Verdict::Reject => match self.state.beyond_boundary(id, review) {
                demands if demands.is_empty() => self.send_back(id, Setback::Rejected),
                demands => self.ask_person(id, Decision::Boundary(demands)),
            },
            Verdict::PassWithNits if self.state.policy().decide_nits => {
                self.ask_person(id, Decision::Nits);
            }
            Verdict::Pass | Verdict::PassWithNits => self.move_to(id, self.state.after_review(id)),
        }
    }

    /// A reviewer or planner that gives no valid answer is run again, never at the worker's cost.
    fn ask_again(&mut self, task: TaskId, role: Role, setback: Setback) {
        let setback = Arc::new(setback);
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
        } else if matches!(setback, Setback::Findings { may_justify: true, .. }) {
            (task.justified || self.exhaustion(id, budget).is_some()).then_some(Decision::Findings)
        } else if let Some(divergence) = diverged {
            Some(Decision::Diverged(divergence))
        } else {
            // The first repeat is pointed out to the worker. The second ends it.
            let stuck = repeated && task.repeats > 0 && self.stronger(id).is_none();
            self.exhaustion(id, budget).or(stuck.then_some(Decision::NoProgress))
        };
        let (role, setback, charged) = (Role::Worker, Arc::new(setback), stop.is_none());
        self.record(Fact::SetBack { task: id, role, setback, charged, repeated });
        match stop {
            Some(decision) => self.ask_person(id, decision),
            None => self.rework(id),
        }
    }

    fn rework(&mut self, task: TaskId) {
        if let Some(to) = self.stronger(task).filter(|_| self.state[task].strikes >= 2) {
            self.record(Fact::Escalated { task, to });
        }
        self.move_to(task, Stage::Author);
    }

    /// The agent that the task's worker would escalate to.
    fn stronger(&self, id: TaskId) -> Option<Arc<str>> {
        let profile = self.state.policy().agents.get(&self.state.worker(id)?)?;
        profile.escalate_to.clone().filter(|it| self.state.may_play(id, Role::Worker, it))
    }

    /// Why the task may not have another rework from `budget`, if it may not.
    fn exhaustion(&self, id: TaskId, budget: Budget) -> Option<Decision> {
        let (used, policy) = (self.state[id].reworks, self.state.policy());
        if policy.max_iterations.is_some_and(|most| used.total().saturating_add(1) >= most) {
            return Some(Decision::OutOfIterations);
        }
        let own = self.state[id].paper.as_ref().and_then(|paper| paper.assignment.revisions);
        let allowed = own.filter(|_| budget == Budget::Review).unwrap_or(policy.retries.of(budget));
        (used.of(budget) >= allowed).then_some(Decision::Exhausted(budget))
    }

    /// Lets a task that ran out of reworks go on, if the policy now allows more.
    pub(super) fn reconsider(&mut self, id: TaskId) {
        let task = &self.state[id];
        let Stage::Decision(decision) = &task.stage else { return };
        let exhausted = matches!(**decision, Decision::Exhausted(_) | Decision::OutOfIterations);
        let setback = task.mishap.clone().or(task.setback.clone()).filter(|_| exhausted);
        if let Some(setback) = setback.filter(|it| self.exhaustion(id, it.budget()).is_none()) {
            let (role, repeated) = (Role::Worker, task.repeats > 0);
            self.record(Fact::SetBack { task: id, role, setback, charged: true, repeated });
            self.rework(id);
        }
    }
}
