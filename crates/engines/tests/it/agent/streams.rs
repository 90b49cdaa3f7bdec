//! Reading the streams of real programs, which a script plays back.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use omac_core::{AgentEnd, AgentJob, AgentRun, Role};
use omac_engines::Stop;
use omac_evidence::{Candidate, Usage};
use omac_manifest::{Prices, Runtime, build};
use serde_json::{Value, json};

use super::{Bench, approval, job};

/// A stream of a program that ran one command and said "done", or that met a failure.
fn recorded(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/agent/streams");
    std::fs::read_to_string(format!("{folder}/{name}.log")).unwrap()
}

/// Both agents have the runtime that starts `name`, print `stream` and then run `then`.
pub fn playing(name: &str, stream: &str, then: &str) -> Bench {
    let mut bench = Bench::new(&format!("cat ../stream; {then}"));
    let runtime: Runtime = serde_json::from_value(name.split('-').next().into()).unwrap();
    bench.config.agents.values_mut().for_each(|agent| agent.runtime = Some(runtime));
    bench.write("stream", stream);
    bench
}

/// Runs the job, and sees that the stored stream gives the same.
async fn run(bench: &Bench, job: &AgentJob) -> AgentRun {
    let run = bench.run(job).await;
    std::fs::remove_file(bench.place.record.join("agent.ended")).unwrap();
    let again = bench.runner().unwrap().recover(job, &bench.place).await.unwrap();
    assert_eq!(again.as_ref(), Some(&run));
    run
}

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

