//! Starting agents, and briefing them.

use std::sync::Arc;

use omac_evidence::{Obligation, obligations};

use super::{Admit, Delivery, Owner, Then};
use crate::{AgentJob, Decision, Hold, Job, JobId, Role, Setback, Stage, TaskId, Work};

/// What a running agent has been asked, which its answer is judged by.
#[derive(Debug)]
pub(super) struct Turn {
    pub role: Role,
    pub agent: Arc<str>,
    /// What a reviewer must answer.
    pub obligations: Vec<Obligation>,
    /// A planner has put its questions already.
    pub asked: bool,
}

impl Delivery {
    /// Starts the agent that the task's stage calls for.
    pub(super) fn start_agent(&mut self, id: TaskId) {
        if self.park_if_live(id) {
            return;
        }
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
            // This run may have fewer slots than the one that crashed.
            if !admitted || self.queues.agents >= self.state.policy().slots() {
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
            agent: agent.clone(),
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
            memory: task.recalled.clone().filter(|it| it.0 == job).map(|it| it.1),
            work_item: task.work_item.clone(),
            request: task.open_request().cloned(),
            allowance: policy.caps.less(self.spending()),
            note: for_worker(&task.note),
            answer: for_worker(&task.answer),
            reworks: task.reworks,
            limit_ms: policy.agent_ms,
        };
        let asked = task.paper.as_ref().is_some_and(|paper| !paper.questions.is_empty());
        (Job::Agent(Box::new(job)), Then::Agent(Turn { role, agent, obligations, asked }))
    }
}
