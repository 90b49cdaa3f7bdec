//! What is told of an agent before it runs.

use std::path::Path;

use omac_engines::agent::{self, AgentError, Billing, Login};
use omac_engines::process::Environment;
use omac_manifest::{AgentConfig, Runtime, build};
use serde_json::{Value, json};

use super::Bench;

fn config(agent: Value) -> AgentConfig {
    serde_json::from_value(agent).unwrap()
}

/// The variables of a user whose home is `home`, with each of `set` as 1.
fn user(home: &Path, set: &[&str]) -> Environment {
    let places = [("HOME", home.to_owned()), ("PATH", home.join("bin"))];
    Environment::new(set.iter().map(|name| (*name, "1".into())).chain(places), &[])
}

#[test]
fn measures_and_providers() {
    let prices = json!({"input": 1, "output": 2});
    for (agent, cost, tokens, provider) in [
        (json!({"command": ["mine"]}), true, true, None),
        (json!({"runtime": "claude", "model": "opus"}), true, true, Some("claude")),
        (json!({"runtime": "codex"}), false, true, Some("codex")),
        (json!({"runtime": "codex", "prices": prices}), true, true, Some("codex")),
        (json!({"runtime": "opencode", "model": "zai/a/b"}), true, true, Some("opencode/zai")),
        (json!({"runtime": "acp", "command": ["/a/gemini", "--acp"]}), false, true, Some("gemini")),
        (
            json!({"runtime": "acp", "command": ["goose", "acp"]}),
            true,
            false,
            Some("acp/goose acp"),
        ),
    ] {
        let agent = config(agent);
        assert_eq!(agent::measures(&agent), build!(agent::Measures { cost, tokens }), "{agent:?}");
        assert_eq!(agent::provider(&agent).as_deref(), provider);
    }
}

#[test]
fn billing_follows_each_programs_own_order() {
    let bench = Bench::new("true");
    let billing = |runtime: &str, set: &[&str]| {
        let agent = config(json!({"runtime": runtime, "model": "openai/m"}));
        agent::billing(&agent, &user(bench.folder.path(), set))
    };
    let key = |name: &str| Billing::ApiKey(name.into());
    assert_eq!(billing("claude", &["OPENAI_API_KEY"]), Billing::SavedLogin);
    let both = ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"];
    assert_eq!(billing("claude", &both), key("ANTHROPIC_API_KEY"));
    assert_eq!(billing("codex", &["OPENAI_API_KEY"]), Billing::SavedLogin);
    assert_eq!(billing("codex", &["CODEX_API_KEY"]), key("CODEX_API_KEY"));
    assert_eq!(billing("gemini", &["GEMINI_API_KEY"]), key("GEMINI_API_KEY"));
    assert_eq!(billing("opencode", &["OPENAI_API_KEY"]), key("OPENAI_API_KEY"));

    let signed_in =
        "\u{feff}// Mine.\r\n{\"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}}}";
    bench.write(".claude/settings.json", r#"{"apiKeyHelper": "vault read"}"#);
    assert_eq!(billing("claude", &[]), Billing::Unknown);
    let config = "\u{feff}model_provider = 'own'\r\n[model_providers.own]\r\nenv_key = 'OWN_KEY'";
    bench.write(".codex/config.toml", config);
    assert_eq!(billing("codex", &["CODEX_API_KEY", "OWN_KEY"]), key("OWN_KEY"));
    bench.write(".codex/config.toml", "[profiles.unused]\nmodel_provider = 'own'");
    assert_eq!(billing("codex", &["CODEX_API_KEY"]), key("CODEX_API_KEY"));
    bench.write(".gemini/settings.json", signed_in);
    bench.write(".local/share/opencode/auth.json", r#"{"openai": {}}"#);
    assert_eq!(billing("gemini", &["GEMINI_API_KEY"]), Billing::SavedLogin);
    assert_eq!(billing("opencode", &["OPENAI_API_KEY"]), Billing::SavedLogin);
}

#[test]
fn programs_are_found_without_being_run_and_checked_on_request() {
    let bench = Bench::new("true");
    let (home, environment) = (bench.folder.path(), user(bench.folder.path(), &[]));
    let gemini = bench.write("bin/gemini", "#!/bin/sh\necho 'needs node' >&2; exit 1");
    let claude = bench.write("bin/claude", "#!/bin/sh\n: >~/ran; [ $1 = --version ] && echo 1.2");
    let found = [(Runtime::Claude, claude), (Runtime::Gemini, gemini)];
    assert_eq!(agent::installed(&environment), found);
    assert!(!home.join("ran").exists());

    let health = |it| agent::health("ada", &config(json!({"runtime": it})), home, &environment);
    let claude = health("claude").unwrap();
    assert_eq!(claude.version.as_deref(), Some("1.2"));
    assert!(matches!(claude.login, Login::Missing { fix } if fix.contains("claude auth login")));
    bench.write(".claude/.credentials.json", "{}");
    assert_eq!(health("claude").unwrap().login, Login::Present);
    assert!(
        matches!(health("gemini"), Err(AgentError::Broken { said, .. }) if said == "needs node")
    );
    assert!(matches!(health("codex"), Err(AgentError::NotInstalled { .. })));
}
