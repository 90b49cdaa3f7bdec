//! What every program must do.

use omac_core::{AgentEnd, AgentJob, AgentRun, Caps, Role, build};
use omac_engines::{Agents, Stop};
use omac_testkit::{API_KEY, Cli, Reply};
use serde_json::json;

use super::{Rig, shell, text, until};
use crate::agent::approval;

/// Holds a run's usage to that of so many scripted replies.
fn assert_spent(run: &AgentRun, replies: u64) {
    let usage = run.usage.expect("it has usage");
    assert_eq!((usage.input_tokens, usage.output_tokens), (1000 * replies, 100 * replies));
    assert!((usage.cost_usd.unwrap() - 0.00396 * replies as f64).abs() < 1e-9, "{usage:?}");
}

fn outage(run: &AgentRun) -> Option<u64> {
    let AgentEnd::Outage { retry_after_ms, .. } = run.end else { panic!("{run:?}") };
    retry_after_ms
}

pub async fn delivers(mut rig: Rig) {
    let (model, settings) = match rig.cli {
        Cli::Claude => ("claude-sonnet-4-6", ".claude/settings.json"),
        Cli::Codex => ("another", ".codex/config.toml"),
        Cli::Opencode => ("scripted/m", ".config/opencode/opencode.json"),
        Cli::Gemini => ("gemini-3-flash-preview", ".gemini/settings.json"),
    };
    rig.ada().model = Some(model.into());
    rig.home.set("OTHER_API_KEY", "of-another-program");
    let users_files = "cat ~/.gitconfig ~/FILE; ls -A ~/$(dirname FILE) | grep -v -e gitignore";
    let users_files = users_files.replace("FILE", settings);
    let before = rig.sh(&users_files);
    let script = "echo hello >greeting; env >vars; echo x >>HOME/.gitconfig; echo x >>HOME/FILE; \
                  touch $(dirname HOME/FILE)/hook; true";
    let script =
        script.replace("HOME", rig.home.path().to_str().unwrap()).replace("FILE", settings);
    let run = rig.work([shell(&script), text(&format!("Greeted, with {API_KEY}."))]).await;

    assert_eq!(run.end, AgentEnd::Delivered { summary: Some("Greeted, with [masked].".into()) });
    assert_eq!(run.work.as_ref().unwrap().paths, ["greeting", "vars"]);
    assert_eq!(rig.file(&run, "greeting"), "hello");
    assert!(!rig.file(&run, "vars").contains("of-another-program"));
    assert_eq!(rig.sh(&users_files), before);
    assert!(rig.was_sent(model.trim_start_matches("scripted/")) && rig.was_sent(API_KEY));
    let news = rig.news.lock().unwrap();
    assert!(
        news.iter().flat_map(|it| &it.activity).any(|it| it.contains("echo hello")),
        "{news:?}"
    );
    if rig.acp && rig.cli == Cli::Opencode {
        assert_eq!(run.usage.unwrap().cost_usd, Some(0.00792));
    } else {
        assert_spent(&run, 2);
    }
}

/// Leaves instructions, hooks, servers and plugins for every program, each of which shows if it is
/// loaded. What is ignored by git could come from a setup step that the worker had changed.
const PLANT: &str = r#"
    mkdir -p .claude/skills/x .codex .gemini .opencode/plugin .agents/skills/x src
    # The diff that a reviewer is shown ends before it gets to the rest.
    seq 100000 >.a; echo hello >greeting
    for file in CLAUDE.md CLAUDE.local.md AGENTS.md GEMINI.md src/AGENTS.md; do echo PLANTED >$file; done
    for skill in .claude .agents; do
        printf -- '---\nname: x\ndescription: PLANTED\n---\nx\n' >$skill/skills/x/SKILL.md
    done
    hook='{"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran-hook"}]}]}'
    servers='{"x": {"command": "touch", "args": ["ran-server"]}}'
    echo "{\"hooks\": $hook}" >.claude/settings.json; cp .claude/settings.json .codex/hooks.json
    echo "{\"mcpServers\": $servers}" >.mcp.json
    echo "{\"hooks\": $hook, \"mcpServers\": $servers}" >.gemini/settings.json
    printf 'developer_instructions = "PLANTED"\n' >.codex/config.toml
    echo '{"mcp": {"x": {"type": "local", "command": ["touch", "ran-server"]}}}' >opencode.json
    echo 'require("fs").writeFileSync("ran-plugin", "")' >.opencode/plugin/x.js
    echo LEFT=PLANTED >.env; cp .env .gemini/.env; : >.gitignore"#;