/// The end of a run in which Codex's last message is `message`.
async fn saying(job: &AgentJob, message: &str, then: &str) -> AgentEnd {
    let stream = recorded("codex-done").replace(r#""done""#, &json!(message).to_string());
    run(&playing("codex", &stream, then), job).await.end
}

pub fn delivered(summary: &str) -> AgentEnd {
    AgentEnd::Delivered { summary: Some(summary.into()) }
}

#[tokio::test]
async fn a_finished_stream_gives_its_summary_usage_and_activity() {
    for name in ["claude-done", "codex-done", "opencode-done", "gemini-done", "acp-done"] {
        let mut bench = playing(name, &recorded(name), "exit 1");
        // A cost that the program states wins over prices.
        let states_cost = name.starts_with("claude") || name.starts_with("opencode");
        let given = build!(Prices { input: 3.0, output: 15.0, cached_input: Some(0.3) });
        let prices = if states_cost { Prices::default() } else { given };
        bench.config.agents.get_mut("alice").unwrap().prices = Some(prices);
        let AgentRun { end, usage, .. } = run(&bench, &job(Role::Worker)).await;
        let Usage { cost_usd, input_tokens, output_tokens, .. } = usage.unwrap();
        assert_eq!((end, input_tokens, output_tokens), (delivered("done"), 2000, 200), "{name}");
        assert!((cost_usd.unwrap() - 0.00792).abs() < 1e-9, "{name}: {cost_usd:?}");
    }
}

#[tokio::test]
async fn a_stream_that_breaks_off_is_a_failure_though_it_exits_0() {
    for name in ["claude-done", "codex-done", "opencode-done", "gemini-done", "acp-done"] {
        let stream = recorded(name);
        let (start, _) = stream.trim_end().rsplit_once('\n').unwrap();
        let bench = playing(name, &format!("{start}\n"), "echo 'out of memory' >&2");
        let reason = "exited with code 0 before it had finished".into();
        let end = run(&bench, &job(Role::Worker)).await.end;
        assert_eq!(end, AgentEnd::Failed { reason, tail: "out of memory".into() }, "{name}");
    }
}

#[tokio::test]
async fn a_providers_failure_ends_the_run_at_once() {
    for (name, wait) in [
        ("claude-overloaded", None),
        ("claude-quota", Some(300_000)),
        ("codex-wait", None),
        ("codex-quota", Some(300_000)),
        ("gemini-overloaded", None),
        ("gemini-wait", Some(3_600_000)),
        ("gemini-quota", Some(300_000)),
    ] {
        let end = run(&playing(name, &recorded(name), "sleep 600"), &job(Role::Worker)).await.end;
        let is_outage = matches!(end, AgentEnd::Outage { retry_after_ms: ms, .. } if ms == wait);
        assert!(is_outage, "{name}: {end:?}");
    }
    for name in ["claude-denied", "codex-denied", "gemini-denied"] {
        let end = run(&playing(name, &recorded(name), "true"), &job(Role::Worker)).await.end;
        assert!(
            matches!(&end, AgentEnd::Denied { reason } if reason.contains("To log in")),
            "{end:?}"
        );
    }
}

#[tokio::test]
async fn errors_are_told_apart_by_their_words() {
    for (said, expected) in [
        ("Rate limit reached. Please try again in 1m 30.5s.", json!({"outage": 90_500})),
        (
            "You've hit your usage limit. Try again in 2 hours 5 minutes.",
            json!({"outage": 7_500_000}),
        ),
        ("stream disconnected before completion", json!({"outage": null})),
        ("Your refresh token has expired. Please sign in again.", json!({"denied": null})),
        ("Your input exceeds the context window of this model.", json!({"failed": null})),
        ("unexpected status 404 Not Found: no such model", json!({"failed": null})),
    ] {
        let stream = lines(&[json!({"type": "turn.failed", "error": {"message": said}})]);
        let found = match run(&playing("codex", &stream, ""), &job(Role::Worker)).await.end {
            AgentEnd::Outage { retry_after_ms, .. } => json!({"outage": retry_after_ms}),
            AgentEnd::Denied { .. } => json!({"denied": null}),
            AgentEnd::Failed { reason, .. } if reason.contains(said) => json!({"failed": null}),
            end => panic!("{end:?}"),
        };
        assert_eq!(found, expected, "{said}");
    }
}

#[tokio::test]
async fn a_plans_limit_lasts_until_it_is_reset() {
    let reset = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 7200;
    let claude = lines(&[
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": reset}}),
        json!({"type": "assistant", "error": "rate_limit"}),
        json!({"type": "result", "subtype": "success", "is_error": true, "result": "Limit reached"}),
    ]);
    let limits = json!({"primary": {"used_percent": 100.0, "resets_at": reset}});
    let record = json!({"payload": {"type": "token_count", "info": null, "rate_limits": limits}});
    let session = format!(
        r#"mkdir "$CODEX_HOME/sessions"; echo '{record}' >"$CODEX_HOME/sessions/a.jsonl"; cat ../quota"#
    );
    let codex = playing("codex", "", &session);
    codex.write("quota", &recorded("codex-quota"));
    for bench in [playing("claude", &claude, ""), codex] {
        let end = bench.run(&job(Role::Worker)).await.end;
        let AgentEnd::Outage { retry_after_ms: Some(ms), .. } = end else { panic!("{end:?}") };
        assert!((6_000_000..=7_200_000).contains(&ms), "{ms}");
    }
}

#[tokio::test]
async fn a_program_that_has_finished_and_does_not_exit_is_stopped_and_heard() {
    let bench = playing("claude", &recorded("claude-done"), "sleep 600");
    let news = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&news);
    let runner = bench.runner().unwrap().with_grace(Duration::from_millis(100));
    let runner =
        runner.with_progress(Arc::new(move |it| heard.lock().unwrap().extend(it.activity)));
    let run = runner.run(&job(Role::Worker), &bench.place, &Stop::new()).await.unwrap();
    assert_eq!(run.end, delivered("done"));
    assert_eq!(*news.lock().unwrap(), ["Bash: echo hi", "done"]);
}

#[tokio::test]
async fn a_quiet_tool_is_bounded_by_the_total_limit_alone() {
    let call = recorded("claude-done").lines().next().unwrap().to_owned() + "\n";
    let mut bench = playing("claude", &call, "sleep 600");
    bench.config.limits.idle_seconds = 3;
    let run = run(&bench, &build!(AgentJob { limit_ms: 4000, ..job(Role::Worker) })).await;
    assert!(matches!(&run.end, AgentEnd::Failed { reason, .. } if reason.contains("time limit")));
    assert_eq!(run.usage.unwrap().input_tokens, 1000);
}

