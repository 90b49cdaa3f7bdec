//! What an answer is held to, by the runner and by `omac work submit` alike.

use omac_core::{AgentEnd, AgentJob, Kind, Role};
use omac_evidence::answer::{self, Form, PaperAnswer, WorkerAnswer};
use omac_evidence::{Draft, FlowResult, Obligation, TrackedBlocker};
use omac_manifest::check_rules;
use serde_json::Value;

use super::paper;

/// What an agent was asked for.
pub(super) struct Expected<'a> {
    pub role: Role,
    pub paper: Option<Kind>,
    pub obligations: &'a [Obligation],
    pub open: &'a [TrackedBlocker],
    pub to_judge: &'a [String],
    /// The flows that omac has judged itself.
    pub settled: &'a [FlowResult],
}

impl<'a> Expected<'a> {
    pub fn of(job: &'a AgentJob) -> Self {
        let brief = job.brief.as_deref();
        Self {
            role: job.role,
            paper: brief.map(|brief| brief.kind),
            obligations: &job.obligations,
            open: &job.open_blockers,
            to_judge: brief.map_or(&[], |brief| &brief.to_judge),
            settled: brief.map_or(&[], |brief| &brief.results),
        }
    }

    /// For the author of a paper: what it answers with.
    pub fn form(&self) -> Option<Form> {
        self.paper.filter(|_| self.role != Role::Reviewer).map(paper::form)
    }

    /// The size of the largest answer.
    pub fn max_bytes(&self) -> usize {
        self.form().map_or(answer::MAX_BYTES, |_| answer::MAX_PAPER_BYTES)
    }

    /// The JSON Schema of the answer.
    pub fn schema(&self) -> &'static Value {
        match (self.form(), self.role) {
            (Some(form), _) => form.schema(),
            (_, Role::Worker) => answer::worker_schema(),
            (_, Role::Reviewer) => answer::reviewer_schema(),
            _ => answer::planner_schema(),
        }
    }

    /// What `answer` amounts to, or everything that is wrong with it.
    pub fn judge(&self, answer: &Value) -> Result<AgentEnd, Vec<String>> {
        Ok(match (self.form(), self.role) {
            (Some(form), _) => match form.read(answer, |draft| self.faults(draft))? {
                PaperAnswer::Wrote(draft) => AgentEnd::Wrote(draft.into()),
                PaperAnswer::Blocked(reason) => AgentEnd::Blocked { reason, report: None },
            },
            (_, Role::Worker) => match answer::worker(answer)? {
                WorkerAnswer::Done { summary } => {
                    AgentEnd::Delivered { summary: summary.map(Into::into) }
                }
                WorkerAnswer::Blocked { reason, report } => AgentEnd::Blocked { reason, report },
            },
            (_, Role::Reviewer) => {
                AgentEnd::Reviewed(answer::review(answer, self.obligations, self.open)?.into())
            }
            _ => AgentEnd::Planned(answer::plan(answer)?.into()),
        })
    }

    fn faults(&self, draft: &Draft) -> Vec<String> {
        let rules = draft.project_rules.iter().filter_map(|rules| check_rules(rules).err());
        let settled =
            std::collections::HashSet::<_>::from_iter(self.settled.iter().map(|it| &*it.id));
        let results = draft.result_faults(self.to_judge, |id| settled.contains(id));
        rules.map(|error| format!("project_rules: {error}")).chain(results).collect()
    }
}
