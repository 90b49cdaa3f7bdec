//! Final acceptance, its repairs, and amendments.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::FlowResult;
use omac_core::sim::BROKEN;
use omac_core::*;

use crate::bench::*;

/// Flows that a script passes, that a script fails until a repair, and that an acceptor judges.
pub fn flows(ids: &[&str]) -> Flows {
    let flow = |&id: &&str| {
        build!(Flow {
            id: id.into(),
            command: match id {
                "sound" => Some("run sound".into()),
                "judged" => None,
                _ => Some(format!("{BROKEN} {id}").into()),
            },
            judged: id == "judged",
        })
    };
    build!(Flows { digest: ids.concat(), flows: ids.iter().map(flow).collect() })
}

fn expecting(ids: &[&str], policy: Policy) -> Bench {
    let mut bench = Bench::new([node("a", &[])], policy);
    bench.delivery.expect(0, Some(flows(ids)));
    bench
}

fn rounds(bench: &Bench) -> Vec<Vec<&str>> {
    let rounds = bench.delivery.state().acceptance().rounds.iter();
    rounds.map(|round| round.failed().map(|it| &*it.id).collect()).collect()
}

fn saying(change: impl Fn(u32, &mut Vec<FlowResult>)) -> impl FnMut(&Job, &mut Outcome) {
    move |job, outcome| {
        if let (Some(job), Outcome::Ran(run)) = (as_agent(job), outcome)
            && let (Role::Acceptor, AgentEnd::Wrote(draft)) = (job.role, &mut run.end)
        {
            change(job.attempt, &mut Arc::make_mut(draft).results);
        }
    }
}

#[test]
fn a_failed_flow_is_repaired_by_a_reviewed_node_and_every_flow_is_judged_again() {
    let mut bench = expecting(&["sound", "pay", "judged"], reviewed());
    bench.run();
    assert!(bench.converged());
    assert_eq!(rounds(&bench), [vec!["pay"], vec![]]);
    assert_eq!(bench.agent_jobs(Role::Acceptor).len(), 2);
    assert!(bench.agent_jobs(Role::Reviewer)[1].node.id.starts_with("repair-pay"));

    let issued = bench.issued.len();
    bench.restart();
    bench.adopt([node("a", &[])]).unwrap();
    bench.delivery.expect(bench.now, Some(flows(&["sound", "pay", "judged"])));
    bench.run();
    assert!(bench.converged() && bench.landed().len() == 2);
    assert!(bench.issued[issued..].iter().all(|job| matches!(job, Job::Observe(_))));
}

#[test]
fn an_acceptor_cannot_overrule_a_script() {
    let mut bench =
        expecting(&["pay", "judged"], build!(Policy { acceptance_rounds: 1, ..reviewed() }));
    bench.run_with(saying(|_, results| {
        results.push(build!(FlowResult { id: "pay".into(), observed: true, ..results[0].clone() }));
    }));
    assert_eq!(rounds(&bench), [["pay"]]);
    assert_eq!(bench.reasons(), ["acceptance-rounds-exhausted"]);
}

#[test]
fn a_pass_needs_evidence() {
    let mut bench = expecting(&["judged"], reviewed());
    bench.run_with(saying(|_, results| results[0].notes.clear()));
    assert_eq!(
        (bench.reasons(), rounds(&bench).len()),
        (vec!["worker-budget-exhausted".into()], 0)
    );
}

