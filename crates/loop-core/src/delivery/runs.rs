//! Judging how an agent's run ended.

use omac_evidence::{Defect, Review, Verdict};

use super::agents::Turn;
use super::{Admit, Delivery};
use crate::{AgentEnd, AgentRun, Decision, Fact, Hold, Role, Setback, Stage, TaskId};

impl Delivery {
    pub(super) fn agent_ended(&mut self, id: TaskId, turn: Turn, run: AgentRun) {
        let unmetered = run.end.is_answer() && !self.state.policy().caps.can_measure(run.usage);
        if let Some(work) = &run.work {
            self.note_base(id, &work.base);
        }
        self.judge_run(id, &turn, run);
        if unmetered {
            self.hold(id, Hold::Unmetered(turn.agent));
        }
    }

    fn judge_run(&mut self, id: TaskId, turn: &Turn, run: AgentRun) {
        let role = turn.role;
        let (writes, paper) = (role == self.state[id].author(), self.state[id].paper.is_some());
        let setback = match run.end {
            // It is run again at no cost, unless this run is over.
            AgentEnd::Interrupted | AgentEnd::NotStarted => return,
            // The signal that stopped omac may have reached the agent first.
            AgentEnd::Failed { .. } if self.admit == Admit::Nothing => return,
            AgentEnd::Outage { reason, retry_after_ms } => {
                return self.pause(&turn.agent, reason, retry_after_ms);
            }
            AgentEnd::Denied { reason } => {
                self.hold(id, Hold::Login(reason));
                return self.stop();
            }
            AgentEnd::Failed { reason, tail } => Setback::RunFailed { reason, tail },
            AgentEnd::Malformed { errors } => Setback::Malformed { errors },
            AgentEnd::Planned(_) if role == Role::Planner && !paper => return,
            AgentEnd::Wrote(draft) if writes && paper => match self.drafted(id, &draft, turn.asked)
            {
                Some(setback) => setback,
                None => return,
            },
            AgentEnd::Reviewed(review) if role == Role::Reviewer => {
                let errors = review.faults(&turn.obligations, &self.state[id].ledger.open());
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
}
