//! What is particular to papers in the life cycle: their order, their gate and their landing.

use std::sync::Arc;

use omac_evidence::{Draft, Obligation};
use omac_manifest::build;

use super::{Admit, Delivery, Owner, Then};
use crate::{
    Assignment, BranchId, Decision, DeskJob, Fact, Focus, Goal, Hold, Job, Kind, Millis, Published,
    Role, Setback, Stage, Target, TaskId, Vetted, Work,
};

/// What the reviewer of any paper must answer.
const OBLIGATIONS: [(&str, &str); 5] = [
    ("plan:open-decisions", "It leaves no decision open that a worker would have to guess at."),
    ("plan:scope", "It covers all that its sources ask for, and nothing else."),
    ("plan:assumptions", "It states what it assumes, and that is true of this repository."),
    ("plan:dependencies", "What each part needs exists, or is made before it."),
    (
        "plan:acceptance-can-fail",
        "Its checks and flows would fail if the work were wrong or absent.",
    ),
];

impl Delivery {
    /// Says which tasks this run is for. Call it before the run begins.
    pub fn focus(&mut self, focus: Focus) {
        self.focus = focus;
        self.wake_all();
    }

    /// Takes up a goal, which a run with [`Focus::Planning`] takes to a published manifest. If its
    /// text or its design differs from the goal before, planning starts again.
    pub fn aim(&mut self, now: Millis, goal: Goal, target: &Target) {
        self.set_time(now);
        let before = self.state.goal().cloned();
        if before.as_ref().is_some_and(|it| it.text != goal.text || it.design != goal.design) {
            for kind in [Kind::Plan, Kind::Acceptance, Kind::Decompose] {
                self.withdraw(kind);
            }
        }
        let branch = self.target(None, target);
        if self.state.goal.as_ref().is_none_or(|it| *it.0 != goal || it.1 != branch) {
            self.record(Fact::Aimed { goal: Arc::new(goal), branch });
            self.wake_all();
        }
    }

    /// Gives up the task of this kind, if there is one.
    pub(super) fn withdraw(&mut self, kind: Kind) {
        if let Some(id) =
            self.state.paper(kind).filter(|&id| self.state[id].stage != Stage::Abandoned)
        {
            self.supersede(id);
            self.move_to(id, Stage::Abandoned);
        }
    }

    /// Has the task of this kind begin, or begin anew.
    pub(super) fn assign(
        &mut self,
        kind: Kind,
        branch: BranchId,
        assignment: Assignment,
    ) -> TaskId {
        self.state.paper(kind).inspect(|&id| self.supersede(id));
        let task = self.state.paper(kind).unwrap_or(self.state.next_task());
        self.record(Fact::Assigned { task, kind, branch, assignment: Arc::new(assignment) });
        self.woken.push(task);
        task
    }

    /// Begins whichever paper is due.
    pub(super) fn run_papers(&mut self) {
        if !matches!(self.admit, Admit::Everything | Admit::NoNewAgents) {
            return;
        }
        match (self.focus, self.state.planning(), &self.state.goal) {
            (Focus::Nodes, ..) => self.run_acceptance(),
            (Focus::Planning, Some(kind), &Some((_, branch))) => {
                match self.state.paper(kind).map(|id| (id, &self.state[id].stage)) {
                    None | Some((_, Stage::Abandoned)) => {
                        self.assign(kind, branch, Assignment::default());
                    }
                    Some((id, _)) => self.review_waiting(id),
                }
            }
            _ => {}
        }
    }

    /// Lets a paper go on that waits for a person whom the goal no longer asks for.
    fn review_waiting(&mut self, id: TaskId) {
        let asks = self.state.goal().is_some_and(|goal| goal.confirm);
        match self.state[id].decision() {
            Some(Decision::Confirmation) if !asks => self.move_to(id, Stage::Land),
            Some(Decision::Questions) if !asks => self.move_to(id, Stage::Author),
            _ => {}
        }
    }

