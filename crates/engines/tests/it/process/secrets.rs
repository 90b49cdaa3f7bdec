//! Which variables children get, and what logs leave out.

use omac_engines::process::{Environment, Record, Supervisor};

use super::{Desk, run_with, supervisor};

fn given(vars: &[(&str, &str)], passed: &[&str]) -> Supervisor {
    let path = std::env::var("PATH").unwrap();
    let passed: Vec<_> = passed.iter().map(ToString::to_string).collect();
    let vars = vars.iter().copied().chain([("PATH", path.as_str())]);
    supervisor().with_environment(Environment::new(vars, &passed))
}

async fn seen(supervisor: &Supervisor, asked: &str, names: &[&str]) -> Vec<String> {
    let desk = Desk::new();
    run_with(supervisor, desk.shell("env | cut -d= -f1").pass_env(asked)).await;
    let mut seen: Vec<_> =
        desk.log().lines().filter(|name| names.contains(name)).map(String::from).collect();
    seen.sort();
    seen
}

#[tokio::test]
async fn variables_that_select_a_repository_or_an_outer_task_are_always_removed() {
    let git = std::process::Command::new("git").args(["rev-parse", "--local-env-vars"]).output();
    let git = String::from_utf8(git.unwrap().stdout).unwrap();
    let names: Vec<_> =
        git.lines().chain(["OMAC_RESULT", "OMAC_ROLE", "GIT_AUTHOR_NAME"]).collect();
    assert!(names.contains(&"GIT_DIR"));
    let vars: Vec<_> = names.iter().map(|name| (*name, "x")).collect();
    assert_eq!(seen(&given(&vars, &names), "GIT_DIR", &names).await, ["GIT_AUTHOR_NAME"]);
}

#[tokio::test]
async fn a_key_reaches_only_the_command_that_asks_for_it_unless_the_config_lists_it() {
    let vars = [
        ("ANTHROPIC_API_KEY", "x"),
        ("OPENAI_API_KEY", "x"),
        ("PGPASSWORD", "x"),
        ("SSH_AUTH_SOCK", "x"),
        ("npm_config__authToken", "x"),
        ("CACHE_URL", "redis://:pw@host"),
        ("DATABASE_URL", "postgres://me:pw@host/db"),
        ("SITE_URL", "http://host:80/a@b"),
        ("TOKENIZERS_PARALLELISM", "x"),
    ];
    let supervisor = given(&vars, &["DATABASE_URL"]);
    assert_eq!(
        seen(&supervisor, "OPENAI_API_KEY", &vars.map(|(name, _)| name)).await,
        ["DATABASE_URL", "OPENAI_API_KEY", "SITE_URL", "TOKENIZERS_PARALLELISM"]
    );
}

#[tokio::test]
async fn a_secret_written_in_pieces_is_masked_in_both_logs() {
    let (desk, supervisor) = (Desk::new(), given(&[("MY_TOKEN", "correct-horse")], &[]));
    let script = "printf 'a correct-'; sleep 0.1; echo noise >&2; sleep 0.1; echo horse $OWN_KEY";
    run_with(&supervisor, desk.shell(script).env("OWN_KEY", "battery-staple")).await;
    assert!(desk.log().contains("a [masked] [masked]\n"), "{}", desk.log());
    let stdout = std::fs::read_to_string(Record::new(&desk.record).stdout()).unwrap();
    assert_eq!(stdout, "a [masked] [masked]\n");
}

#[tokio::test]
async fn no_piece_of_a_secret_survives_at_a_chunks_edge_or_at_the_cut() {
    let secret = "Z".repeat(500) + "Q";
    let (desk, supervisor) = (Desk::new(), given(&[("MY_TOKEN", &secret)], &["MY_TOKEN"]));
    run_with(&supervisor, desk.shell(r#"yes "$MY_TOKEN" | head -n 20000 | tr '\n' -"#)).await;
    let log = desk.log();
    assert!(log.contains("[omac cut ") && log.contains("[masked]-[masked]"));
    assert!(!log.contains(['Z', 'Q']));
}

#[test]
fn text_for_the_journal_loses_known_values_and_token_shapes_only() {
    let vars = [
        ("A_SECRET", "say \"friend\""),
        ("PRIVATE_KEY", "first line\nsecond line"),
        ("DATABASE_URL", "postgres://me:hunter2hunter2@host/db"),
        ("USE_AUTH", "true"),
    ];
    let environment = Environment::new(vars, &[]);
    let token = format!("ghp_{}", "a1".repeat(18));
    for (text, masked) in [
        (r#"say "friend" or "say \"friend\"""#, r#"[masked] or "[masked]""#),
        (r"first line\nsecond line", r"[masked]\n[masked]"),
        ("me:hunter2hunter2@host", "me:[masked]@host"),
        (&format!("é {token}, \\n{token}"), "é [masked], \\n[masked]"),
        ("true task-of-a-very-long-name-indeed", "true task-of-a-very-long-name-indeed"),
    ] {
        assert_eq!(environment.mask(text), masked);
    }
    assert!(!format!("{environment:?}").contains("hunter2"));
}
