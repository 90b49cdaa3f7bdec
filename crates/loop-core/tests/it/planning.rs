//! From a goal to a published manifest.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::{Draft, Question};
use omac_core::*;

use crate::bench::*;

pub fn goal() -> Goal {
    build!(Goal { text: "Bill people".into(), acceptance: true, review: true, confirm: true })
}

fn planning(goal: Goal, policy: Policy) -> Bench {
    let mut bench = Bench::default();
    bench.delivery.focus(Focus::Planning);
    bench.delivery.begin(0, policy);
    bench.delivery.aim(0, goal, &main_branch());
    bench
}

fn confirm(bench: &mut Bench, key: &str, answers: &[(&str, &str)]) -> Result<(), CommandError> {
    let answers = answers.iter().map(|&(id, text)| (id.into(), text.into())).collect();
    bench.command(key, Command::Confirm(answers))
}

fn published(bench: &Bench) -> Vec<&Brief> {
    let jobs = bench.issued.iter();
    jobs.filter_map(|job| if let Job::Publish(job) = job { Some(&*job.brief) } else { None })
        .collect()
}

fn ask_first(job: &Job, outcome: &mut Outcome) {
    let first =
        |job: &AgentJob| job.node.id == "@plan" && job.role == Role::Planner && job.attempt == 1;
    if as_agent(job).is_some_and(first) {
        let question = |id: &str| {
            build!(Question {
                id: id.into(),
                question: format!("Which {id}?"),
                default: format!("The usual {id}."),
                answer: None,
            })
        };
        let draft = build!(Draft { questions: ["db", "port"].map(question).into() });
        *outcome = Outcome::Ran(Box::new(AgentEnd::Wrote(Arc::new(draft)).into()));
    }
}

#[test]
fn each_document_waits_for_the_one_before_and_is_written_from_it() {
    let mut bench = planning(goal(), reviewed());
    for key in ["@plan", "@acceptance"] {
        bench.run();
        assert_eq!(bench.reasons(), ["confirmation-required"]);
        confirm(&mut bench, key, &[]).unwrap();
    }
    bench.run();
    assert_eq!(bench.delivery.state().planning(), None);
    let briefs = published(&bench);
    let kinds: Vec<_> = briefs.iter().map(|it| it.kind).collect();
    assert_eq!(kinds, [Kind::Plan, Kind::Acceptance, Kind::Decompose]);
    let labels: Vec<_> = briefs[2].sources.iter().map(|it| &*it.label).collect();
    assert_eq!(labels, ["goal", "design", "acceptance"]);
    assert_eq!(bench.agent_jobs(Role::Reviewer).len(), 3);
    assert!(bench.delivery.state().is_empty() && !bench.converged());
}

#[test]
fn the_flags_skip_stages_reviews_and_people() {
    let bare = build!(Goal { design: Some("Mine".into()), text: "Bill".into() });
    let mut bench = planning(bare, reviewed());
    bench.run();
    assert_eq!(published(&bench).len(), 1);
    assert_eq!(&**published(&bench)[0].source("design").unwrap(), "Mine");
    assert!(bench.agent_jobs(Role::Reviewer).is_empty());
}

#[test]
fn a_design_lists_the_defaults_that_nobody_overruled() {
    let mut bench = planning(goal(), reviewed());
    bench.run_with(ask_first);
    assert_eq!(bench.reasons(), ["answers-required"]);
    let unknown = confirm(&mut bench, "@plan", &[("colour", "red")]);
    assert_eq!(unknown, Err(CommandError::NoQuestion("colour".into())));
    confirm(&mut bench, "@plan", &[("db", "PostgreSQL")]).unwrap();
    bench.run();
    let told = bench.agent_jobs(Role::Planner)[1].brief.clone().unwrap();
    assert_eq!(told.questions[0].answer.as_deref(), Some("PostgreSQL"));
    let design = bench.agent_jobs(Role::Reviewer)[0].brief.as_ref().unwrap().draft.clone().unwrap();
    assert_eq!(&*design.text, "Draft 2\n\n## Defaults adopted\n\n- Which port? The usual port.\n");
}

#[test]
fn with_nobody_to_ask_the_defaults_stand() {
    let mut bench = planning(build!(Goal { confirm: false, ..goal() }), reviewed());
    bench.run_with(ask_first);
    assert_eq!(bench.delivery.state().planning(), None);
    assert!(published(&bench)[0].draft.as_ref().unwrap().text.contains("The usual db."));
}

#[test]
fn a_persons_rejection_reaches_the_author_and_costs_no_round() {
    let mut bench = planning(goal(), reviewed());
    bench.run();
    bench.command("@plan", Command::Reject("Too grand".into())).unwrap();
    bench.run();
    let told = bench.agent_jobs(Role::Planner)[1].setback.as_deref();
    assert_eq!(told, Some(&Setback::Declined { reason: "Too grand".into() }));
    assert_eq!(bench.task("@plan").reworks.total(), 0);
    assert_eq!(bench.agent_jobs(Role::Reviewer).len(), 2);
}

#[test]
fn an_exhausted_review_can_be_given_exactly_one_more_round() {
    let retries = build!(Retries { review: 0, ..Policy::default().retries });
    let mut bench = planning(
        build!(Goal { design: Some("Mine".into()), ..goal() }),
        build!(Policy { retries, ..reviewed() }),
    );
    bench.world.odds.reject = 100;
    for rounds in 1..=2 {
        bench.run();
        assert_eq!(bench.reasons(), ["review-budget-exhausted"]);
        assert_eq!(bench.agent_jobs(Role::Reviewer).len(), rounds);
        bench.command("@acceptance", Command::OneMoreRound(None)).unwrap();
    }
}

#[test]
fn an_invalid_document_cannot_be_waived() {
    let mut bench = planning(goal(), reviewed());
    bench.world.odds.bug = 100;
    bench.run();
    assert_eq!(bench.reasons(), ["ci-budget-exhausted"]);
    assert_eq!(bench.command("@plan", Command::Accept), Err(CommandError::NoCandidate));
    assert!(bench.agent_jobs(Role::Reviewer).is_empty());
}

#[test]
fn advice_is_given_once_for_free_and_then_goes_to_the_reviewer() {
    let mut bench = planning(goal(), reviewed());
    bench.run_with(|_, outcome| {
        if let Outcome::Vetted(vetted) = outcome {
            Arc::make_mut(vetted).advice.push("it is long".into());
        }
    });
    assert_eq!(
        (bench.agent_jobs(Role::Planner).len(), bench.task("@plan").reworks.total()),
        (2, 0)
    );
    assert_eq!(bench.agent_jobs(Role::Reviewer)[0].brief.as_ref().unwrap().advice, ["it is long"]);
}

#[test]
fn a_planner_never_reviews_its_own_design() {
    let mut bench = planning(goal(), build!(Policy { designer: Some("bob".into()), ..reviewed() }));
    bench.run();
    assert_eq!(&*bench.agent_jobs(Role::Reviewer)[0].agent, "ada");
}
