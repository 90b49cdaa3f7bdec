//! What people do to a request while omac waits on it.

use omac_testkit::github::{Check, Moment, State, World};

use super::Hosted;

/// Has a person do `act` once, just before an operation of this name, when there is a request.
fn before(hosted: &Hosted, name: &'static str, act: impl FnOnce(&mut World) + Send + 'static) {
    let mut act = Some(act);
    hosted.github.rule(move |world, operation, moment| {
        act.take_if(|_| (operation, moment) == (name, Moment::Before))?(world);
        None
    });
}

fn push_more(world: &mut World) {
    world.commit(&world.pulls[0].branch, "theirs.txt", "Nobody reviewed this.");
}

#[test]
fn a_head_that_moved_is_never_merged_nor_overwritten() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    before(&hosted, "Look", push_more);
    let decision = hosted.stops("delivery-head-moved", "pull/1");
    hosted.paste(&decision, "node retry").exits(0);
    // At the last instant, only the pin on the merge itself can stop it.
    before(&hosted, "MergePullRequest", |world| {
        world.commit(&world.pulls[1].branch, "theirs.txt", "Nor this.");
    });
    let decision = hosted.stops("delivery-head-moved", "pull/2");
    hosted.paste(&decision, "node retry").exits(0);
    hosted.dag("run").exits(0);

    assert_eq!(hosted.states(), [State::Open, State::Open, State::Merged]);
    assert_eq!(hosted.origin("ls-tree --name-only main"), "README.md\na.txt");
    assert_eq!((hosted.branches_there().len(), hosted.count("a.worker")), (3, 1));
}

#[test]
fn a_closed_request_is_a_decision_and_a_retry_pays_nobody() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    before(&hosted, "Look", |world| world.pulls[0].state = State::Closed);
    let decision = hosted.stops("pull-request-closed", "pull/1 was closed");
    let failed = &hosted.dag("run").exits(20).json()["report"]["failed_nodes"][0];
    assert_eq!(failed["pr_url"], "http://github.localhost/team/app/pull/1");
    hosted.paste(&decision, "node retry").exits(0);
    hosted.dag("run").exits(0);
    assert_eq!(hosted.states(), [State::Closed, State::Merged, State::Merged]);
    assert_eq!((hosted.count("a.worker"), hosted.branches_there()), (1, vec!["main".into()]));
}

#[test]
fn what_people_do_to_a_request_between_two_runs_is_a_decision_too() {
    let Some(hosted) = Hosted::new("a", "ci: {timeout_minutes: 0.001}") else { return };
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(None, "")]);
    hosted.stops("pull-request-stuck", "pull/1");
    push_more(&mut hosted.github.world());
    let decision = hosted.stops("delivery-head-moved", "pull/1");
    hosted.paste(&decision, "node retry").exits(0);
    hosted.stops("pull-request-stuck", "pull/2");
    hosted.github.world().pulls[1].state = State::Closed;
    hosted.stops("pull-request-closed", "pull/2 was closed");
    assert_eq!(hosted.states(), [State::Open, State::Closed]);
}

#[test]
fn a_person_may_merge_first() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    before(&hosted, "Look", |world| world.merge(1, "MERGE", "").unwrap());
    hosted.dag("run").exits(0);
    assert_eq!(hosted.landed_there("main"), ["a", "b"]);
    assert_eq!(hosted.github.world().count("MergePullRequest"), 1);
    hosted.on_manifest("receipt export", "--output-file ../receipt.json").exits(0);
    hosted.omac("receipt verify ../receipt.json").exits(0);
}

#[test]
fn what_a_person_added_and_merged_waits_for_their_word() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    before(&hosted, "Look", |world| {
        push_more(world);
        world.merge(1, "SQUASH", "Theirs").unwrap();
    });
    let decision = hosted.stops("merged-unreviewed", "pull/1");
    assert_eq!(hosted.count("b.worker"), 0);
    hosted.paste(&decision, "node accept").exits(0);
    hosted.dag("run").exits(0);
    assert_eq!(hosted.states(), [State::Merged; 2]);
}

#[test]
fn an_approval_is_waited_for_and_never_gone_round() {
    let Some(hosted) = Hosted::new("a", "ci: {timeout_minutes: 0.02}") else { return };
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(Some("SUCCESS"), "")]);
    hosted.github.world().needs_approval = true;
    hosted.stops("pull-request-stuck", "pull/1 still waits for an approval");
    hosted.omac("config set ci.timeout_minutes 30").exits(0);
    let running = hosted.call(&format!("dag run {}", crate::harness::MANIFEST)).spawn();
    crate::harness::wait_until("the wait to be told", || {
        running.stderr().contains("waits for an approval")
    });
    hosted.github.world().pulls[0].approved = true;
    running.wait().exits(0);
}

#[test]
fn an_abandoned_node_s_request_is_closed() {
    let Some(hosted) = Hosted::new("a", "retry: {ci: 0}") else { return };
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(Some("FAILURE"), "no")]);
    hosted.dag("run").exits(20);
    hosted.node("abandon", "a").exits(0);
    hosted.dag("run").exits(0);
    assert_eq!(
        (hosted.states(), hosted.branches_there()),
        (vec![State::Closed], vec!["main".into()])
    );
}

#[test]
fn a_request_whose_merge_is_seen_late_is_not_held_to_what_came_after_it() {
    let Some(hosted) = Hosted::new("a b c", "ci: {timeout_minutes: 0.001}") else { return };
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(None, "")]);
    hosted.dag("run").exits(20);
    // The next run asks about them in the manifest's order.
    for title in ["Write c", "Write b", "Write a"] {
        let mut world = hosted.github.world();
        let number = world.pulls.iter().find(|it| it.title == title).unwrap().number;
        world.merge(number, "REBASE", "").unwrap();
    }
    hosted.dag("run").exits(0);
    hosted.dag("run").exits(0);
    assert_eq!((hosted.landed_there("main").concat(), hosted.runs().len()), ("cba".into(), 6));
}
