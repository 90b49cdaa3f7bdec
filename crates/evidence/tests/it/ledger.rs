use omac_evidence::{
    Blocker, Classification, Divergence, DivergenceMode, Ledger, PriorStatus, Review,
};
use omac_manifest::build;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::{blocker, dimensions};

/// Records a valid round with `blockers`. Those that were open have the status `again`.
fn round(
    ledger: &mut Ledger,
    blockers: Vec<Blocker>,
    again: PriorStatus,
) -> Option<DivergenceMode> {
    let (asked, open) = (dimensions(), ledger.open());
    let mut review = match blockers[..] {
        [] => Review::approving(&asked, &open),
        _ => Review::rejecting(&asked, &open, blockers),
    };
    let results = review.prior_blocker_results.iter_mut();
    results.filter(|result| result.status != PriorStatus::Fixed).for_each(|r| r.status = again);
    assert_eq!(review.faults(&asked, &open), [""; 0]);
    ledger.record(&review);
    ledger.divergence().map(|divergence| divergence.mode)
}

fn reject(ledger: &mut Ledger, roots: &[&str]) -> Option<DivergenceMode> {
    round(ledger, roots.iter().map(|root| blocker(root)).collect(), PriorStatus::Unchanged)
}

#[test]
fn a_blocker_keeps_its_identity_from_round_to_round() {
    let mut ledger = Ledger::default();
    for roots in [&["abc", "b"][..], &["b"], &["c", "abc"]] {
        reject(&mut ledger, roots);
    }
    let open = ledger.open();
    // The SHA-256 of "abc" is a published test vector.
    assert_eq!(open[0].blocker_id, "BLK-ba7816bf8f01");
    let facts = open.iter().map(|b| (b.classification, b.first_seen_round, b.seen_count));
    assert_eq!(
        Vec::from_iter(facts),
        [(Classification::Regressed, 1, 2), (Classification::New, 3, 1)]
    );

    let shown = json!(ledger);
    assert_eq!(shown["schema"], "omac.review-ledger/v2");
    assert_eq!(shown["cycles"][0]["obligation_results"]["dimension:execution"], "fail");
    let counts = |at: usize| {
        ["new", "fixed", "regressed", "unchanged", "open"]
            .map(|what| shown["cycles"][at][format!("{what}_count")].as_u64().unwrap())
    };
    assert_eq!([0, 1, 2].map(counts), [[2, 0, 0, 0, 2], [0, 1, 0, 1, 1], [1, 1, 1, 0, 2]]);
    assert_eq!(shown["blockers"][1]["status"], "fixed");
}

#[test]
fn a_blocker_that_is_unchanged_in_its_third_round_stalls() {
    let mut ledger = Ledger::default();
    let modes = [(); 3].map(|()| reject(&mut ledger, &["abc"]));
    assert_eq!(modes, [None, None, Some(DivergenceMode::Stalled)]);
    let divergence = ledger.divergence().unwrap();
    let record = json!({
        "schema": "omac.review-convergence-decision/v1",
        "mode": "stalled",
        "reason_code": "review-convergence-stalled",
        "cycle_count": 3,
        "open_blocker_count": 1,
        "open_blocker_ids": ["BLK-ba7816bf8f01"],
        "open_root_cause_keys": ["abc"],
        "obligation_dimensions": ["dimension:execution"],
        "late_root_cause_keys": [],
        "unchanged_blocker_ids": ["BLK-ba7816bf8f01"],
        "non_reducing_streak": 2,
    });
    assert_eq!(json!(divergence), record);
    assert_eq!(serde_json::from_value::<Divergence>(record).unwrap(), divergence);
    assert!(divergence.to_string().ends_with("leaves a blocker unchanged (open: abc)"));
    assert_eq!(reject(&mut ledger, &[]), None);
}

#[test]
fn a_blocker_that_only_deepens_is_exhausted_in_the_tenth_round() {
    let mut ledger = Ledger::default();
    let modes = [(); 10].map(|()| round(&mut ledger, vec![blocker("a")], PriorStatus::Deeper));
    assert_eq!(modes[..9], [None; 9]);
    assert_eq!(modes[9], Some(DivergenceMode::Exhausted));
}

#[test]
fn scope_expands_only_across_owners_and_without_fewer_blockers() {
    // Each round has new blockers, each in a dimension of its own.
    let last = |counts: &[usize], owners: [Option<&str>; 4]| {
        let mut ledger = Ledger::default();
        let rounds = counts.iter().enumerate().map(|(at, &count)| {
            let blockers =
                dimensions().into_iter().zip(owners).take(count).map(|(asked, owner)| {
                    build!(Blocker {
                        obligation_id: asked.obligation_id.to_string(),
                        owner: owner.map(Into::into),
                        ..blocker(&format!("{at} {}", asked.obligation_id))
                    })
                });
            round(&mut ledger, blockers.collect(), PriorStatus::Deeper)
        });
        Vec::from_iter(rounds).pop().flatten()
    };
    let (a, b, expanding) = (Some("a"), Some("b"), Some(DivergenceMode::ScopeExpanding));
    assert_eq!(last(&[1, 2, 3], [a, b, a, b]), expanding);
    assert_eq!(last(&[1, 2, 3], [a, a, a, a]), None);
    assert_eq!(last(&[1, 2, 3], [a, b, None, b]), None);
    assert_eq!(last(&[4, 3, 3], [a, b, a, b]), None);
    assert_eq!(last(&[2; 5], [a, b, a, b]), None);
    assert_eq!(last(&[2; 6], [a, b, a, b]), expanding);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(64) })]

    #[test]
    fn what_is_open_is_what_the_last_round_reported(
        rounds in prop::collection::vec(prop::sample::subsequence(vec!["a", "b", "c", "d"], 0..4), 1..12),
    ) {
        let mut ledger = Ledger::default();
        for (at, roots) in rounds.iter().enumerate() {
            reject(&mut ledger, roots);
            let mut open = ledger.open();
            open.sort_by(|a, b| a.blocker.root_cause_key.cmp(&b.blocker.root_cause_key));
            prop_assert_eq!(&Vec::from_iter(open.iter().map(|b| &*b.blocker.root_cause_key)), roots);
            for open in &open {
                let seen = rounds[..=at].iter().filter(|r| r.contains(&&*open.blocker.root_cause_key));
                prop_assert_eq!(open.seen_count as usize, seen.count());
            }
        }
    }
}
