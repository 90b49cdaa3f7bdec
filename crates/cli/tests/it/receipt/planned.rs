//! Receipts and logs of simulated deliveries, which have every kind of record.

use std::collections::BTreeSet;

use omac_core::manifest::{Contract, Node, Plan};
use omac_core::sim::{BROKEN, Odds, Simulation};
use omac_core::{Amendment, Fact, Flow, Flows, Goal, Policy, Work, build};
use omac_runtime::Journal;

use super::{export, statement};
use crate::harness::agents::WRITE;
use crate::harness::{MANIFEST, Scratch};
use crate::journal::journal;

fn node(id: &str, after: Option<&str>) -> Node {
    let verification_commands = vec![format!("cat {id}.txt").into()];
    let contract = build!(Contract { verification_commands });
    build!(Node { id: id.into(), blocked_by: Vec::from_iter(after.map(Into::into)), contract })
}

fn simulate(seed: u64) -> Simulation {
    let mut nodes = vec![node("a", None), node("b", Some("a")), node("c", Some("a"))];
    let policy = build!(Policy { workers: vec!["ada".into()], reviewers: vec!["bob".into()] });
    let odds = build!(Odds { bug: 10, defect: 40, reject: 10, crash: 2 });
    let mut sim = Simulation::new(Plan::new(nodes.clone()).unwrap(), policy, odds, seed);
    sim.goal = Some(build!(Goal { text: "Make a shop".into(), acceptance: true, review: true }));
    let flows = vec![
        build!(Flow {
            id: "buy".into(),
            command: Some(format!("{BROKEN} buy").into()),
            judged: false
        }),
        build!(Flow { id: "browse".into(), command: None, judged: true }),
    ];
    sim.flows = Some(build!(Flows { digest: "1234".into(), flows }));
    sim.run().unwrap();
    nodes.push(node("d", None));
    let amendment = build!(Amendment { id: "amend-1".into(), nodes });
    if sim.state().overview().converged && sim.amend(amendment).unwrap().is_ok() {
        sim.run().unwrap();
    }
    sim
}

#[test]
fn it_has_the_planning_acceptance_defects_and_amendments() {
    let scratch = Scratch::delivering("a b:a c:a d", WRITE, None, "");
    // This makes the delivery's folder.
    scratch.node("abandon", "a").exits(0);
    let (path, mut told) = (journal(&scratch), BTreeSet::new());
    for seed in 0..6 {
        let sim = simulate(seed);
        std::fs::remove_file(&path).unwrap();
        let mut journal = Journal::open(&path).unwrap();
        journal.append(sim.journal()).and_then(|()| journal.commit()).unwrap();
        drop(journal);
        export(&scratch);
        let (receipt, state) = (statement(&scratch).predicate, sim.state());
        assert_eq!(receipt.goal, "Make a shop");
        assert!(state.overview().converged || !receipt.complete);

        let facts = || sim.journal().iter().map(|record| &record.fact);
        let runs =
            facts().filter(|it| matches!(it, Fact::Started { work: Work::Agent { .. }, .. }));
        let of_nodes = receipt.nodes.iter().flat_map(|it| &it.agents);
        assert_eq!(
            of_nodes.chain(receipt.documents.iter().flat_map(|it| &it.agents)).count(),
            runs.count()
        );
        for node in receipt.nodes.iter().filter(|node| node.status == "done") {
            assert!(node.landings[0].checks.is_some() && !node.reviews.is_empty(), "{node:#?}");
        }
        for fix in receipt.defects.iter().flat_map(|defect| &defect.fix) {
            assert!(receipt.nodes.iter().any(|node| node.id == *fix && node.added));
            told.insert("a fix");
        }
        if state.overview().converged {
            assert!(receipt.documents[0].id == "@plan" && receipt.documents[0].sha256.is_some());
            let acceptance = receipt.acceptance.as_ref().unwrap();
            let (first, last) = (&acceptance.rounds[0], acceptance.rounds.last().unwrap());
            assert!(!first.flows[0].passed && last.flows.iter().all(|flow| flow.passed));
            assert_eq!([&last.flows[0].basis, &last.flows[1].basis], ["observed", "attested"]);
            assert!(receipt.last_checks().map(|it| &it.commit).eq([&last.commit; 2]));
            told.insert("acceptance");
        }
        let log =
            scratch.omac(&format!("dag log {MANIFEST}")).exits(0).says("the goal: Make a shop");
        if !receipt.amendments.is_empty() {
            log.says("amend-1 is applied").says("2 of 2 flows pass on");
            told.insert("an amendment");
        }
    }
    assert_eq!(Vec::from_iter(told), ["a fix", "acceptance", "an amendment"]);
}
