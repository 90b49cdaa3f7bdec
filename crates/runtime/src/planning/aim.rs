//! From a request to the goal that is recorded, refusing what can be known to fail.

use std::collections::BTreeSet;
use std::sync::Arc;

use omac_core::{Assignment, Goal, Kind, Policy, Stage, State};
use omac_manifest::{EngineKind, build};

use super::files::{Notes, fingerprint};
use super::{Files, PlanRequest, design};
use crate::folder::digest;
use crate::text::quoted;
use crate::{Error, Project, Result};

/// Whether `goal` is the one that the journal's documents were written for.
pub(super) fn continues(goal: &Goal, state: &State) -> bool {
    state.goal().is_some_and(|it| it.text == goal.text && it.design == goal.design)
}

/// The stage's document, if it is finished.
pub(super) fn finished(goal: &Goal, kind: Kind, state: &State) -> Option<Arc<str>> {
    if let Some(design) = goal.design.clone().filter(|_| kind == Kind::Plan) {
        return Some(design);
    }
    let task = &state[state.paper(kind).filter(|_| continues(goal, state))?];
    Some(task.paper.as_ref().filter(|_| task.stage == Stage::Done)?.document()?.text.clone())
}

impl Project {
    /// The goal that `request` comes to, for the plan whose journal holds `state`.
    pub(super) fn aim(&self, name: &str, request: &PlanRequest, state: &State) -> Result<Goal> {
        let workflow = &self.config.workflow;
        let mut goal = build!(Goal { name: name.into() });
        let mut notes = Notes::default();
        match (&request.doc, &request.goal, state.goal()) {
            (Some(doc), ..) => {
                goal.design = Some(design::read(doc)?.into());
                let real = doc.canonicalize().unwrap_or_default();
                let inside = real.strip_prefix(self.root()).ok();
                notes.doc = inside.filter(|it| it.to_str().is_some()).map(Into::into);
            }
            (None, Some(text), _) => goal.text = crate::goal::clean(text)?.into(),
            (None, None, Some(earlier)) => goal = Goal::clone(earlier),
            _ if workflow.goal_required => {
                let said = "`workflow.goal_required` is set; pass --goal, --goal-file or --doc";
                return Err(Error::Request(said.into()));
            }
            _ => {
                let said = "No goal was given. Find it from the repository and the plan's name";
                goal.text = format!("{said}: {name}").into();
            }
        }
        let earlier = state.goal().filter(|_| continues(&goal, state));
        let stays = |wanted: fn(&Goal) -> bool| earlier.is_none_or(|it| wanted(it));
        goal.review = stays(|it| it.review) && workflow.review && !request.no_review;
        goal.confirm = stays(|it| it.confirm) && workflow.human_in_loop && !request.no_confirm;
        goal.acceptance =
            stays(|it| it.acceptance) && workflow.acceptance_doc && !request.no_acceptance;
        match earlier {
            Some(earlier) => notes = Notes::of(earlier)?,
            None if state.tasks().any(|(_, task)| task.stage != Stage::Todo) => {
                let manifest = super::files::manifest_path(self, name);
                return Err(Error::Request(format!(
                    "the delivery of {name} has begun, so it cannot be planned anew; pass another \
                     --name, or change it with `omac dag amend propose {}`",
                    quoted(&manifest.to_string_lossy())
                )));
            }
            None => {
                let source = goal.design.as_ref().unwrap_or(&goal.text);
                notes.plan_id = format!("p-{}", digest(format!("{name}\n{source}").as_bytes(), 4));
            }
        }
        goal.extra = serde_json::json!(notes);
        self.clear_the_way(&goal, &mut notes, request.overwrite, state)?;
        Ok(build!(Goal { extra: serde_json::json!(notes), ..goal }))
    }

    /// Refuses files that the plan would have to replace, or notes that it may.
    fn clear_the_way(
        &self,
        goal: &Goal,
        notes: &mut Notes,
        overwrite: bool,
        state: &State,
    ) -> Result<()> {
        let (files, goes_on) = (Files::of(self, goal)?, continues(goal, state));
        let mut in_the_way = Vec::new();
        for kind in files.written() {
            let is_copy = kind == Kind::Plan && goal.design.is_some();
            if goes_on && finished(goal, kind, state).is_some() {
                continue;
            }
            if kind == Kind::Plan && !is_copy {
                files.check_rules_file()?;
            }
            // A document that was being saved may be in its file already.
            let is_saving =
                goes_on && state.paper(kind).is_some_and(|id| state[id].stage == Stage::Land);
            if overwrite {
                notes.replace.extend(fingerprint(files.path(kind))?.map(|it| (kind, it)));
            } else if !files.is_free(kind)? && !is_saving {
                in_the_way.push(files.path(kind).to_owned());
            }
        }
        if in_the_way.is_empty() { Ok(()) } else { Err(Error::InTheWay(in_the_way)) }
    }

    /// The agents that planning may start, if they all exist and can be held to the caps.
    pub(super) fn planners(&self, goal: &Goal, policy: &Policy) -> Result<BTreeSet<String>> {
        let usual = Assignment::default();
        let cast = |kind| policy.cast_of_paper(kind, &usual, goal.review);
        if cast(Kind::Plan).next().is_none() {
            let agents = self.config.agents.keys().cloned();
            let installed = crate::agents::installed(self).into_iter().map(String::from);
            return Err(Error::Request(match agents.chain(installed).next() {
                Some(agent) => format!(
                    "the config names nobody to plan or to work; run `omac init --workers {}`",
                    quoted(&agent)
                ),
                None => crate::agents::NONE_INSTALLED.into(),
            }));
        }
        let names = self.with_stand_ins(cast(Kind::Plan).chain(cast(Kind::Decompose)));
        let is_local = self.config.engine == EngineKind::Local;
        if let Some(name) =
            names.iter().find(|it| is_local && !self.config.agents.contains_key(*it))
        {
            return Err(Error::Request(format!(
                "`roles` names `{name}`, which is no agent; add it under `agents` in \
                 .omac/config.yaml"
            )));
        }
        self.check_caps(&names).map(|()| names)
    }
}
