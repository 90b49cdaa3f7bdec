//! Rounds of final acceptance, and the repairs between them.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_evidence::{Draft, FlowResult};
use omac_manifest::{Node, Plan, build};

use super::{Checklist, Delivery, Judge, Owner};
use crate::{
    Assignment, BranchId, Decision, Fact, Flows, Kind, Millis, Round, Setback, Stage, TaskId,
};

impl Delivery {
    /// Says what the final commit must pass before the delivery is done. Call it after
    /// [`adopt`](Self::adopt). Other flows than before void the results, and allow fresh repairs.
    pub fn expect(&mut self, now: Millis, flows: Option<Flows>) {
        self.set_time(now);
        let flows = flows.and_then(|flows| {
            let branches =
                || self.state.tasks().map(|it| it.1).filter(|it| !it.added).map(|it| it.branch);
            let named =
                |id: &BranchId| Some(&self.state[*id].target.branch) == flows.branch.as_ref();
            let branch = branches().find(named).or_else(|| branches().last())?;
            Some((Arc::new(flows), branch))
        });
        let meaning = |flows: &Option<(Arc<Flows>, BranchId)>| {
            flows.as_ref().map(|(flows, branch)| (flows.digest.clone(), *branch))
        };
        if meaning(&flows) != meaning(&self.state.acceptance().flows) {
            self.withdraw(Kind::FinalAcceptance);
            self.withdraw(Kind::Repair);
            self.record(Fact::Expected { flows });
            self.lanes.iter_mut().for_each(|lane| lane.settled = false);
        }
    }

    /// Whether every node has ended, and this run has seen each closing run stand.
    pub(super) fn is_settled(&self) -> bool {
        self.state.graph.unfinished == 0 && self.lanes.iter().all(|lane| lane.settled)
    }

    /// Judges a final commit that has not been judged, and has a failed one repaired.
    pub(super) fn run_acceptance(&mut self) {
        let acceptance = self.state.acceptance();
        let (Some(commit), &Some((_, branch))) = (self.state.final_commit(), &acceptance.flows)
        else {
            return;
        };
        if !self.is_settled() || acceptance.holds_on(commit) {
            return;
        }
        let assignment = Assignment { commit: Some(commit.clone()), ..Assignment::default() };
        match acceptance.round_on(commit) {
            None => self.judge_flows(branch, assignment),
            Some(_) => self.repair_flows(branch, assignment),
        }
    }

    fn judge_flows(&mut self, branch: BranchId, assignment: Assignment) {
        if let Some(judge) = self.open_paper(Kind::FinalAcceptance) {
            return self.woken.push(judge);
        }
        self.withdraw(Kind::Repair);
        let judge = self.assign(Kind::FinalAcceptance, branch, assignment);
        self.move_to(judge, Stage::Gate);
    }

    /// Has a repair planned or, if there may be none, asks a person.
    fn repair_flows(&mut self, branch: BranchId, assignment: Assignment) {
        if let Some(repair) = self.open_paper(Kind::Repair) {
            return self.woken.push(repair);
        }
        let (acceptance, asking) =
            (self.state.acceptance(), self.open_paper(Kind::FinalAcceptance));
        let rounds = self.state.policy().acceptance_rounds;
        if !acceptance.repaired && acceptance.repairs.saturating_add(1) < rounds {
            asking.inspect(|&judge| self.move_to(judge, Stage::Done));
            self.assign(Kind::Repair, branch, assignment);
        } else if asking.is_none() {
            // There is none if the branch has been moved away from this commit and back.
            let judge = self.current_paper(Kind::FinalAcceptance);
            let judge =
                judge.unwrap_or_else(|| self.assign(Kind::FinalAcceptance, branch, assignment));
            self.ask_person(judge, Decision::NotAccepted);
        }
    }

    /// The paper of this kind, if it is about the final commit.
    fn current_paper(&self, kind: Kind) -> Option<TaskId> {
        let id = self.state.paper(kind)?;
        self.state.is_current(self.state[id].paper.as_ref()?).then_some(id)
    }

