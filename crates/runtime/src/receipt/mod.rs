//! Signed receipts: making one from a delivery's journal, and checking one against a repository.

mod caveats;
mod gather;
mod keys;
mod node;
mod planning;
mod verify;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use omac_core::{BranchId, State, TaskId};
use omac_evidence::CheckResult;
pub use omac_evidence::receipt::*;
use omac_manifest::{EngineKind, Manifest, Plan, build, save_atomically};

pub use self::caveats::caveats;
use self::gather::Gathered;
pub use self::verify::{Verified, VerifyOptions};
use crate::project::CONFIG;
use crate::view::Snapshot;
use crate::{Error, Journal, Project, Result};

/// A receipt that has been signed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Exported {
    /// What it says.
    pub receipt: Receipt,
    /// The key that verifies it.
    pub key: PublicKey,
    /// The text of its file.
    pub envelope: Vec<u8>,
}

impl Project {
    /// Signs a delivery's [receipt](Self::receipt) with the user's key, which is made if there is
    /// none.
    pub fn sign_receipt(&self, manifest: &Path) -> Result<Exported> {
        let statement = Statement::from(self.receipt(manifest)?);
        let key = self.signing_key()?;
        let envelope = seal(&statement, &key)
            .map_err(|why| Error::Request(format!("the receipt cannot be written: {why}")))?;
        Ok(Exported { receipt: statement.predicate, key: key.public(), envelope })
    }

    /// [Signs](Self::sign_receipt) a delivery's receipt, and writes it to `file`.
    pub fn export_receipt(&self, manifest: &Path, file: &Path) -> Result<Exported> {
        let exported = self.sign_receipt(manifest)?;
        let is_in =
            |it: PathBuf| Some(file.canonicalize().ok()?.starts_with(it.canonicalize().ok()?));
        for (what, place) in [
            ("the manifest", Some(manifest.into())),
            ("the config", Some(self.root().join(CONFIG))),
            ("your signing key", self.key_file()),
            (
                "one of omac's records",
                self.repository().ok().map(|it| it.common_dir().join("omac")),
            ),
        ] {
            if place.and_then(is_in) == Some(true) {
                return Err(Error::Request(format!("the output file is {what}; name another")));
            }
        }
        let text = &exported.envelope;
        // A device or a pipe is written to, and not replaced.
        let is_special = file.metadata().is_ok_and(|it| !it.is_file());
        let written =
            if is_special { std::fs::write(file, text) } else { save_atomically(file, text) };
        written.map_err(Error::at(file))?;
        Ok(exported)
    }

    /// What a delivery's journal shows so far, once its chain has been checked.
    pub fn receipt(&self, manifest: &Path) -> Result<Receipt> {
        let manifest = self.parse(manifest)?;
        let mut gathered = Gathered::default();
        let journal = self.readable(&manifest.path)?;
        let (state, head) = Journal::follow(&journal, |entry, state| {
            gathered.follow(entry, state);
            ControlFlow::Continue(())
        })?;
        // An edit that no run has taken up can make it unfinished, and changes nothing else.
        let today = self.snapshot(&manifest, state.clone())?;
        let state = if state.is_empty() { &today.state } else { &state };
        let overview = state.overview();
        let complete = overview.converged && today.overview.converged;

        let left = state.all_tasks().filter(|(id, task)| state.find(task.key()) != Some(*id));
        let mut nodes = Vec::new();
        for (id, task) in state.tasks().chain(left) {
            let planned = state.find(task.key()) == Some(id);
            let status = if planned { overview.status(id).as_str() } else { "removed" };
            let history = std::mem::take(gathered.node(id));
            if planned || !history.agents.is_empty() {
                let branch = state[task.branch].target.branch.clone();
                nodes.push((
                    id,
                    build!(Node { status: status.into(), branch, ..node::finish(history, task) }),
                ));
            }
        }
        add_landings(&mut nodes, state, &mut gathered);
        let documents = planning::documents(state, &overview, &mut gathered);
        let acceptance = planning::acceptance(state, gathered.scripts.take());
        let branches = state.branches().filter_map(|(id, _)| self.branch(id, state, &mut gathered));
        let name = manifest.meta.name.clone().unwrap_or_else(|| {
            manifest.path.file_stem().unwrap_or_default().to_string_lossy().into()
        });
        Ok(build!(Receipt {
            omac: env!("CARGO_PKG_VERSION").into(),
            goal: self.goal_of(&manifest, state).unwrap_or_else(|| name.clone()),
            name,
            complete,
            unfinished: if complete { Vec::new() } else { why_unfinished(&today) },
            plan: plan_digest(state),
            journal: build!(JournalHead {
                records: head.records,
                head: head.hash(),
                at: state.now()
            }),
            usage: state.spent(),
            branches: branches.collect(),
            nodes: nodes.into_iter().map(|(_, node)| node).collect(),
            documents,
            acceptance,
            defects: planning::defects(state),
            amendments: planning::amendments(state),
            simulated: gathered.simulated || self.config.engine == EngineKind::Mock,
            sandboxes: gathered.sandboxes,
            setup: self.config.checkout.setup.clone().unwrap_or_default(),
        }))
    }

