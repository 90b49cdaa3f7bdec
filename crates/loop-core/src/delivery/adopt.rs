//! Taking up a plan, or an edited one.

use std::sync::Arc;

use omac_manifest::{Contract, Node, Plan, build};

use super::{Delivery, Lane};
use crate::setback::few;
use crate::{BranchId, Decision, Fact, Imported, Millis, Stage, Target, Task, TaskId};

/// Why a plan was not taken up. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AdoptError {
    /// These nodes have landed, and the plan changes them, drops them or gives them another target.
    #[error(
        "a node that has landed cannot be changed, removed or given another target: {}. Put it \
         back as it was, and add a new node for the further work",
        few(.0)
    )]
    Landed(Vec<String>),
    /// The plan changes a node that may or may not have landed.
    #[error(
        "node {0} was landing when omac stopped; run the manifest once as it was, then edit it"
    )]
    InDoubt(String),
}

impl Delivery {
    /// Takes up `plan`. Its nodes land on their `pr_base`, or else on `default`.
    ///
    /// An unfinished node that has changed keeps its work and gets fresh budgets. It goes back to
    /// its worker, or only to the machine gate if nothing but the way to verify it has changed.
    pub fn adopt(&mut self, now: Millis, plan: &Plan, default: &Target) -> Result<(), AdoptError> {
        self.set_time(now);
        let branch_of = |node: &'_ Node| node.contract.pr_base.clone();
        let mut kept = vec![false; self.state.next_task().index()];
        let mut frozen = Vec::new();
        let mut changes = Vec::with_capacity(plan.nodes().len());
        for node in plan.nodes() {
            let id = self.state.known(&node.id);
            let Some((id, task)) = id.map(|id| (id, &self.state[id])) else {
                changes.push((None, true));
                continue;
            };
            kept[id.index()] = true;
            let branch = node.contract.pr_base.as_ref().unwrap_or(&default.branch);
            let moved = self.state[task.branch].target.branch != *branch;
            let changed = moved || task.node != *node;
            let redone =
                moved || (changed && apart_from_flows(node) != apart_from_flows(&task.node));
            if (redone && task.stage == Stage::Done) || (moved && task.is_repairing()) {
                frozen.push(node.id.clone());
            }
            changes.push((Some(id), changed));
            if changed {
                self.refuse_in_doubt(id)?;
            }
        }
        let rest = self.state.tasks().map(|it| it.0).filter(|id| !kept[id.index()]);
        let (added, dropped): (Vec<_>, Vec<_>) = rest.partition(|&id| self.state[id].added);
        for &id in &dropped {
            self.refuse_in_doubt(id)?;
            let task = &self.state[id];
            let needed = self.state.graph.of(id).dependants.iter().any(|it| added.contains(it));
            if task.stands_on(task.branch) || needed {
                frozen.push(task.key().into());
            }
        }
        if !frozen.is_empty() {
            return Err(AdoptError::Landed(frozen));
        }

        let before = self.output.records.len();
        let mut order = Vec::with_capacity(changes.len());
        for (node, (id, changed)) in plan.nodes().iter().zip(changes) {
            let branch = self.target(branch_of(node), default);
            order.push(id.unwrap_or(self.state.next_task()));
            if changed {
                self.define(id, node.clone(), branch);
            }
        }
        order.extend(added);
        for task in dropped {
            self.supersede(task);
            // A run lifts only the holds of planned tasks, and this one may be put back.
            if self.state[task].hold.is_some() {
                self.record(Fact::Held { task, hold: None });
            }
        }
        if self.output.records.len() > before || order != self.state.graph.order {
            self.replan(order);
        }
        Ok(())
    }

    /// Orders the plan anew, by these weights.
    pub(crate) fn reorder(&mut self, now: Millis, weights: Vec<(TaskId, u32)>) {
        self.set_time(now);
        self.record(Fact::Weighed { weights });
        self.replan(self.state.graph.order.clone());
    }

    fn replan(&mut self, order: Vec<TaskId>) {
        self.record(Fact::Planned { order });
        for lane in &mut self.lanes {
            (lane.seen, lane.settled, lane.commands) = (false, false, None);
        }
        self.wake_all();
    }

    /// Adds repairs to the plan. Their ids are new, and their prerequisites are known.
    pub(super) fn add_nodes(&mut self, nodes: Vec<Node>, branch: BranchId) {
        let mut order = self.state.graph.order.clone();
        order.extend(nodes.into_iter().map(|node| self.add_node(node, branch)));
        self.replan(order);
    }

