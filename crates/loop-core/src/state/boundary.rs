//! Whether a review demands what a node's typed contract excludes.

use omac_evidence::Review;
use omac_manifest::EvidenceMode;

use super::State;
use crate::TaskId;

impl State {
    /// The demands of `review` that no rework within the task's contract could meet, each after the
    /// code of its kind.
    pub(crate) fn beyond_boundary(&self, id: TaskId, review: &Review) -> Vec<String> {
        let contract = &self[id].node.contract;
        let mut beyond = Vec::new();
        for blocker in &review.blockers {
            let modes = blocker.required_inputs.iter().map(|input| input.evidence_mode);
            let live = modes
                .chain([blocker.required_evidence_mode])
                .any(|it| it == Some(EvidenceMode::Live));
            if live && contract.evidence_mode == Some(EvidenceMode::Fixture) {
                beyond.push(format!("fixture-requires-live-evidence: {}", blocker.summary));
            }
            let Some(allowed) = &contract.consumes else { continue };
            for input in &blocker.required_inputs {
                let (artifact, producer) = (&input.artifact_id, &input.producer);
                if allowed.iter().any(|it| it.artifact_id == *artifact && it.producer == *producer)
                {
                    continue;
                }
                let upstream =
                    self.find(producer).is_some_and(|it| self.downstream(it).contains(&id));
                let kind = if upstream { "undeclared" } else { "non-upstream" };
                beyond
                    .push(format!("review-requires-{kind}-artifact: `{artifact}` from {producer}"));
            }
        }
        beyond
    }
}
