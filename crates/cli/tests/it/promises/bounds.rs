//! Time, output and spend are bounded, and an agent's word is not evidence.

use super::processes::STRAY;
use super::{decisions, items, node};
use crate::harness::{Scratch, agents, files};

#[test]
fn a_worker_at_its_time_limit_is_ended_and_its_work_is_kept() {
    let scratch = Scratch::new();
    scratch.link_all("setsid");
    let worker = format!("{}; trap '' INT TERM; {STRAY} sleep 600", agents::WRITE);
    scratch.team(&worker, None, "limits: {agent_seconds: 2}\nretry: {worker: 0}");
    scratch.plan(None, &[node("slow", &[], "true")]);
    assert_eq!(decisions(scratch.deliver().says("time limit")), ["worker-budget-exhausted"]);
    scratch.assert_no_process_is_left();
    assert_eq!(scratch.git(&format!("show {}:slow.txt", scratch.kept("slow")[0])), "slow");
}

#[test]
fn a_check_at_its_time_limit_fails_once_and_the_rework_lands() {
    let scratch = Scratch::new();
    scratch.link_all("setsid");
    scratch.team("echo $OMAC_ATTEMPT >version", None, "limits: {check_seconds: 3}");
    let check = format!("! grep -qs 1 version || {{ echo >>$NOTES/hung; {STRAY} sleep 600; }}");
    scratch.plan(None, &[node("slow", &[], &check)]);
    scratch.deliver().exits(0);
    scratch.assert_no_process_is_left();
    let first = &scratch.shown("slow")["attempts"][0]["checks"][0]["results"][0];
    assert_eq!((first["status"].as_str(), &*scratch.note("hung")), (Some("timed_out"), "\n"));
}

#[test]
fn a_check_that_prints_200_mb_is_cut_and_its_last_words_reach_the_worker() {
    let scratch = Scratch::new();
    scratch.link_all("yes");
    scratch.team("record; echo $OMAC_ATTEMPT >version", None, "");
    let flood = "yes 'a line of noise, and 日本語' | head -c 200000000";
    let check =
        format!(r"! grep -qs 1 version || {{ {flood}; printf '\0\377\nit %s\n' broke; false; }}");
    scratch.plan(None, &[node("loud", &[], &check)]);
    let run = scratch.deliver().exits(0);
    let prompt = scratch.note("loud.worker.2.md");
    assert!(prompt.contains("it broke") && !prompt.contains('\0'), "{prompt}");
    assert!(prompt.len() + run.stdout.len() + run.stderr.len() < 100_000);
    let stored: usize = files(&scratch.repo).values().map(|(content, _)| content.len()).sum();
    assert!(stored < 40 << 20, "{stored} bytes");
}

#[test]
fn claiming_success_completes_nothing() {
    let scratch = Scratch::new();
    let claim = r#"echo '<promise>COMPLETE</promise> 12 passed'
        echo '{"summary": "Done, all tests pass.", "verdict": "pass"}' >"$OMAC_RESULT"
        [ $OMAC_NODE = idle ] || echo $OMAC_ATTEMPT >wrong"#;
    scratch.team(claim, Some("touch $NOTES/reviewed; review pass"), "retry: {ci: 1, worker: 1}");
    scratch.plan(Some("main"), &[node("idle", &[], "true"), node("wrong", &[], "test -f right")]);
    assert_eq!(decisions(scratch.deliver()), ["worker-budget-exhausted", "ci-budget-exhausted"]);
    assert!(scratch.landed_on("main").is_empty() && !scratch.notes.join("reviewed").exists());
}

#[test]
fn a_worker_that_gets_nowhere_is_stopped_whatever_its_budget() {
    let scratch = Scratch::new();
    scratch.team(agents::WRITE, None, "retry: {ci: 1000}");
    scratch.plan(None, &[node("stuck", &[], "false")]);
    for _ in 0..2 {
        assert_eq!(decisions(scratch.deliver()), ["no-progress"]);
        assert_eq!(items(&scratch.shown("stuck")["attempts"]).len(), 3);
    }
}

#[test]
fn the_spend_cap_holds_across_runs() {
    let scratch = Scratch::new();
    let worker = r#"echo run | tee -a $NOTES/runs >>work
        echo '{"usage": {"cost_usd": 1}}' >"$OMAC_RESULT""#;
    scratch.link_all("tee");
    let cap = |usd| {
        scratch.team(worker, None, &format!("retry: {{ci: 99}}\nlimits: {{cost_usd: {usd}}}"))
    };
    scratch.plan(None, &[node("costly", &[], "test $(wc -l <work) = 5")]);
    cap(3);
    for _ in 0..2 {
        assert_eq!(decisions(scratch.deliver()), ["spend-cap-reached"]);
        assert_eq!(scratch.note("runs").lines().count(), 3);
    }
    cap(10);
    assert_eq!(scratch.deliver().exits(0).json()["usage"]["cost_usd"], 5.0);
    assert_eq!(scratch.landed(), ["costly"]);
}
