//! One task, and how far it has come.

use std::sync::Arc;

use omac_evidence::{
    Candidate, CheckResult, Finding, Inspection, Ledger, Oid, Review, TrackedBlocker, Usage,
};
use omac_manifest::Node;
use serde::{Deserialize, Serialize};

use crate::{
    BranchId, Decision, Hold, Imported, JobId, Kind, Paper, Request, Retries, Role, Setback,
    WorkItem,
};

/// Names one task of one delivery, for good: it survives edits to the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(clippy::exhaustive_structs, reason = "it is only a number")]
pub struct TaskId(pub u32);

impl TaskId {
    /// The id as an index. Ids are dense, from 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a task is in its life cycle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// It has not begun, or a person has sent it back to the start.
    #[default]
    Todo,
    /// Its worker is running, or is next.
    Author,
    /// Its commands are being run on the change.
    Gate,
    /// Its reviewer is running, or is next.
    Review,
    /// It waits for a person.
    Decision(Arc<Decision>),
    /// It is in the merge queue.
    Land,
    /// It has landed.
    Done,
    /// A person gave it up.
    Abandoned,
}

impl Stage {
    /// Whether nothing more is to be done.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Done | Self::Abandoned)
    }
}

/// One task, and how far it has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Task {
    /// Its definition.
    pub node: Arc<Node>,
    /// What it has instead of a change, if it is a document or a judgment.
    pub paper: Option<Box<Paper>>,
    /// It is a repair or a fix that the delivery has added to the manifest's nodes.
    pub added: bool,
    /// The fixes that must end before it goes on.
    pub awaits: Vec<TaskId>,
    /// Where it lands.
    pub branch: BranchId,
    /// Where it is in its life cycle.
    pub stage: Stage,
    /// What holds it up in that stage.
    pub hold: Option<Arc<Hold>>,
    /// Why it waits for a person to release it, if it does.
    pub parked: Option<Arc<str>>,
    /// A person has released it.
    pub(crate) released: bool,
    /// How long it should take beside the others.
    pub(crate) weight: u32,
    /// The job that is running for it. There is never more than one.
    pub job: Option<JobId>,
    /// The reworks used since a person last gave it fresh ones.
    pub reworks: Retries,
    /// The work so far.
    pub candidate: Option<Arc<Candidate>>,
    /// The worker's own account of it.
    pub summary: Option<Arc<str>>,
    /// What the machine gate saw when it last ran on the candidate.
    pub checked: Arc<[CheckResult]>,
    /// What the integrity gates saw in the candidate.
    pub inspection: Option<Arc<Inspection>>,
    /// The latest review.
    pub review: Option<Arc<Review>>,
    /// Its blockers across rounds of review.
    pub ledger: Ledger,
    /// What was last wrong with the change.
    pub setback: Option<Arc<Setback>>,
    /// What was wrong with the last run of an agent, if it gave no result.
    pub mishap: Option<Arc<Setback>>,
    /// The commands that a person has waived, along with its review.
    pub waiver: Option<Vec<Arc<str>>>,
    /// Its latest landing, as an index into its branch's landings.
    pub landing: Option<usize>,
    /// What another tool knew about it.
    pub imported: Option<Imported>,
    /// What its agents have cost.
    pub spent: Usage,
    /// What the planner wrote for it.
    pub plan: Option<Arc<str>>,
    /// Its issue on a platform.
    pub work_item: Option<Arc<WorkItem>>,
    /// The last brief that its worker was given, which that job gets again if it is reissued.
    pub recalled: Option<(crate::JobId, Arc<str>)>,
    /// Its latest pull request.
    pub request: Option<Arc<Request>>,
    /// That request has been merged, or omac has closed it.
    pub(crate) request_ended: bool,
    /// A person has been told that someone closed that request, or pushed to it.
    pub(crate) request_stopped: bool,
    /// The commit that was last put forward as the request's head, for the present candidate.
    pub(crate) offer: Option<Oid>,
    /// A forge made its latest landing, which is still to be checked.
    pub(crate) unconfirmed: bool,
    /// How many of its reports of defects have not been ruled on.
    pub(crate) unruled: u32,
    /// The index of the first of those that came together.
    pub(crate) reported_from: usize,
    pub(crate) seats: [Seat; 3],
    /// How often its present worker has failed.
    pub(crate) strikes: u32,
    /// The worker that a person picked, or that it was escalated to.
    pub(crate) chosen: Option<Arc<str>>,
    /// Everyone who has written any of it, and so may not review it.
    pub(crate) authors: Vec<Arc<str>>,
    pub(crate) interrupted: Option<Oid>,
    /// Whether a worker has touched the change since it last failed.
    pub(crate) edited: bool,
    /// How often in a row it has failed in the same way without being touched.
    pub(crate) repeats: u32,
    pub(crate) silent_reviews: u32,
    /// Its worker has been asked to undo or justify a finding.
    pub(crate) justified: bool,
    pub(crate) gated: bool,
    pub(crate) approved: bool,
    /// How many landings its branch had when its author first started.
    pub(crate) since: Option<usize>,
    /// Other tasks' commands that it was shown to break.
    pub(crate) owes: Vec<Arc<str>>,
    /// The open blockers of a ledger that a person has closed, which the worker should still see.
    pub(crate) carried: Vec<TrackedBlocker>,
    pub(crate) note: Option<Arc<str>>,
    pub(crate) answer: Option<Arc<str>>,
}

