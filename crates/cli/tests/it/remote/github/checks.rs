//! Waiting for hosted CI.

use omac_testkit::github::{Check, State, TOKEN};

use super::Hosted;

const WORKFLOW: &str = "on: {pull_request: {branches: [main]}}\njobs: {}\n";

fn add_workflow(hosted: &Hosted) {
    hosted.write(".github/workflows/ci.yml", WORKFLOW);
    hosted.commit("Add CI");
    hosted.git("push -q");
}

#[test]
fn red_ci_is_rework_on_the_same_request_with_the_checks_names_and_output() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    hosted.plays("a.worker.2", "echo mended > a.txt");
    hosted.github.world().ci = Box::new(|world, pull| {
        let is_mended = world.git(&["show", &format!("{}:a.txt", pull.head)]).unwrap() == "mended";
        let end = Some(if is_mended { "SUCCESS" } else { "FAILURE" });
        let scan = Check { workflow: None, name: "scan", ..Check::job(end, "2 new alerts") };
        vec![Check::job(end, &format!("test_a failed, using {TOKEN}")), scan]
    });
    hosted.dag("run").exits(0);

    let prompt = hosted.note("a.worker.2.md");
    for words in ["CI / test", "\ntest_a failed, using [masked]", "scan", "2 new alerts"] {
        assert!(prompt.contains(words), "no {words:?} in {prompt}");
    }
    assert!(!prompt.contains("Post job cleanup") && !prompt.contains('\x1b'));
    assert_eq!((hosted.states(), hosted.count("a.worker")), (vec![State::Merged], 2));
    assert_eq!(
        (hosted.count("a.reviewer"), hosted.origin("show main:a.txt")),
        (2, "mended".into())
    );
    hosted
        .node("show", "a --output table")
        .says("FAIL in hosted CI: CI / test")
        .says("test_a failed");
}

#[test]
fn ci_that_stays_red_runs_out_of_reworks_and_a_person_can_waive_it() {
    let Some(hosted) = Hosted::new("a", "retry: {ci: 0}") else { return };
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(Some("FAILURE"), "no")]);
    hosted.stops("ci-budget-exhausted", "hosted CI");
    assert_eq!(hosted.states(), [State::Open]);
    hosted.node("accept", "a");
    hosted.dag("run").exits(0);
    assert_eq!((hosted.states(), hosted.count("a.worker")), (vec![State::Merged], 1));
}

#[test]
fn a_repository_with_no_ci_merges() {
    let Some(hosted) = Hosted::new("a b:a", "ci: {start_seconds: 0.2}") else { return };
    hosted.github.world().ci = Box::new(|_, _| Vec::new());
    hosted.dag("run").exits(0);
    assert_eq!(hosted.landed_there("main"), ["a", "b"]);
}

#[test]
fn checks_that_appear_late_or_one_after_another_are_waited_for() {
    let Some(hosted) = Hosted::new("a", "retry: {ci: 0}") else { return };
    add_workflow(&hosted);
    hosted.github.world().ci = Box::new(|_, pull| {
        let quick = Check { name: "quick", ..Check::job(Some("SUCCESS"), "") };
        let all = [quick, Check::job(Some("FAILURE"), "late")];
        all.into_iter().take(pull.looks.saturating_sub(4) as usize).collect()
    });
    hosted.stops("ci-budget-exhausted", "CI / test");
    assert_eq!(hosted.states(), [State::Open]);
}

#[test]
fn a_change_that_removes_the_workflow_does_not_pass_for_want_of_checks() {
    let Some(hosted) = Hosted::new("a", "ci: {start_seconds: 0.2}") else { return };
    add_workflow(&hosted);
    hosted.plays("a.worker", "echo a > a.txt; rm -r .github");
    hosted.github.world().ci = Box::new(|_, _| Vec::new());
    hosted.stops("pull-request-stuck", "has no checks");
    hosted.omac("config set ci.check_command 'exit 0'").exits(0);
    hosted.dag("run").exits(0);
}

#[test]
fn a_check_that_hangs_or_is_cancelled_costs_no_rework() {
    let Some(hosted) = Hosted::new("a", "ci: {timeout_minutes: 0.005}") else { return };
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(None, "")]);
    hosted.stops("pull-request-stuck", "pull/1 still waits for the check `CI / test`");
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(Some("CANCELLED"), "")]);
    hosted.stops("pull-request-stuck", "cancelled");
    assert_eq!((hosted.states(), hosted.count("a.worker")), (vec![State::Open], 1));
}

#[test]
fn slow_ci_holds_up_no_other_node() {
    let Some(hosted) = Hosted::new("a b c:b", "") else { return };
    hosted.omac("config set defaults.max_parallel 1").exits(0);
    hosted.github.world().ci = Box::new(|world, pull| {
        let merged = world.pulls.iter().filter(|it| it.state == State::Merged).count();
        vec![Check::job((pull.title != "Write a" || merged == 2).then_some("SUCCESS"), "")]
    });
    hosted.dag("run").exits(0);
    assert_eq!(hosted.landed_there("main"), ["b", "c", "a"]);
}

#[test]
fn many_open_requests_share_one_poll() {
    const OPEN: usize = 8;
    let Some(hosted) = Hosted::new("a b c d e f g h", "") else { return };
    hosted.github.world().ci = Box::new(|_, _| vec![Check::job(None, "")]);
    let running = hosted.call(&format!("dag run {}", crate::harness::MANIFEST)).spawn();
    let least_looks = || {
        let world = hosted.github.world();
        let least =
            world.pulls.iter().map(|it| it.looks).min().filter(|_| world.pulls.len() == OPEN);
        (least.unwrap_or(0), world.calls.len())
    };
    crate::harness::wait_until("every request to be watched", || least_looks().0 > 0);
    let (looks, from) = least_looks();
    crate::harness::wait_until("ten polls", || least_looks().0 >= looks + 10);
    let calls = hosted.github.world().calls[from..from + 10].to_vec();
    let asked = |call: &(String, serde_json::Value)| {
        call.1["query"].to_string().matches("pullRequest(").count()
    };
    assert_eq!(calls.iter().map(asked).collect::<Vec<_>>(), [OPEN; 10]);

    running.signal(rustix::process::Signal::INT);
    running.wait().exits(1);
    assert_eq!(hosted.states(), [State::Open; OPEN]);
}

#[test]
fn red_ci_can_be_waived_in_the_run_that_saw_it() {
    let Some(hosted) = Hosted::new("a slow", "retry: {ci: 0}") else { return };
    hosted.plays("slow.worker", "pause slow; echo slow > slow.txt");
    hosted.github.world().ci = Box::new(|_, pull| {
        vec![Check::job(Some(if pull.number == 1 { "FAILURE" } else { "SUCCESS" }), "no")]
    });
    let run = hosted.call(&format!("dag run {}", crate::harness::MANIFEST)).spawn();
    let is = |status: &str| hosted.node("show", "a").json()["status"] == status;
    crate::harness::wait_until("a decision", || is("blocked"));
    hosted.node("accept", "a").exits(0);
    hosted.write(hosted.notes.join("slow.go"), "");
    run.wait().exits(0);
    assert_eq!(hosted.states(), [State::Merged; 2]);
}