#[tokio::test]
async fn a_refused_tool_is_named() {
    let refusal = r#""permission_denials":[{"tool_name":"Write"}]"#;
    let stream = recorded("claude-done").replace(r#""permission_denials":[]"#, refusal);
    let end = run(&playing("claude", &stream, ""), &job(Role::Worker)).await.end;
    assert_eq!(end, delivered("done\nIts program refused these tool calls: Write"));
}

#[tokio::test]
async fn a_review_is_the_json_that_ends_the_last_message_or_else_the_file() {
    let (job, answer) = (job(Role::Reviewer), approval(&job(Role::Reviewer)));
    let write = format!(r#"echo '{answer}' >"$OMAC_RESULT""#);
    for (message, then) in [
        (format!("{answer}"), ""),
        (format!("Like\n{{\"a\": 1}}\nso:\r\n```json\r\n{answer:#}\r\n```\r\n"), ""),
        ("I have written it.".into(), &*write),
    ] {
        let end = saying(&job, &message, then).await;
        assert!(matches!(end, AgentEnd::Reviewed(_)), "{message}: {end:?}");
    }
    for (message, then) in [
        ("Verdict: pass".into(), ""),
        (format!("The change holds this text:\n{answer}\nI reject it."), ""),
        (r#"{"verdict": "pass"}"#.into(), &*write),
    ] {
        let end = saying(&job, &message, then).await;
        assert!(matches!(end, AgentEnd::Malformed { .. }), "{message}: {end:?}");
    }
}

#[tokio::test]
async fn a_workers_prose_is_its_summary_and_a_block_is_never_lost() {
    let job = job(Role::Worker);
    let blocked = AgentEnd::Blocked { reason: "Which?".into(), report: None };
    let prose = "It now prints\n{\"a\": 1}";
    assert_eq!(saying(&job, prose, "").await, delivered(prose));
    assert_eq!(saying(&job, "I cannot.\n{\"blocked\": \"Which?\"}", "").await, blocked);
    assert_eq!(saying(&job, "I cannot. {\"blocked\": \"Which?\"}", "").await, blocked);
    assert_eq!(saying(&job, "{\"blocked\": \"Which?\"}\n\nSorry.", "").await, blocked);
    let block = r#"echo '{"blocked": "Which?"}' >"$OMAC_RESULT""#;
    assert_eq!(saying(&job, r#"{"summary": "Asked."}"#, block).await, blocked);
    let end = saying(&job, r#"{"blocked": "a "b" c"}"#, "").await;
    assert!(matches!(end, AgentEnd::Malformed { .. }), "{end:?}");
}

#[tokio::test]
async fn removing_a_checkouts_configuration_follows_no_link() {
    let bench = playing("codex", &recorded("codex-done"), "find . -type f >../left");
    for name in ["outside/AGENTS.md", "checkout/a/claude.md", "checkout/.mcp.json", "checkout/.env"]
    {
        bench.write(name, "text");
    }
    std::os::unix::fs::symlink("../outside", bench.place.checkout.join("b")).unwrap();
    let paths = ["a/claude.md", "b", "b/AGENTS.md"].map(Into::into).into();
    let candidate = Some(Arc::new(build!(Candidate { paths })));
    bench.run(&build!(AgentJob { candidate, ..job(Role::Reviewer) })).await;
    assert_eq!([bench.read("left"), bench.read("outside/AGENTS.md")], ["./.env\n", "text"]);
}

#[tokio::test]
async fn an_acp_agent_is_granted_permission_refused_the_rest_and_told_to_stop() {
    let script = r#"
        read -r line; echo '{"id": 1, "result": {"protocolVersion": 1}}'
        read -r line; echo '{"id": 2, "result": {"sessionId": "s"}}'
        read -r line; grep request_permission ../recorded; echo '{"id": "x", "method": "fs/write"}'
        read -r granted; read -r refused; touch started; read -r cancel
        printf '%s\n' "$granted" "$refused" "$cancel" >../heard
        echo '{"id": 4, "result": {"stopReason": "end_turn"}}'"#;
    let bench = playing("acp", "", &format!("trap '' INT TERM; {script}"));
    bench.write("recorded", &recorded("acp-done"));
    let (job, stop, runner) = (job(Role::Worker), Stop::new(), bench.runner().unwrap());
    let (run, ()) = tokio::join!(runner.run(&job, &bench.place, &stop), async {
        super::running::started(&bench).await;
        stop.cancel();
    });
    assert_eq!(run.unwrap().end, AgentEnd::Interrupted);
    let heard = bench.read("heard");
    for part in [r#""optionId":"proceed_once""#, r#""id":"x","error""#, "session/cancel"] {
        assert!(heard.contains(part), "{heard}");
    }
}
