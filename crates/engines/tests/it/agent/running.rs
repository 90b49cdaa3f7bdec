//! How runs end.

use std::time::Duration;

use omac_core::{AgentEnd, AgentJob, Role};
use omac_engines::Stop;
use omac_engines::agent::AgentError;
use omac_manifest::{Prices, Runtime, build};
use serde_json::json;

use super::{Bench, approval, job};

const DELIVERED: AgentEnd = AgentEnd::Delivered { summary: None };

fn errors(end: AgentEnd) -> String {
    let AgentEnd::Malformed { errors } = end else { panic!("{end:?}") };
    errors.join("\n")
}

pub async fn started(bench: &Bench) {
    while !bench.place.checkout.join("started").exists() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_worker_needs_no_answer_and_a_reviewer_does() {
    assert_eq!(Bench::new("true").run(&job(Role::Worker)).await.end, DELIVERED);
    let end = Bench::new("echo LGTM").run(&job(Role::Reviewer)).await.end;
    assert!(errors(end).contains("no answer"));
}

#[tokio::test]
async fn a_planner_answers_with_a_plan_that_its_worker_is_shown() {
    let answer = json!({"plan": "Edit greet.sh.", "project_rules": "No tabs."});
    let end = Bench::answering(answer, "").run(&job(Role::Planner)).await.end;
    let AgentEnd::Planned(plan) = end else { panic!("{end:?}") };
    let worker = build!(AgentJob { plan: Some(plan), ..job(Role::Worker) });
    let prompt = Bench::new("true").prompt(&worker).await;
    assert!(prompt.contains("Edit greet.sh.\n\nProject rules:\nNo tabs."), "{prompt}");
    let end = Bench::answering(json!({"plan": " "}), "").run(&job(Role::Planner)).await.end;
    assert_eq!(errors(end), "plan: must not be blank");
}

#[tokio::test]
async fn a_review_is_taken_only_when_it_is_complete() {
    let job = job(Role::Reviewer);
    let end = Bench::answering(approval(&job), "").run(&job).await.end;
    assert!(matches!(end, AgentEnd::Reviewed(_)), "{end:?}");
    let end = Bench::answering(json!({"verdict": "pass"}), "").run(&job).await.end;
    assert!(errors(end).contains("lacks \"acceptance:greeting\""));
}

#[tokio::test]
async fn an_answer_that_was_there_before_the_run_does_not_count() {
    let (job, bench) = (job(Role::Reviewer), Bench::new("true"));
    bench.write("scratch/result.json", &approval(&job).to_string());
    assert!(errors(bench.run(&job).await.end).contains("no answer"));
}

#[tokio::test]
async fn a_failed_run_is_no_pass_but_its_usage_counts() {
    let job = job(Role::Reviewer);
    let mut answer = approval(&job);
    answer["usage"] = json!({"cost_usd": 0.5});
    let run = Bench::answering(answer, r"printf '\033[31mbroken\n' >&2; exit 3").run(&job).await;
    let (reason, tail) = ("exited with code 3".into(), "broken".into());
    assert_eq!(run.end, AgentEnd::Failed { reason, tail });
    assert_eq!(run.usage.unwrap().cost_usd, Some(0.5));
}

#[tokio::test]
async fn tokens_are_priced_and_secrets_are_masked() {
    let summary = format!("Used sk-{}.", "a".repeat(30));
    let usage = json!({"input_tokens": 2_000_000, "output_tokens": 500_000});
    let mut bench = Bench::answering(json!({"summary": summary, "usage": usage}), "");
    let prices = build!(Prices { input: 1.0, output: 4.0, cached_input: None });
    bench.config.agents.get_mut("alice").unwrap().prices = Some(prices);
    let run = bench.run(&job(Role::Worker)).await;
    assert_eq!(run.end, AgentEnd::Delivered { summary: Some("Used [masked].".into()) });
    assert_eq!(run.usage.unwrap().cost_usd, Some(4.0));
}

#[tokio::test]
async fn the_time_limit_is_no_pass() {
    let job = build!(AgentJob { limit_ms: 300, ..job(Role::Reviewer) });
    let end = Bench::answering(approval(&job), "sleep 600").run(&job).await.end;
    assert!(matches!(&end, AgentEnd::Failed { reason, .. } if reason.contains("time limit")));
}

#[tokio::test]
async fn blocked_holds_whatever_the_exit_code() {
    let bench = Bench::answering(json!({"blocked": "Which database?"}), "exit 20");
    let end = bench.run(&job(Role::Worker)).await.end;
    assert_eq!(end, AgentEnd::Blocked { reason: "Which database?".into(), report: None });
}

#[tokio::test]
async fn a_result_that_is_not_a_small_json_file_is_malformed() {
    for (script, error) in [
        ("echo done >", "not JSON"),
        ("mkfifo", "plain file"),
        ("mkdir", "plain file"),
        ("echo {} > real; ln -s \"$PWD/real\"", "plain file"),
        ("head -c 3000000 /dev/zero >", "larger than"),
    ] {
        let bench = Bench::new(&format!("{script} \"$OMAC_RESULT\""));
        let errors = errors(bench.run(&job(Role::Worker)).await.end);
        assert!(errors.contains(error), "{script}: {errors}");
    }
}

#[tokio::test]
async fn an_agent_that_answers_and_never_exits_is_stopped_and_heard() {
    let job = job(Role::Reviewer);
    let bench = Bench::answering(approval(&job), "sleep 600");
    let runner = bench.runner().unwrap().with_grace(Duration::from_millis(100));
    let run = runner.run(&job, &bench.place, &Stop::new()).await.unwrap();
    assert!(matches!(run.end, AgentEnd::Reviewed(_)), "{run:?}");
    assert_eq!(runner.recover(&job, &bench.place).await.unwrap(), Some(run));
}

#[tokio::test]
async fn a_worker_that_answers_early_may_finish_its_work() {
    let busy = |step| {
        let work = format!("for i in $(seq 35); do {step}; sleep 0.2; done; touch finished");
        async move {
            let bench = Bench::answering("{}", &work);
            let runner = bench.runner().unwrap().with_grace(Duration::from_secs(3));
            runner.run(&job(Role::Worker), &bench.place, &Stop::new()).await.unwrap();
            assert!(bench.place.checkout.join("finished").exists(), "{work}");
        }
    };
    tokio::join!(busy("echo $i"), busy("mkdir -p a/b; echo $i >> a/b/c"));
}

#[tokio::test]
async fn a_stop_interrupts_a_run_or_keeps_it_from_starting() {
    let (job, stop) = (job(Role::Worker), Stop::new());
    let bench = Bench::answering("{}", "touch started; sleep 600");
    let runner = bench.runner().unwrap();
    let stopper = async {
        started(&bench).await;
        stop.cancel();
    };
    let (run, ()) = tokio::join!(runner.run(&job, &bench.place, &stop), stopper);
    assert_eq!(run.unwrap().end, AgentEnd::Interrupted);

    let unused = Bench::new("true").place;
    assert_eq!(runner.run(&job, &unused, &stop).await.unwrap().end, AgentEnd::NotStarted);
    assert_eq!(runner.recover(&job, &unused).await.unwrap(), None);
}

#[tokio::test]
async fn a_run_that_was_cut_off_is_recovered_as_interrupted_with_its_usage() {
    let job = job(Role::Worker);
    let bench = Bench::answering(json!({"usage": {"input_tokens": 7}}), "touch started; sleep 600");
    tokio::select! {
        run = bench.run(&job) => panic!("{run:?}"),
        () = started(&bench) => {}
    }
    let run = bench.runner().unwrap().recover(&job, &bench.place).await.unwrap().unwrap();
    assert_eq!((run.end, run.usage.unwrap().tokens()), (AgentEnd::Interrupted, 7));
}

#[tokio::test]
async fn a_finished_run_is_recovered_from_either_folder() {
    let (job, bench) = (job(Role::Worker), Bench::answering(json!({"summary": "Done."}), ""));
    let (run, runner) = (Some(bench.run(&job).await), bench.runner().unwrap());
    std::fs::remove_file(bench.place.record.join("agent.ended")).unwrap();
    assert_eq!(runner.recover(&job, &bench.place).await.unwrap(), run);
    std::fs::remove_dir_all(&bench.place.scratch).unwrap();
    assert_eq!(runner.recover(&job, &bench.place).await.unwrap(), run);
}

#[tokio::test]
async fn an_agent_that_cannot_start_is_a_fault() {
    let job = job(Role::Worker);
    for command in [&["./gone"][..], &["sh", "-c", "./gone --fast"], &["gone-from-path"]] {
        let error = Bench::running(command).try_run(&job).await.unwrap_err().to_string();
        assert!(error.contains("cannot start") && error.contains("gone"), "{error}");
    }
    let mut bench = Bench::new("true");
    let alice = bench.config.agents.get_mut("alice").unwrap();
    (alice.runtime, alice.command) = (Some(Runtime::Claude), vec!["gone-from-path".into()]);
    assert!(matches!(bench.try_run(&job).await, Err(AgentError::NotInstalled { .. })));
    bench.config.agents.clear();
    assert!(matches!(bench.try_run(&job).await, Err(AgentError::Unknown(_))));
}