/// Who plays a role on a task, and how often they have run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Seat {
    pub agent: Option<Arc<str>>,
    pub runs: u32,
}

/// No task has more than one of the roles that write documents.
fn seat_of(role: Role) -> usize {
    (role as usize).min(Role::Planner as usize)
}

impl Task {
    pub(crate) fn new(node: Arc<Node>, branch: BranchId) -> Self {
        Self {
            node,
            branch,
            paper: None,
            added: false,
            awaits: Vec::new(),
            unruled: 0,
            reported_from: 0,
            stage: Stage::Todo,
            hold: None,
            parked: None,
            released: false,
            weight: 1,
            job: None,
            reworks: Retries::default(),
            candidate: None,
            summary: None,
            checked: Arc::default(),
            inspection: None,
            review: None,
            ledger: Ledger::default(),
            setback: None,
            mishap: None,
            waiver: None,
            landing: None,
            imported: None,
            spent: Usage::default(),
            plan: None,
            work_item: None,
            recalled: None,
            request: None,
            request_ended: false,
            request_stopped: false,
            offer: None,
            unconfirmed: false,
            seats: Default::default(),
            strikes: 0,
            chosen: None,
            authors: Vec::new(),
            interrupted: None,
            edited: false,
            repeats: 0,
            silent_reviews: 0,
            justified: false,
            gated: false,
            approved: false,
            since: None,
            owes: Vec::new(),
            carried: Vec::new(),
            note: None,
            answer: None,
        }
    }

    /// The node's id.
    pub fn key(&self) -> &str {
        &self.node.id
    }

    /// What it is, unless it is a change.
    pub fn kind(&self) -> Option<Kind> {
        self.paper.as_ref().map(|paper| paper.kind)
    }

    /// The role that writes it.
    pub fn author(&self) -> Role {
        self.kind().map_or(Role::Worker, Kind::author)
    }

    /// Why it waits for a person, if it does.
    pub fn decision(&self) -> Option<&Decision> {
        if let Stage::Decision(why) = &self.stage { Some(why) } else { None }
    }

    /// The worker that a person picked, or that it was escalated to.
    pub fn chosen_worker(&self) -> Option<&str> {
        self.chosen.as_deref()
    }

    /// What the integrity gates found in the candidate.
    pub fn findings(&self) -> &[Finding] {
        self.inspection.as_ref().map_or(&[], |it| &it.findings)
    }

    /// How many runs there have been in `role`.
    pub fn runs(&self, role: Role) -> u32 {
        self.seat(role).runs
    }

    pub(crate) fn open_request(&self) -> Option<&Arc<Request>> {
        self.request.as_ref().filter(|_| !self.request_ended)
    }

    /// The index of its landing, if a forge has made that and it is still to be checked.
    pub(crate) fn arrival(&self) -> Option<usize> {
        self.landing.filter(|_| self.unconfirmed)
    }

    pub(crate) fn seat(&self, role: Role) -> &Seat {
        &self.seats[seat_of(role)]
    }

    pub(crate) fn seat_mut(&mut self, role: Role) -> &mut Seat {
        &mut self.seats[seat_of(role)]
    }

    pub(crate) fn has_command(&self, command: &str) -> bool {
        self.node.contract.commands().any(|own| **own == *command)
    }

    /// Whether it is held up, and nothing is wrong with its own work.
    pub(crate) fn is_only_held(&self) -> bool {
        self.hold.is_some() && self.decision().is_none()
    }

    /// Whether it has landed and is being reworked because that broke something.
    pub(crate) fn is_repairing(&self) -> bool {
        self.landing.is_some() && !self.stage.is_final()
    }

    /// Whether its change is on `branch`, so that its commands must hold there.
    pub(crate) fn stands_on(&self, branch: BranchId) -> bool {
        self.branch == branch && (self.stage == Stage::Done || self.is_repairing())
    }

    /// Gives fresh budgets and a fresh ledger. The work so far stays.
    pub(crate) fn begin_afresh(&mut self) {
        let open = std::mem::take(&mut self.ledger).open();
        if !open.is_empty() {
            self.carried = open;
        }
        self.reworks = Retries::default();
        (self.repeats, self.strikes) = (0, 0);
        self.silent_reviews = 0;
        (self.approved, self.justified) = (false, false);
        self.review = None;
        self.waiver = None;
        self.hold = None;
    }
}