    pub(crate) fn goal_of(&self, manifest: &Manifest, state: &State) -> Option<String> {
        let only = state.tasks().next().filter(|_| state.tasks().len() == 1);
        let objective = only.map(|(_, task)| task.node.contract.objective.clone());
        let stated = manifest.meta.extra.get("goal").and_then(|it| it.as_str()).map(Into::into);
        let planned = state.goal().map(|goal| goal.text.to_string());
        planned.or(stated).or_else(|| manifest.meta.title.clone()).or(objective)
    }

    fn branch(&self, id: BranchId, state: &State, gathered: &mut Gathered) -> Option<Branch> {
        let branch = &state[id];
        let last = branch.standing(0).next_back().map(|(_, landing)| landing);
        let commit = branch.closed.as_ref().map(|it| &it.commit).or(last.map(|it| &it.commit))?;
        // Someone else may have made the final commit.
        let tree = last.filter(|it| it.commit == *commit).map(|it| it.tree.clone());
        Some(build!(Branch {
            name: branch.target.branch.clone(),
            commit: commit.clone(),
            tree: tree.or_else(|| self.repository().ok()?.find_tree_of(commit)),
            closing: gathered.closings.remove(&id).filter(|_| branch.closed.is_some()),
        }))
    }
}

fn add_landings(nodes: &mut [(TaskId, Node)], state: &State, gathered: &mut Gathered) {
    let mut by_task: std::collections::HashMap<_, _> =
        nodes.iter_mut().map(|(id, node)| (*id, &mut node.landings)).collect();
    for (_, landing) in state.branches().flat_map(|(_, branch)| branch.standing(0)) {
        if let Some(landings) = by_task.get_mut(&landing.task) {
            landings.extend(gathered.landed.remove(&landing.commit));
        }
    }
}

fn plan_digest(state: &State) -> PlanDigest {
    // Replaying has shown that they form a plan.
    let plan = Plan::new(state.tasks().map(|(_, task)| (*task.node).clone()));
    let sha256 = plan.map(|plan| plan.digest()).unwrap_or_default();
    build!(PlanDigest { sha256, nodes: state.tasks().len() as u64 })
}

fn why_unfinished(today: &Snapshot) -> Vec<String> {
    let codes = today.overview.attention.iter().map(|it| it.reason_code.to_string());
    let codes: std::collections::BTreeSet<_> = codes.collect();
    let all_final = today.state.tasks().all(|(_, task)| task.stage.is_final());
    let unclosed = (all_final && codes.is_empty())
        .then(|| "its closing run or final acceptance has not passed".into());
    [today.summary()].into_iter().chain(codes).chain(unclosed).collect()
}

fn without_output(result: &CheckResult) -> CheckResult {
    build!(CheckResult { tail: String::new(), log: None, ..result.clone() })
}
