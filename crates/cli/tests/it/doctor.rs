//! `omac doctor`.

use crate::harness::{Output, Scratch, files};

/// With a scripted `claude` that answers for its version, and is logged in once there is a note.
fn with_claude(scratch: Scratch) -> Scratch {
    let body = format!(
        "echo \"$*\" >> {0:?}/asked; [ \"$1\" = --version ] && echo 9.9.9 || test -e {0:?}/login",
        scratch.notes
    );
    scratch.script(scratch.bin.join("claude"), &body);
    scratch
}

/// The subjects that failed, each of which must come with a fix.
fn failed(ended: &Output) -> String {
    let checks = ended.json()["checks"].as_array().unwrap().clone();
    let failed: Vec<_> = checks.iter().filter(|it| it["status"] == "fail").collect();
    assert!(failed.iter().all(|it| it["fix"].as_str().is_some_and(|fix| !fix.is_empty())));
    assert_eq!(ended.json()["ok"], failed.is_empty());
    Vec::from_iter(failed.iter().map(|it| it["check"].as_str().unwrap())).join(" ")
}

#[test]
fn a_missing_login_alone_is_exit_3_and_no_model_is_called() {
    let scratch = with_claude(Scratch::new());
    let before = files(&scratch.repo);
    assert_eq!(failed(&scratch.omac("doctor --output json").exits(3)), "login");
    scratch.write(scratch.notes.join("login"), "");
    scratch.omac("doctor").exits(0).says("claude: 9.9.9").says("Ready.");
    assert!(scratch.note("asked").lines().all(|it| it == "--version" || it.contains("status")));
    assert_eq!(files(&scratch.repo), before);
}

#[test]
fn a_key_is_named_and_not_shown() {
    let scratch = with_claude(Scratch::new());
    let ended = scratch.call("doctor").env("ANTHROPIC_API_KEY", "made-up-0123456789").run();
    assert!(!ended.exits(0).says("API key in ANTHROPIC_API_KEY").stdout.contains("made-up"));
}

#[test]
fn everything_is_looked_at_however_much_is_broken() {
    let scratch = Scratch::without_repository();
    std::fs::remove_file(scratch.bin.join("git")).unwrap();
    scratch.config("retry: {ci: many}");
    scratch.write("file", "");
    let doctor = scratch.call("doctor --output json").env("OMAC_SANDBOX", "unheard-of");
    let ended = doctor.env("XDG_STATE_HOME", scratch.repo.join("file")).run().exits(5);
    assert_eq!(failed(&ended), "git repository config agent sandbox disk");
}

#[test]
fn only_the_agents_that_have_a_role_can_fail_it() {
    let scratch = Scratch::new();
    let agents =
        "agents: {ada: {command: [sh]}, spare: {runtime: gemini}}\nsandbox: {enabled: false}";
    scratch.config(&format!("{agents}\nroles: {{workers: [ada]}}"));
    scratch.omac("doctor").exits(0).says("warn  agent").says("warn  sandbox");
    scratch.config(&format!("{agents}\nroles: {{workers: [spare]}}\nlimits: {{cost_usd: 1}}"));
    assert_eq!(failed(&scratch.omac("doctor --output json").exits(5)), "config agent");
}
