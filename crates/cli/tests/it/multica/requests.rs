//! Landing through pull requests, with agents on other machines.

use super::Scene;
use crate::harness::BRANCH;

const FORGE: &str = r#"
landing: {open_command: 'echo {branch} >> "$NOTES/opened"; echo https://forge.example/2'}
merge: {command: 'echo {pr_url} {branch} >> "$NOTES/merged"; git push -q origin {commit}:refs/heads/{base}'}
defaults: {poll_interval: 0.2}"#;

#[test]
fn a_request_that_an_agent_opened_is_the_one_that_is_merged() {
    let Some(scene) = Scene::delivering("a b:a", FORGE) else { return };
    let remote = &scene.lab.remote;
    let url = format!("{}/pull/1", remote.replacen("git:", "http:", 1).trim_end_matches(".git"));
    let open = format!("git push -q {remote} HEAD:refs/heads/agent/a HEAD:refs/pull/1/head");
    let submit = format!("omac work submit \"$ISSUE\" --pr-url {url}");
    scene.plays(
        "a.worker",
        &format!("work; git add -A; git commit -q -m Mine; {open}; {submit}; exit"),
    );
    scene.dag_run().run().exits(0);

    let (merged, opened) = (scene.note("merged"), scene.note("opened"));
    assert_eq!(merged, format!("{url} agent/a\nhttps://forge.example/2 {opened}"));
    assert_eq!(scene.landed(), ["a", "b"]);
    assert_eq!(scene.git(&format!("log --format=%s origin/{BRANCH}")), "Write b\nWrite a\nStart");
    assert!(scene.git("log --format=%s --glob=refs/omac/*").contains("Mine"));
}