    pub(super) fn paper_obligations(&self, id: TaskId) -> Vec<Obligation> {
        let usual = OBLIGATIONS.map(|(id, requirement)| {
            build!(Obligation {
                obligation_id: id.into(),
                category: "plan".into(),
                requirement: requirement.into()
            })
        });
        let vetted = self.state[id].paper.iter().flat_map(|paper| &paper.vetted);
        usual.into_iter().chain(vetted.flat_map(|it| it.obligations.clone())).collect()
    }

    /// Moves the task on after its author's answer, or says what is wrong with that. `asked` is
    /// whether it had put questions before.
    pub(super) fn drafted(&mut self, id: TaskId, draft: &Draft, asked: bool) -> Option<Setback> {
        let malformed = |error: &str| Some(Setback::Malformed { errors: vec![error.into()] });
        match self.state[id].kind() {
            Some(Kind::FinalAcceptance) => return self.flows_judged(id, draft),
            _ if !draft.text.trim().is_empty() => self.move_to(id, Stage::Gate),
            Some(Kind::Plan) if !draft.questions.is_empty() && asked => {
                return malformed("its questions have been settled: write the design");
            }
            Some(Kind::Plan) if !draft.questions.is_empty() => {
                // With nobody to ask, the defaults stand and the planner goes on.
                if self.state.goal().is_some_and(|goal| goal.confirm) {
                    self.ask_person(id, Decision::Questions);
                }
            }
            _ => return malformed("the document is blank: write it"),
        }
        None
    }

    /// Starts the step of a paper that needs no agent: its gate, or its landing.
    pub(super) fn start_desk(&mut self, id: TaskId, kind: Kind) {
        let task = &self.state[id];
        let lands = task.stage == Stage::Land;
        let (work, job): (_, fn(_) -> _) = match (kind, lands) {
            (Kind::FinalAcceptance, _) => return self.run_flows(id),
            (Kind::Repair, true) => return self.add_repairs(id),
            (_, true) => (Work::Publish, Job::Publish),
            (_, false) => (Work::Vet, Job::Vet),
        };
        let Some(brief) = self.state.brief(id).filter(|brief| brief.draft.is_some()) else {
            return self.move_to(id, Stage::Author);
        };
        let job = job(DeskJob {
            id: self.state.next_job(),
            target: self.state[task.branch].target.clone(),
            brief: Arc::new(brief),
            limit_ms: self.state.policy().check_ms,
        });
        self.start(Owner::task(id), work, job, if lands { Then::Publish } else { Then::Vet });
    }

    pub(super) fn vetted(&mut self, id: TaskId, vetted: &Vetted) {
        let Some(paper) = &self.state[id].paper else { return };
        let mut errors = vetted.errors.clone();
        if errors.is_empty() {
            errors.extend(match (paper.kind, &vetted.amendment) {
                (Kind::Repair, _) => self.repair_fault(&vetted.nodes),
                (Kind::Amendment, Some(it)) => self.state.impact(it).err().map(|it| it.to_string()),
                (Kind::Amendment, None) => Some("it is not an amendment".into()),
                _ => None,
            });
        }
        if !errors.is_empty() {
            self.send_back(id, Setback::Invalid { errors });
        } else if !vetted.advice.is_empty() && !paper.advised {
            self.spare(id, Setback::Advised { advice: vetted.advice.clone() });
        } else {
            self.pass_gate(id);
        }
    }

    /// Sends a task back to its author at no cost.
    pub(super) fn spare(&mut self, task: TaskId, setback: Setback) {
        let (role, setback) = (Role::Worker, Arc::new(setback));
        self.record(Fact::SetBack { task, role, setback, charged: false, repeated: false });
        self.move_to(task, Stage::Author);
    }

    pub(super) fn published(&mut self, id: TaskId, published: Published) {
        match published {
            Published::Written => self.move_to(id, Stage::Done),
            Published::Obstructed { reason } => self.hold(id, Hold::Obstructed(reason)),
        }
    }
}
