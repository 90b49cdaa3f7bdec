//! Finding a delivery's papers, and gathering what each is written from.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_evidence::{FlowResult, Oid};
use omac_manifest::build;

use super::State;
use crate::{Brief, Decision, Focus, Goal, Kind, Paper, Source, Stage, Task, TaskId};

impl State {
    /// The delivery's task of this kind, if it has had one.
    pub fn paper(&self, kind: Kind) -> Option<TaskId> {
        self.papers.get(&kind).copied()
    }

    /// Its tasks that are not nodes of the plan.
    pub fn papers(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        self.papers.values().map(|&id| (id, &self[id]))
    }

    /// What the delivery was planned from, if that was done here.
    pub fn goal(&self) -> Option<&Arc<Goal>> {
        self.goal.as_ref().map(|it| &it.0)
    }

    /// The first stage of planning that is not done. There is none without a goal.
    pub fn planning(&self) -> Option<Kind> {
        let goal = self.goal()?;
        let stages = [
            (Kind::Plan, goal.design.is_none()),
            (Kind::Acceptance, goal.acceptance),
            (Kind::Decompose, true),
        ];
        let open = |kind| self.paper(kind).is_none_or(|id| self[id].stage != Stage::Done);
        stages.into_iter().find(|&(kind, wanted)| wanted && open(kind)).map(|it| it.0)
    }

    /// The commit that final acceptance is about, once its closing run has passed.
    pub fn final_commit(&self) -> Option<&Oid> {
        let branch = self.acceptance.flows.as_ref().filter(|_| self.graph.unfinished == 0)?.1;
        self[branch].closed.as_ref().map(|closing| &closing.commit)
    }

    /// Whether the paper is one that the delivery is waiting for now.
    pub(crate) fn is_current(&self, paper: &Paper) -> bool {
        match paper.kind.focus() {
            Focus::Planning => self.planning() == Some(paper.kind),
            Focus::Nodes => self.final_commit() == paper.assignment.commit.as_ref(),
            Focus::Amendment => true,
        }
    }

    /// Where a task goes once its review has passed, or if it needs none.
    pub(crate) fn after_review(&self, id: TaskId) -> Stage {
        let confirmed = match self[id].kind() {
            Some(Kind::Plan | Kind::Acceptance) => self.goal().is_some_and(|goal| goal.confirm),
            kind => kind == Some(Kind::Amendment),
        };
        if confirmed { Stage::Decision(Arc::new(Decision::Confirmation)) } else { Stage::Land }
    }

    /// All that a job on the task needs to know, if it is a paper.
    pub fn brief(&self, id: TaskId) -> Option<Brief> {
        let paper = self[id].paper.as_ref()?;
        let (mut results, mut to_judge) = (Vec::new(), Vec::new());
        match paper.kind {
            Kind::FinalAcceptance => (results, to_judge) = self.observed_flows(id),
            Kind::Repair => results
                .extend(self.acceptance.rounds.last().iter().flat_map(|it| it.results.clone())),
            _ => {}
        }
        let changes_plan = matches!(paper.kind, Kind::Repair | Kind::Amendment);
        let plan = self.tasks().take_while(|_| changes_plan).map(|it| it.1);
        Some(Brief {
            kind: paper.kind,
            goal: self.goal().cloned(),
            sources: self.sources(paper),
            draft: paper.document(),
            advice: paper.vetted.as_ref().map(|it| it.advice.clone()).unwrap_or_default(),
            questions: paper.questions.clone(),
            plan: plan.map(|task| (task.node.clone(), task.stands_on(task.branch))).collect(),
            commit: paper.assignment.commit.clone(),
            results,
            to_judge,
        })
    }

    fn sources(&self, paper: &Paper) -> Vec<Source> {
        let done = |kind| {
            let task = &self[self.paper(kind).filter(|_| kind < paper.kind)?];
            task.paper.as_ref().filter(|_| task.stage == Stage::Done)?.document()
        };
        let (goal, design) = (self.goal(), done(Kind::Plan));
        let given = goal.and_then(|goal| goal.design.clone());
        let flows =
            self.acceptance.flows.as_ref().filter(|_| paper.kind.focus() != Focus::Planning);
        let written = || {
            Some(
                done(Kind::Acceptance)
                    .filter(|_| goal.is_some_and(|it| it.acceptance))?
                    .text
                    .clone(),
            )
        };
        let known = [
            ("goal", goal.map(|goal| goal.text.clone())),
            ("design", given.or(design.as_ref().map(|it| it.text.clone()))),
            ("project-rules", design.and_then(|it| it.project_rules.clone())),
            ("acceptance", flows.map(|it| it.0.text.clone()).or_else(written)),
        ];
        let own = &paper.assignment.sources;
        let known = known.into_iter().filter(|it| own.iter().all(|own| own.label != it.0));
        let known = known.filter_map(|(label, text)| {
            Some(Source { label: label.into(), text: text.filter(|text| !text.is_empty())? })
        });
        known.chain(own.iter().cloned()).collect()
    }

    /// The flows that their scripts have settled, and the ids of the rest.
    pub(crate) fn observed_flows(&self, id: TaskId) -> (Vec<FlowResult>, Vec<String>) {
        let ran: BTreeMap<_, _> = self[id].checked.iter().map(|it| (&it.command, it)).collect();
        let (mut settled, mut open) = (Vec::new(), Vec::new());
        for flow in self.acceptance.flows.iter().flat_map(|it| &it.0.flows) {
            let result = flow.command.as_ref().and_then(|command| ran.get(command));
            let passed = result.map_or(self.policy.simulated, |it| it.passed());
            if flow.command.is_none() || (passed && flow.judged) {
                open.push(flow.id.clone());
                continue;
            }
            let notes = match result {
                Some(result) if !passed => result.tail.clone(),
                Some(_) => "Its scripts passed.".into(),
                None => "Its scripts were not run.".into(),
            };
            let (id, observed) = (flow.id.clone(), result.is_some());
            settled.push(build!(FlowResult { id, passed, notes, observed, regressed: false }));
        }
        (settled, open)
    }
}