    /// The same, unless it has ended.
    fn open_paper(&self, kind: Kind) -> Option<TaskId> {
        self.current_paper(kind).filter(|&id| !self.state[id].stage.is_final())
    }

    /// Runs the flows' scripts.
    pub(super) fn run_flows(&mut self, id: TaskId) {
        let flows = self.state.acceptance().flows.iter().flat_map(|it| &it.0.flows);
        let list = Checklist::of(flows.filter_map(|flow| flow.command.as_ref()));
        if let Some(commit) = self.state.final_commit().cloned() {
            self.check(Owner::task(id), commit, list, Judge::Flows);
        }
    }

    pub(super) fn flows_ran(&mut self, id: TaskId) {
        match self.state.observed_flows(id) {
            (results, open) if open.is_empty() => self.conclude(id, results),
            _ => self.move_to(id, Stage::Author),
        }
    }

    /// Takes in an acceptor's results for the flows that no script has settled.
    pub(super) fn flows_judged(&mut self, id: TaskId, draft: &Draft) -> Option<Setback> {
        let (mut results, open) = self.state.observed_flows(id);
        let errors = draft.result_faults(&open, |id| results.iter().any(|it| it.id == id));
        if !errors.is_empty() {
            return Some(Setback::Malformed { errors });
        }
        let said =
            draft.results.iter().map(|it| build!(FlowResult { observed: false, ..it.clone() }));
        // What omac saw comes last, so that it prevails.
        results.splice(..0, said);
        self.conclude(id, results);
        None
    }

    fn conclude(&mut self, id: TaskId, results: Vec<FlowResult>) {
        let acceptance = self.state.acceptance();
        let commit = self.state[id].paper.as_ref().and_then(|it| it.assignment.commit.clone());
        let (Some((flows, _)), Some(commit)) = (&acceptance.flows, commit) else { return };
        let before = acceptance.rounds.last().into_iter().flat_map(|round| &round.results);
        let before: BTreeMap<_, _> = before.map(|it| (&it.id, it.passed)).collect();
        let by_id: BTreeMap<_, _> = results.iter().map(|it| (&it.id, it)).collect();
        let results = flows.flows.iter().filter_map(|flow| by_id.get(&flow.id)).map(|&result| {
            let regressed = !result.passed && before.get(&result.id) == Some(&true);
            build!(FlowResult { regressed, ..result.clone() })
        });
        let round = Round { commit, digest: flows.digest.clone(), results: results.collect() };
        self.record(Fact::Judged { round: Arc::new(round) });
        self.move_to(id, Stage::Done);
        // The branch may have moved meanwhile.
        self.lanes.iter_mut().for_each(|lane| lane.settled = false);
    }

    /// Why `nodes` cannot be added to the plan, if they cannot.
    pub(super) fn repair_fault(&self, nodes: &[Node]) -> Option<String> {
        if let Some(node) = nodes.iter().find(|node| self.state.known(&node.id).is_some()) {
            return Some(format!("the id `{}` has been used: give the new node another", node.id));
        }
        // Nobody reviews a repair's contracts, so they may not excuse any check.
        if let Some(node) = nodes.iter().find(|node| !node.contract.supersedes.is_empty()) {
            return Some(format!(
                "`{}` has `supersedes`, which takes an amendment: drop it",
                node.id
            ));
        }
        let planned = self.state.tasks().map(|(_, task)| Node::clone(&task.node));
        Plan::new(planned.chain(nodes.iter().cloned())).err().map(|error| error.to_string())
    }

    pub(super) fn add_repairs(&mut self, id: TaskId) {
        let task = &self.state[id];
        let vetted = task.paper.as_ref().and_then(|paper| paper.vetted.clone()).unwrap_or_default();
        // The plan may have been edited since the gate.
        if let Some(error) = self.repair_fault(&vetted.nodes) {
            return self.send_back(id, Setback::Invalid { errors: vec![error] });
        }
        self.add_nodes(vetted.nodes.clone(), task.branch);
        self.move_to(id, Stage::Done);
    }
}