    /// Defines a node that no manifest has. A new plan, or a ruling, must then take it in.
    pub(super) fn add_node(&mut self, node: Node, branch: BranchId) -> TaskId {
        let task = self.state.next_task();
        self.define(None, Arc::new(node), branch);
        self.record(Fact::Added { task });
        self.lanes.iter_mut().for_each(|lane| lane.settled = false);
        task
    }

    /// Takes over what another tool knew about a task that has not begun here. `stage` says where
    /// it stands: done, abandoned, or anything else for unfinished.
    pub fn import(&mut self, now: Millis, task: TaskId, origin: Imported, stage: Stage) {
        self.set_time(now);
        if self.state.graph.of(task).planned && self.state[task].since.is_none() {
            self.record(Fact::Imported { task, origin });
            if stage.is_final() {
                self.move_to(task, stage);
            }
        }
    }

    pub(super) fn is_in_doubt(&self, task: TaskId) -> bool {
        self.state[self.state[task].branch].in_doubt.iter().any(|it| it.task == task)
    }

    fn refuse_in_doubt(&self, task: TaskId) -> Result<(), AdoptError> {
        if self.is_in_doubt(task) {
            return Err(AdoptError::InDoubt(self.state[task].key().into()));
        }
        Ok(())
    }

    /// The branch called `name`, or the default one, made a target if it is none yet.
    pub(super) fn target(&mut self, name: Option<String>, default: &Target) -> BranchId {
        let name = name.filter(|name| *name != default.branch);
        let named = name.map(|branch| Target { branch, cut_from: None });
        let target = named.as_ref().unwrap_or(default);
        let known = self.state.branches().find(|(_, it)| it.target.branch == target.branch);
        let branch = match known {
            Some((branch, known)) if *known.target == *target => return branch,
            Some((branch, _)) => branch,
            None => {
                self.lanes.push(Lane::default());
                BranchId(self.state.branches().len() as u32)
            }
        };
        self.record(Fact::Targeted { branch, target: Arc::new(target.clone()) });
        branch
    }

    fn define(&mut self, id: Option<TaskId>, node: Arc<Node>, branch: BranchId) {
        let Some(task) = id else {
            return self.record(Fact::Defined { task: self.state.next_task(), node, branch });
        };
        let restart = restart_at(&self.state[task], &node, branch);
        if restart.is_some() {
            self.supersede(task);
            self.record(Fact::Renewed { task });
        }
        self.record(Fact::Defined { task, node, branch });
        if let Some(stage) = restart {
            self.move_to(task, stage);
        }
    }
}

/// A node without its part in the acceptance document, which may be corrected after it has landed.
fn apart_from_flows(node: &Node) -> Node {
    let mut node = node.clone();
    let contract = &mut node.contract;
    for flows in
        [&mut contract.acceptance, &mut contract.acceptance_claims, &mut contract.acceptance_refs]
    {
        flows.clear();
    }
    contract.acceptance_contributions.clear();
    contract.integration_gates.iter_mut().for_each(|gate| gate.acceptance_refs.clear());
    node
}

/// Where a task must begin again when its definition becomes `new`, if it must.
fn restart_at(task: &Task, new: &Node, branch: BranchId) -> Option<Stage> {
    let old = &*task.node;
    let as_before = |new: &Node| {
        build!(Node {
            title: old.title.clone(),
            risk: old.risk.clone(),
            gate: old.gate.clone(),
            ..new.clone()
        })
    };
    let begun = task.since.is_some() || task.stage != Stage::Todo;
    let same_branch = task.branch == branch;
    if !begun || task.stage.is_final() || (same_branch && as_before(new) == *old) {
        return None;
    }
    let verified_as_before = build!(Node {
        reviewer: old.reviewer.clone(),
        contract: build!(Contract {
            verification_commands: old.contract.verification_commands.clone(),
            integration_gates: old.contract.integration_gates.clone(),
            coverage_gate: old.contract.coverage_gate,
            scope_paths: old.contract.scope_paths.clone(),
            supersedes: old.contract.supersedes.clone(),
            held_out: old.contract.held_out.clone(),
            require_proof: old.contract.require_proof,
            ..new.contract.clone()
        }),
        ..as_before(new)
    });
    let delivered = match &task.stage {
        Stage::Gate | Stage::Review | Stage::Land => true,
        Stage::Decision(why) => match **why {
            Decision::Asked(_) => false,
            // The mishap is the reviewer's, if the change got as far as that.
            Decision::NoVerdict => task.gated,
            _ => task.mishap.is_none(),
        },
        _ => false,
    };
    let whole = task.candidate.as_ref().is_some_and(|it| it.unresolved.is_empty());
    let same_work = apart_from_flows(&verified_as_before) == apart_from_flows(old);
    let recheck = same_branch && delivered && whole && same_work;
    Some(if recheck { Stage::Gate } else { Stage::Todo })
}
