use omac_evidence::{Ledger, ObligationStatus, PriorStatus, Review, Verdict};

use crate::{blocker, dimensions};

#[test]
fn each_rule_has_a_message_that_says_what_to_correct() {
    let (asked, mut ledger) = (dimensions(), Ledger::default());
    ledger.record(&Review::rejecting(&asked, &[], vec![blocker("crash")]));
    let open = ledger.open();
    let pass = Review::approving(&asked, &open);
    let reject = Review::rejecting(&asked, &open, vec![blocker("crash")]);
    let faults = |valid: &Review, spoil: fn(&mut Review)| {
        let mut review = valid.clone();
        spoil(&mut review);
        review.faults(&asked, &open).join("\n")
    };
    assert_eq!(faults(&pass, |r| r.obligation_results.reverse()), "");
    assert_eq!(faults(&reject, |r| r.nits.push("Rename x.".into())), "");

    let check = |valid, spoil, expected: &str| {
        let found = faults(valid, spoil);
        assert!(found.contains(expected), "{expected} is not in: {found}");
    };
    check(&pass, |r| r.obligation_results.truncate(5), "lacks \"dimension:regression\"");
    check(&pass, |r| r.obligation_results.push(r.obligation_results[0].clone()), "twice");
    check(
        &pass,
        |r| r.obligation_results[0].obligation_id = "x".into(),
        "\"x\", which was not asked",
    );
    check(&pass, |r| r.obligation_results[0].evidence = " ".into(), "no evidence");
    check(&pass, |r| r.obligation_results[0].status = ObligationStatus::Fail, "passing verdict");
    check(&pass, |r| r.prior_blocker_results.clear(), "prior_blocker_results lacks \"BLK-");
    check(
        &pass,
        |r| r.prior_blocker_results[0].status = PriorStatus::Deeper,
        "not marked \"fixed\"",
    );
    check(&pass, |r| r.verdict = Verdict::PassWithNits, "needs a nit");
    check(&pass, |r| r.nits.push(String::new()), "nit is blank");
    check(&pass, |r| r.verdict = Verdict::Reject, "needs a blocker");
    check(&reject, |r| r.verdict = Verdict::Pass, "passing verdict");
    check(&reject, |r| r.blockers[0].required_fix.clear(), "blockers[0].required_fix is blank");
    check(&reject, |r| r.blockers.push(blocker("crash")), "two blockers");
    check(&reject, |r| r.blockers[0].obligation_id = "dimension:evidence".into(), "not a failed");
    check(&reject, |r| r.obligation_results[0].status = ObligationStatus::Fail, "but no blocker");
    check(&reject, |r| r.prior_blocker_results[0].status = PriorStatus::Fixed, "blockers again");
}
