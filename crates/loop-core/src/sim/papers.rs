//! The scripted world's planners, orchestrators and acceptors, and the defects that it finds.

use omac_evidence::{Defect, Draft, FlowResult, Question, Reproduction};
use omac_manifest::{Contract, Node, build};

use super::World;
use crate::{AgentJob, Brief, DeskJob, Kind, Vetted};

/// A command that starts with this fails until a node that has it lands.
pub const BROKEN: &str = "broken";

impl World {
    pub(super) fn write(&mut self, job: &AgentJob, brief: &Brief) -> Draft {
        if brief.kind == Kind::Plan
            && brief.questions.is_empty()
            && self.dice.chance(self.odds.reject)
        {
            let (id, question, default) = ("db".into(), "Which database?".into(), "SQLite".into());
            let questions = vec![build!(Question { id, question, default, answer: None })];
            return build!(Draft { questions });
        }
        let judge = |id: &String| {
            build!(FlowResult {
                id: id.clone(),
                passed: !self.dice.chance(self.odds.reject),
                notes: "The script says so".into()
            })
        };
        let results = brief.to_judge.iter().map(judge).collect();
        build!(Draft { text: format!("Draft {}", job.attempt).into(), results })
    }

    pub(super) fn vet(&mut self, job: &DeskJob) -> Vetted {
        let mut vetted = Vetted::default();
        vetted.errors.extend(self.dice.chance(self.odds.bug).then(|| "it has a cycle".into()));
        vetted.advice.extend(self.dice.chance(self.odds.bug).then(|| "it is long".into()));
        let repair = |flow: &FlowResult| {
            build!(Node {
                id: format!("repair-{}-{}", flow.id, job.id),
                contract: build!(Contract {
                    verification_commands: vec![format!("{BROKEN} {}", flow.id).into()]
                })
            })
        };
        match job.brief.kind {
            Kind::Repair => {
                vetted.nodes.extend(job.brief.results.iter().filter(|it| !it.passed).map(repair))
            }
            Kind::Amendment => vetted.amendment = Some(self.proposal.clone()),
            _ => {}
        }
        vetted
    }

    /// One of two defects in a prerequisite, or one that is not there.
    pub(super) fn defect(&mut self, job: &AgentJob) -> Option<Defect> {
        let suspect = job.node.blocked_by.first().filter(|_| self.dice.chance(self.odds.defect))?;
        let number = self.dice.below(3);
        let command = format!("{} {suspect} {number}", if number > 0 { BROKEN } else { "sound" });
        let repro = Some(build!(Reproduction { command: command.into(), exit_code: None }));
        Some(build!(Defect { suspected_node: suspect.clone(), repro }))
    }
}
