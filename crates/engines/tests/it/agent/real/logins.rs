//! Logins, and what only one program does.

use omac_core::{AgentEnd, AgentJob, Caps, Role, build};
use omac_engines::agent::{Login, health};
use omac_testkit::Cli;

use super::{Rig, shell, text};

fn login(rig: &Rig) -> Login {
    let ada = &rig.config.agents["ada"];
    let health = health("ada", ada, &rig.repository(), &rig.environment()).unwrap();
    assert!(health.version.unwrap().contains('.'));
    health.login
}

#[tokio::test]
async fn claude_stops_at_its_allowance() {
    let Some(rig) = Rig::new(Cli::Claude, false) else { return };
    rig.server.script([shell("true")]);
    let allowance = build!(Caps { cost_usd: Some(0.01), tokens: None });
    let run = rig.run(&build!(AgentJob { allowance, ..rig.job(Role::Worker) })).await;
    assert_eq!((run.end, run.usage.unwrap().tokens()), (AgentEnd::Interrupted, 3300));
}

#[tokio::test]
async fn claude_uses_a_saved_login_and_a_renewed_one_is_kept() {
    let Some(mut rig) = Rig::new(Cli::Claude, false) else { return };
    assert_eq!(login(&rig), Login::Present);
    rig.home.set("ANTHROPIC_API_KEY", "");
    assert!(matches!(login(&rig), Login::Missing { .. }));
    let saved = |token| {
        let login = serde_json::json!({"claudeAiOauth": {
            "accessToken": token, "refreshToken": "r", "expiresAt": 99_999_999_999_999_u64,
            "scopes": ["user:inference"],
        }});
        login.to_string()
    };
    rig.home.write(".claude/.credentials.json", &saved("first-token"));
    rig.home.write(".claude/plugins/installed_plugins.json", r#"{"version": 2, "plugins": {}}"#);
    assert_eq!(login(&rig), Login::Present);
    // As Claude Code does on renewal, for which it needs its real provider.
    let renew = format!(
        "cd ~/.claude/omac-login && echo '{}' >draft && mv draft .credentials.json",
        saved("second-token")
    );
    rig.work([shell(&renew), text("Done.")]).await;
    assert!(rig.server.requests()[0].contains("Bearer first-token"));
    assert_eq!(rig.sh("cat ~/.claude/.credentials.json"), saved("second-token"));
    rig.work([text("Done.")]).await;
    assert!(rig.was_sent("Bearer second-token"));
}

#[tokio::test]
async fn codex_uses_a_saved_login_and_a_renewed_one_is_kept() {
    let Some(mut rig) = Rig::new(Cli::Codex, false) else { return };
    assert_eq!(login(&rig), Login::Present);
    rig.home.set("SCRIPTED_KEY", "");
    assert_eq!(login(&rig), Login::Unknown);
    rig.sh("sed -i 's/^env_key.*/requires_openai_auth = true/' ~/.codex/config.toml");
    let url = rig.server.url().to_owned();
    rig.sh(&format!(r#"sed -i '1i chatgpt_base_url = "{url}"' ~/.codex/config.toml"#));
    rig.sh("sed -i 's/^features = {/&enable_request_compression = false, /' ~/.codex/config.toml");
    rig.home.set("CODEX_REFRESH_TOKEN_URL_OVERRIDE", &format!("{url}/oauth/token"));
    rig.config.env = vec!["CODEX_REFRESH_TOKEN_URL_OVERRIDE".into()];
    let stale = serde_json::json!({
        "auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z",
        "tokens": {
            "id_token": "e30.e30.e30", "access_token": "stale", "refresh_token": "first",
            "account_id": "tester",
        },
    });
    rig.home.write(".codex/auth.json", &stale.to_string());
    rig.work([text("Done.")]).await;
    assert!(rig.sh("cat ~/.codex/auth.json").contains("renewed"));
    assert!(rig.was_sent("Bearer renewed"));

    rig.sh("rm ~/.codex/config.toml");
    assert_eq!(login(&rig), Login::Present);
    rig.sh("rm ~/.codex/auth.json");
    assert!(matches!(login(&rig), Login::Missing { .. }));
    let run = rig.work([]).await;
    assert!(matches!(run.end, AgentEnd::Denied { .. }), "{run:?}");
}

#[tokio::test]
async fn gemini_takes_the_key_in_the_users_own_file() {
    let Some(mut rig) = Rig::new(Cli::Gemini, false) else { return };
    rig.home.set("GEMINI_API_KEY", "");
    rig.home.write(".gemini/.env", "GEMINI_API_KEY=of-the-user\n");
    rig.sh(r"sed -i '1i // A comment.' ~/.gemini/settings.json");
    rig.sh("echo GEMINI_API_KEY=of-the-project >.env; git add -f .env; git commit -qm key");
    assert_eq!(login(&rig), Login::Unknown);
    rig.work([text("Done.")]).await;
    assert!(rig.was_sent("of-the-user"));

    rig.sh("mkdir .gemini; git mv .env .gemini; git commit -qm key");
    let run = rig.work([text("Done.")]).await;
    assert!(
        matches!(run.end, AgentEnd::Denied { .. }) && !rig.was_sent("of-the-project"),
        "{run:?}"
    );
}

#[tokio::test]
async fn codex_works_with_a_key_and_its_default_model_and_provider() {
    let Some(mut rig) = Rig::new(Cli::Codex, false) else { return };
    rig.home.write(".codex/config.toml", &format!("openai_base_url = '{}/v1'", rig.server.url()));
    rig.home.set("CODEX_API_KEY", "of-the-user");
    let run = rig.work([shell("echo hello >greeting"), text("Done.")]).await;
    assert_eq!(run.end, AgentEnd::Delivered { summary: Some("Done.".into()) });
    assert!(rig.file(&run, "greeting") == "hello" && rig.was_sent("Bearer of-the-user"));
}

#[tokio::test]
async fn opencode_uses_a_saved_key_that_no_run_can_change() {
    let Some(rig) = Rig::new(Cli::Opencode, false) else { return };
    let saved = r#"{"scripted": {"type": "api", "key": "of-the-user"}}"#;
    rig.home.write(".local/share/opencode/auth.json", saved);
    rig.sh(r#"sed -i 's/,"apiKey":"[^"]*"//' ~/.config/opencode/opencode.json"#);
    rig.work([shell("echo junk >~/.local/share/opencode/auth.json"), text("Done.")]).await;
    assert!(rig.was_sent("Bearer of-the-user"));
    assert_eq!(rig.sh("cat ~/.local/share/opencode/auth.json"), saved);
}
