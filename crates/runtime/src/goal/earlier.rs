//! Finding what earlier runs made of a goal.

use std::path::PathBuf;

use omac_core::evidence::Oid;
use omac_core::{Landing, Stage, State};
use omac_manifest::EngineKind;

use super::saved::{Start, manifest_path};
use super::{Choices, GoalRequest, NODE, Saved, Standing, name};
use crate::folder::Folder;
use crate::{Error, Journal, Project, Result};

/// A delivery that an earlier `omac run` began.
pub(super) struct Earlier {
    pub saved: Saved,
    pub state: State,
}

impl Earlier {
    pub fn is_abandoned(&self) -> bool {
        self.state.find(NODE).is_some_and(|task| self.state[task].stage == Stage::Abandoned)
    }
}

/// The latest commit that a goal landed as.
pub(super) fn landing(state: &State) -> Option<&Landing> {
    let task = &state[state.find(NODE)?];
    state[task.branch].landings.get(task.landing?).map(|it| &**it)
}

impl Project {
    /// The goal, its name and, if only that was given, the choices that were saved under it.
    pub(super) fn recall(&self, request: &GoalRequest) -> Result<(String, String, Choices)> {
        let given = request.name.as_deref().map(name::given).transpose()?;
        match (request.goal.as_deref().map(name::clean).transpose()?, given) {
            (Some(goal), Some(given)) => Ok((goal, given.into(), Choices::default())),
            (Some(goal), None) => Ok((goal.clone(), name::of(&goal), Choices::default())),
            (None, Some(given)) => match Saved::read(&self.goal_manifest(given)?)? {
                Some(saved) => Ok((saved.goal, given.into(), saved.choices)),
                None => Err(Error::Request(format!(
                    "there is no run called {given} to continue; give its goal to start one"
                ))),
            },
            (None, None) => Err(Error::Request(
                "say what to do, as in: omac run \"fix the failing test\"".into(),
            )),
        }
    }

    pub(super) fn goal_manifest(&self, name: &str) -> Result<PathBuf> {
        Ok(manifest_path(self.repository()?, name))
    }

    /// The latest delivery of `goal` that is named after `base`, and the first such name that is
    /// free. If a person `chose` the name, a new goal for it replaces an unfinished one.
    pub(super) fn latest(
        &self,
        goal: &str,
        base: &str,
        chose: bool,
    ) -> Result<(Option<Earlier>, String)> {
        let (mut latest, mut number) = (None, 0);
        loop {
            number += 1;
            let name = name::numbered(base, number);
            let (manifest, branch) = (self.goal_manifest(&name)?, name::branch(&name));
            let state = Journal::replay(&Folder::of(self, &manifest)?.journal(), |_, _| {})?;
            let exact = chose && number == 1;
            match Saved::read(&manifest)?.filter(|_| state.has_run()) {
                Some(saved) if saved.goal == goal || (exact && landing(&state).is_none()) => {
                    latest = Some(Earlier { saved, state });
                }
                None if self.targets()?.target_head(&branch)?.is_none() => {
                    return Ok((latest, name));
                }
                _ if exact => {
                    return Err(Error::Request(format!(
                        "the name {branch} is taken by other work; pick another --name"
                    )));
                }
                _ => {}
            }
        }
    }

    pub(super) fn standing(&self, earlier: &Earlier, head: &Oid) -> Result<Standing> {
        let is_real = self.config.engine != EngineKind::Mock;
        let finished = is_real && earlier.state.overview().converged;
        let Some(landing) = landing(&earlier.state).filter(|_| finished) else {
            return Ok(Standing::Resumed);
        };
        let (repository, branch) = (&self.targets()?, name::branch(&earlier.saved.name));
        let is_checked_out = Start::current(repository)? == Start::Branch(branch.clone());
        Ok(match repository.target_head(&branch)? {
            _ if !is_checked_out
                && repository.has_change(head, &landing.onto, &landing.commit)? =>
            {
                Standing::Merged
            }
            Some(tip) if repository.is_ancestor(&landing.commit, &tip)? => Standing::Finished,
            // The user has thrown the work away.
            _ => Standing::New,
        })
    }
}
