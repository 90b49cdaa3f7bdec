//! Outcomes that the simulator's world never gives.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::{CheckStatus, Finding, FindingKind, Inspection, Review, Verdict};
use omac_core::*;

use crate::choices::Choices;

/// Another outcome of the same kind as `honest`.
pub fn distort(honest: Outcome, choose: &mut Choices<'_>) -> Outcome {
    let reason = || "scripted".to_owned();
    match honest {
        Outcome::Ran(run) => Outcome::Ran(Box::new(run_of(*run, choose))),
        Outcome::Checked(Checked::Results(results)) if !choose.one_in(4) => {
            let (mut results, at) = (results.to_vec(), choose.below(results.len()));
            let statuses =
                [CheckStatus::Failed, CheckStatus::TimedOut, CheckStatus::BelowThreshold];
            match results.get_mut(at) {
                Some(result) if !choose.one_in(8) => result.status = choose.of(&statuses),
                _ => results.truncate(at),
            }
            Outcome::Checked(Checked::Results(results.into()))
        }
        Outcome::Checked(_) => {
            Outcome::Checked(choose.of(&[Checked::Interrupted, Checked::Simulated]))
        }
        Outcome::Inspected(_) if choose.one_in(4) => Outcome::Inspected(Inspected::Interrupted),
        Outcome::Inspected(_) => {
            let kind = choose.of(&[FindingKind::TestsMissing, FindingKind::ProtectedPath]);
            let findings = vec![Finding::new(kind, reason(), vec![choose.key()])];
            let seen = build!(Inspection { findings });
            Outcome::Inspected(Inspected::Seen(Arc::new(seen)))
        }
        Outcome::Merged(_) => Outcome::Merged(Merged::Conflict { paths: Vec::new() }),
        Outcome::Advanced(_) => Outcome::Advanced(choose.of(&[
            Advanced::Moved,
            Advanced::Landed,
            Advanced::Obstructed { reason: reason() },
        ])),
        Outcome::Observed(Observed { head, .. }) => {
            // The world numbers its commits.
            let missing = vec![format!("{:010}", choose.below(32)).into()];
            Outcome::Observed(build!(Observed { head, missing }))
        }
        Outcome::Vetted(_) => {
            let nodes = choose.plan().nodes().iter().map(|it| (**it).clone()).collect();
            Outcome::Vetted(Arc::new(build!(Vetted { nodes })))
        }
        Outcome::Published(_) => Outcome::Published(Published::Obstructed { reason: reason() }),
        Outcome::Request(_) => Outcome::Request(choose.of(&[
            Standing::Passed,
            Standing::Failed(Vec::new()),
            Standing::Stale,
            Standing::Closed,
            Standing::Interrupted,
            Standing::Merged {
                later: Vec::new(),
                commit: "x".into(),
                tree: "x".into(),
                onto: "y".into(),
                head: "z".into(),
            },
        ])),
        _ => honest,
    }
}

fn run_of(mut run: AgentRun, choose: &mut Choices<'_>) -> AgentRun {
    let reason = "scripted".to_owned();
    run.usage = choose.one_in(2).then(|| choose.usage());
    run.edited &= !choose.one_in(4);
    match (choose.below(8), &mut run.work) {
        (6, Some(work)) => Arc::make_mut(work).unresolved.push("a".into()),
        (7, work) => *work = None,
        _ => {}
    }
    run.end = match (choose.below(14), run.end) {
        (0, _) => AgentEnd::Failed { reason, tail: String::new() },
        (1, _) => {
            AgentEnd::Outage { reason, retry_after_ms: choose.of(&[None, Some(0), Some(u64::MAX)]) }
        }
        (2, _) => AgentEnd::Denied { reason },
        (3, _) => {
            let report =
                choose.one_in(2).then(|| serde_json::json!({"defects": [choose.defect()]}));
            AgentEnd::Blocked { reason, report }
        }
        (4, _) => AgentEnd::Malformed { errors: vec![reason] },
        (5, _) => AgentEnd::Interrupted,
        (6, _) => AgentEnd::NotStarted,
        (7, _) => AgentEnd::Delivered { summary: None },
        (8, _) => AgentEnd::Planned(reason.into()),
        (9, _) => AgentEnd::Wrote(Arc::default()),
        (10, _) => AgentEnd::Reviewed(Arc::new(Review::approving(&[], &[]))),
        (11 | 12, AgentEnd::Reviewed(review)) => AgentEnd::Reviewed(Arc::new(build!(Review {
            verdict: choose.of(&[Verdict::PassWithNits, Verdict::Pass, Verdict::Reject]),
            nits: vec![reason],
            defects: choose.one_in(3).then(|| choose.defect()).into_iter().collect(),
            ..Review::clone(&review)
        }))),
        (_, end) => end,
    };
    run
}
