//! The rules that a review must keep. Each message tells the reviewer what to correct.

use std::collections::BTreeSet;

use crate::{Obligation, ObligationStatus, PriorStatus, Review, TrackedBlocker, Verdict};

impl Review {
    /// Every way in which this report is incomplete or contradicts itself. None means valid.
    pub fn faults(&self, obligations: &[Obligation], open: &[TrackedBlocker]) -> Vec<String> {
        let mut faults = Vec::new();
        answers_each_once(
            "obligation_results",
            (obligations, |obligation| &obligation.obligation_id),
            self.obligation_results
                .iter()
                .map(|result| (&*result.obligation_id, &*result.evidence)),
            &mut faults,
        );
        answers_each_once(
            "prior_blocker_results",
            (open, |prior| &prior.blocker_id),
            self.prior_blocker_results
                .iter()
                .map(|result| (&*result.blocker_id, &*result.evidence)),
            &mut faults,
        );
        self.blocker_faults(&mut faults);
        self.prior_faults(open, &mut faults);
        self.verdict_faults(&mut faults);
        faults
    }

    fn failed(&self) -> impl Iterator<Item = &str> {
        let results = self.obligation_results.iter();
        results.filter(|r| r.status == ObligationStatus::Fail).map(|r| &*r.obligation_id)
    }

    fn blocker_faults(&self, faults: &mut Vec<String>) {
        let failed: BTreeSet<_> = self.failed().collect();
        let (mut roots, mut blocked) = (BTreeSet::new(), BTreeSet::new());
        for (at, blocker) in self.blockers.iter().enumerate() {
            let (root, obligation) = (&*blocker.root_cause_key, &*blocker.obligation_id);
            let fields = [
                ("root_cause_key", root),
                ("summary", &blocker.summary),
                ("evidence", &blocker.evidence),
                ("required_fix", &blocker.required_fix),
            ];
            for (field, _) in fields.iter().filter(|(_, text)| blank(text)) {
                faults.push(format!("blockers[{at}].{field} is blank: fill it in"));
            }
            if !roots.insert(root) {
                faults.push(format!(
                    "two blockers have the root_cause_key {root:?}: join them, or give each its own"
                ));
            }
            blocked.insert(obligation);
            if !failed.contains(obligation) {
                faults.push(format!(
                    "blockers[{at}] names {obligation:?}, which is not a failed obligation: name \
                     one of the review's obligations and give it the status \"fail\""
                ));
            }
        }
        for obligation in failed.difference(&blocked) {
            faults.push(format!(
                "{obligation:?} has the status \"fail\" but no blocker: add one with that \
                 obligation_id, or pass it"
            ));
        }
    }

    fn prior_faults(&self, open: &[TrackedBlocker], faults: &mut Vec<String>) {
        for prior in open {
            let (id, root) = (&prior.blocker_id, &prior.blocker.root_cause_key);
            let Some(result) = self.prior_result(id) else { continue };
            let again = self.blockers.iter().any(|blocker| blocker.root_cause_key == *root);
            match (result.status == PriorStatus::Fixed, again) {
                (true, true) => faults.push(format!(
                    "{id} is marked \"fixed\" but {root:?} is among the blockers again: drop that \
                     blocker, or mark it \"unchanged\", \"deeper\" or \"regressed\""
                )),
                (false, false) => faults.push(format!(
                    "{id} is not marked \"fixed\": reject, and list it under blockers again with \
                     the root_cause_key {root:?}"
                )),
                _ => {}
            }
        }
    }

    fn verdict_faults(&self, faults: &mut Vec<String>) {
        if self.nits.iter().any(|nit| blank(nit)) {
            faults.push("a nit is blank: fill it in or drop it".into());
        }
        if self.verdict == Verdict::PassWithNits && self.nits.is_empty() {
            faults.push("\"pass-with-nits\" needs a nit: list one, or say \"pass\"".into());
        }
        if self.verdict == Verdict::Reject {
            if self.blockers.is_empty() {
                faults.push(
                    "\"reject\" needs a blocker and the obligation that it fails: add them".into(),
                );
            }
        } else if !self.blockers.is_empty() || self.failed().next().is_some() {
            faults.push(
                "a passing verdict allows no blocker and no failed obligation: say \"reject\", or \
                 make them nits if they need not be fixed"
                    .into(),
            );
        }
    }
}

/// Checks that the list called `name` answers each thing asked exactly once, with evidence.
fn answers_each_once<'a, T>(
    name: &str,
    (asked, id_of): (&[T], fn(&T) -> &str),
    answers: impl Iterator<Item = (&'a str, &'a str)>,
    faults: &mut Vec<String>,
) {
    let mut answered = vec![false; asked.len()];
    for (at, (id, evidence)) in answers.enumerate() {
        // Answers nearly always come in the order asked, which spares the search.
        let found = match asked.get(at) {
            Some(item) if id_of(item) == id => Some(at),
            _ => asked.iter().position(|item| id_of(item) == id),
        };
        match found.map(|found| std::mem::replace(&mut answered[found], true)) {
            None => faults.push(format!("{name} has {id:?}, which was not asked about: drop it")),
            Some(true) => faults.push(format!("{name} has {id:?} twice: keep one")),
            Some(false) if blank(evidence) => {
                faults.push(format!("{name} has no evidence for {id:?}: say what you saw"));
            }
            Some(false) => {}
        }
    }
    for (item, _) in asked.iter().zip(answered).filter(|(_, answered)| !answered) {
        faults.push(format!("{name} lacks {:?}: add its status and evidence", id_of(item)));
    }
}

fn blank(text: &str) -> bool {
    text.trim_start().is_empty()
}