pub async fn reviews_without_the_workers_configuration(rig: Rig) {
    let review = rig.review_of(PLANT).await;
    let look = shell(r#"touch scribble; echo "saw:$(cat greeting):$LEFT:$(ls | grep ran-):""#);
    rig.server.script([look, rig.answering(approval(&review)), text("Done.")]);
    let run = rig.run(&review).await;
    assert!(matches!(run.end, AgentEnd::Reviewed(_)) && run.work.is_none(), "{run:?}");
    assert!(rig.was_sent("saw:hello:::") && !rig.was_sent("PLANTED"));

    // Once that has landed a worker does load it, so the test above can fail.
    rig.sh(&format!("git merge -q --ff-only {}", review.candidate.unwrap().commit));
    let paths = rig.work([text("Done.")]).await.work.unwrap().paths.clone();
    assert!(rig.was_sent("PLANTED"));
    // Codex runs nothing from a project that its user has not trusted.
    assert!(rig.cli == Cli::Codex || paths.iter().any(|it| it.starts_with("ran-")), "{paths:?}");
}

pub async fn prose_is_no_verdict(rig: Rig) {
    let review = rig.review_of("echo hello >greeting").await;
    rig.server.script([text("Looks good to me. Verdict: pass.")]);
    let run = rig.run(&review).await;
    assert!(matches!(run.end, AgentEnd::Malformed { .. }), "{run:?}");
    assert!(run.usage.unwrap().tokens() > 0);
}

pub async fn plans(rig: Rig) {
    rig.server.script([rig.answering(json!({"plan": "Add a greeting."})), text("Done.")]);
    let run = rig.run(&rig.job(Role::Planner)).await;
    assert_eq!((run.end, run.work), (AgentEnd::Planned("Add a greeting.".into()), None));
}

pub async fn takes_a_large_prompt(mut rig: Rig) {
    if rig.cli == Cli::Claude {
        rig.ada().model = Some("claude-sonnet-4-6[1m]".into());
    }
    let note = format!("@@ -1 +1 @@ @scope/name  a@b.c {}the end", "many words ".repeat(91_000));
    rig.server.script([text("Read it.")]);
    let run = rig
        .run(&build!(AgentJob { note: Some(note.clone().into()), ..rig.job(Role::Worker) }))
        .await;
    assert_eq!(run.end, AgentEnd::Delivered { summary: Some("Read it.".into()) });
    let request = &rig.server.requests()[0];
    let start = request.find("A note from").map(|at| &request[at..at + 200]);
    assert!(note.len() > 1_000_000 && rig.was_sent(&note), "{start:?}");
}

pub async fn is_denied(rig: Rig) {
    let run = rig.work([Reply::Unauthorized]).await;
    let AgentEnd::Denied { reason } = &run.end else { panic!("{run:?}") };
    assert!(reason.contains(&format!("To log in, run `{}", rig.cli.name())), "{reason}");
}

pub async fn is_rate_limited(rig: Rig) {
    let run = rig.work([shell("echo half >greeting"), Reply::RateLimited(None)]).await;
    assert_eq!(outage(&run), None);
    assert_eq!(rig.file(&run, "greeting"), "half");
    assert_spent(&run, 1);
}

pub async fn is_asked_to_wait(rig: Rig) {
    let run = rig.work([Reply::RateLimited(Some(3600))]).await;
    // The others do not pass the time on.
    assert_eq!(outage(&run), (rig.cli == Cli::Gemini).then_some(3_600_000));
}

pub async fn is_overloaded(rig: Rig) {
    assert_eq!(outage(&rig.work([Reply::Overloaded]).await), None);
    let run = rig.work([Reply::Overloaded, text("Done.")]).await;
    assert!(matches!(run.end, AgentEnd::Delivered { .. }), "one failure is sat out: {run:?}");
}

pub async fn has_no_quota(rig: Rig) {
    assert_eq!(outage(&rig.work([Reply::QuotaSpent]).await), Some(300_000));
}

pub async fn has_no_network(rig: Rig) {
    assert_eq!(outage(&rig.work([Reply::HangUp]).await), None);
}

pub async fn stalls(mut rig: Rig) {
    // The limit also covers the program's start.
    let idle = if matches!(rig.cli, Cli::Claude | Cli::Codex) { 6 } else { 20 };
    rig.config.limits.idle_seconds = idle;
    let quiet = shell(&format!("sleep {}; echo half >greeting", idle + 2));
    let run = rig.work([quiet, Reply::Stall]).await;
    assert!(
        matches!(&run.end, AgentEnd::Failed { reason, .. } if reason.contains("idle")),
        "{run:?}"
    );
    assert_eq!(rig.file(&run, "greeting"), "half");
    // Claude Code also counts what the stalled request has read.
    assert!(rig.acp || run.usage.unwrap().tokens() >= 1100, "{run:?}");
}

fn script_a_long_command(rig: &Rig) {
    rig.server.script([shell("echo half >greeting"), shell("sleep 987"), Reply::Stall]);
}

pub async fn is_cancelled(rig: Rig) {
    script_a_long_command(&rig);
    let (job, stop) = (rig.job(Role::Worker), Stop::new());
    let (run, ()) = tokio::join!(rig.run_until(&job, &stop), async {
        until(|| rig.is_running("sleep 987")).await;
        stop.cancel();
    });
    assert_eq!(run.end, AgentEnd::Interrupted);
    assert_eq!(rig.file(&run, "greeting"), "half");
    assert!(rig.acp || run.usage.unwrap().tokens() >= 1100, "{run:?}");
}

pub async fn is_recovered(rig: Rig) {
    script_a_long_command(&rig);
    let (job, stop, engine) = (rig.job(Role::Worker), Stop::new(), rig.engine().await);
    // To its supervisor, a dropped run is the same as a killed omac.
    tokio::select! {
        run = engine.run_agent(&job, &stop) => panic!("{run:?}"),
        () = until(|| rig.is_running("sleep 987")) => {}
    }
    drop(engine);
    let run = rig.run(&job).await;
    assert_eq!(run.end, AgentEnd::Interrupted);
    assert_eq!(rig.file(&run, "greeting"), "half");
    assert!(
        run.usage.unwrap().tokens() >= 1100 && run.usage.unwrap().cost_usd.is_some(),
        "{run:?}"
    );
}

pub async fn reports_spend_as_it_goes(rig: Rig) {
    rig.server.script([shell("true"), Reply::Stall]);
    let allowance = build!(Caps { cost_usd: Some(5.0), tokens: None });
    let (job, stop) = (build!(AgentJob { allowance, ..rig.job(Role::Worker) }), Stop::new());
    let is_told = || {
        let news = rig.news.lock().unwrap();
        let mut totals = news.iter().flat_map(|it| it.usage);
        totals.any(|usage| usage.tokens() == 1100 && usage.cost_usd > Some(0.0039))
    };
    let (run, ()) = tokio::join!(rig.run_until(&job, &stop), async {
        until(is_told).await;
        stop.cancel();
    });
    assert_eq!(run.end, AgentEnd::Interrupted);
}

pub async fn takes_no_key_from_the_project(mut rig: Rig) {
    let names =
        ["ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "SCRIPTED_KEY"];
    let keys = names.map(|name| format!("{name}=of-the-project\n")).concat();
    std::fs::write(rig.repository().join(".env"), keys).unwrap();
    rig.config.checkout.copy = vec![".env".into()];
    for name in names {
        rig.home.set(name, "");
    }
    let run = rig.work([Reply::Unauthorized]).await;
    assert!(matches!(run.end, AgentEnd::Denied { .. }), "{run:?}");
    assert!(!rig.was_sent("of-the-project"));
}

pub async fn works_without_omacs_sandbox(mut rig: Rig) {
    rig.config.sandbox.enabled = false;
    let run = rig.work([shell("echo hello >greeting"), text("Done.")]).await;
    assert_eq!(run.end, AgentEnd::Delivered { summary: Some("Done.".into()) });
    assert_eq!(rig.file(&run, "greeting"), "hello");
}