#[test]
fn rounds_are_bounded_and_regressions_marked() {
    let mut bench = expecting(&["pay", "judged"], reviewed());
    bench.run_with(saying(|attempt, results| results[0].passed = attempt == 1));
    assert_eq!(rounds(&bench), [["pay"], ["judged"], ["judged"]]);
    let marks = bench.delivery.state().acceptance().rounds.iter().map(|it| it.results[1].regressed);
    assert_eq!(marks.collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(bench.reasons(), ["acceptance-rounds-exhausted"]);

    bench.restart();
    bench.run();
    assert_eq!(rounds(&bench).len(), 3);
    bench.command("@final-acceptance", Command::Retry(Retry::default())).unwrap();
    bench.run();
    assert!(bench.converged());
}

#[test]
fn a_later_commit_is_judged_afresh_even_after_a_waiver() {
    let mut bench = expecting(&["pay"], build!(Policy { acceptance_rounds: 1, ..reviewed() }));
    bench.run();
    bench.command("@final-acceptance", Command::Accept).unwrap();
    assert!(bench.converged());
    bench.world.commit("main", &[]);
    bench.restart();
    bench.run();
    assert_eq!((rounds(&bench).len(), bench.converged()), (2, false));
}

pub fn propose(bench: &mut Bench, amendment: Amendment) {
    bench.world.proposal = amendment;
    bench.delivery.focus(Focus::Amendment);
    bench.delivery.propose(bench.now, Assignment::default(), &main_branch());
    bench.run();
    bench.delivery.focus(Focus::Nodes);
}

#[test]
fn an_amendment_is_one_record_and_restarts_only_what_it_affects() {
    let nodes = || vec![node("a", &[]), node("b", &[]), node("c", &[])];
    let mut bench = Bench::new(nodes(), reviewed());
    bench.run_with(|_, outcome| ["test b", "test c"].into_iter().for_each(|it| fail(outcome, it)));
    assert_eq!(bench.delivery.amend(0, "ok".into()), Err(AmendError::NotProposed));

    let mut nodes = nodes();
    nodes[1].contract.verification_commands = vec!["test better".into()];
    nodes.push(node("d", &["a"]));
    propose(&mut bench, build!(Amendment { nodes }));
    let stored = bench.journal.len();
    let impact = bench.delivery.amend(0, "ok".into()).unwrap();
    assert_eq!(impact.restarted, [("b".into(), Resume::Review), ("d".into(), Resume::Authoring)]);
    bench.delivery.handle(0, Event::Stop);
    bench.poll();
    assert!(matches!(bench.journal[stored..], [Record { fact: Fact::Amended { .. }, .. }]));
    assert_eq!((bench.status("a"), bench.status("c")), (Status::Done, Status::Blocked));
}

#[test]
fn an_amendment_to_what_has_landed_goes_back_to_its_author() {
    let mut bench = Bench::new([node("a", &[])], reviewed());
    bench.run();
    propose(&mut bench, build!(Amendment { nodes: vec![node("b", &[])] }));
    let told = bench.agent_jobs(Role::Orchestrator)[1].setback.as_ref().unwrap().to_string();
    assert!(told.contains("has landed cannot be changed"), "{told}");
    assert_eq!(bench.delivery.amend(0, "ok".into()), Err(AmendError::NotProposed));
    assert!(bench.converged());
}

#[test]
fn amended_flows_are_judged_on_the_same_commit() {
    let mut bench = expecting(&["pay"], build!(Policy { acceptance_rounds: 1, ..reviewed() }));
    bench.run();
    let (nodes, flows) = (vec![node("a", &[])], Some(flows(&["sound"])));
    propose(&mut bench, build!(Amendment { nodes, flows }));
    bench.delivery.amend(0, "ok".into()).unwrap();
    bench.restart();
    bench.run();
    assert!(bench.converged());
    assert_eq!(rounds(&bench), [vec!["pay"], vec![]]);
}

#[test]
fn a_repair_cannot_switch_off_the_checks_of_what_has_landed() {
    let mut bench = expecting(&["pay"], reviewed());
    bench.run_with(|_, outcome| {
        if let Outcome::Vetted(vetted) = outcome {
            let repair = &mut Arc::make_mut(vetted).nodes[0];
            (repair.blocked_by, repair.contract.supersedes) = (vec!["a".into()], vec!["a".into()]);
        }
    });
    assert_eq!((bench.landed(), bench.converged()), (vec!["a"], false));
    let told = bench.agent_jobs(Role::Orchestrator)[1].setback.as_ref().unwrap().to_string();
    assert!(told.contains("supersedes"), "{told}");
}

#[test]
fn the_remedy_for_an_acceptor_that_reports_no_usage_keeps_its_round() {
    let caps = build!(Caps { tokens: Some(1_000) });
    let mut bench = expecting(&["judged"], build!(Policy { caps, ..reviewed() }));
    let meter = |job: &Job, outcome: &mut Outcome| {
        if let (Some(job), Outcome::Ran(run)) = (as_agent(job), outcome) {
            run.usage = (job.role != Role::Acceptor).then(Default::default);
        }
    };
    bench.run_with(meter);
    let told = bench.delivery.state().overview().attention.remove(0);
    assert_eq!(told.remedies, [Remedy::Retry(bench.id("@final-acceptance"))]);
    bench.command("@final-acceptance", Command::Retry(Retry::default())).unwrap();
    bench.run_with(meter);
    assert_eq!((bench.converged(), rounds(&bench).len()), (true, 1));
}

#[test]
fn an_amendment_sends_a_node_that_is_held_in_the_queue_back_to_its_worker() {
    let mut bench = Bench::new(
        [node("a", &[])],
        build!(Policy { checks: ["lint".into()].into(), ..reviewed() }),
    );
    bench.world.commit("main", &[("lint", true)]);
    bench.run();
    assert_eq!(bench.reasons(), ["target-red"]);
    let (nodes, resume) = (vec![node("a", &[])], vec![("a".into(), Resume::Authoring)]);
    propose(&mut bench, build!(Amendment { nodes, resume }));
    let impact = bench.delivery.amend(0, "ok".into()).unwrap();
    assert_eq!(impact.restarted, [("a".into(), Resume::Authoring)]);
}
