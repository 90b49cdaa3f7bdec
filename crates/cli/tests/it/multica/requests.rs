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

/// Both servers are stand-ins, and `gh` is real.
#[test]
#[cfg(target_os = "linux")]
fn an_agents_request_on_github_gets_the_evidence_and_is_merged_as_it_was_reviewed() {
    use omac_testkit::github::{GitHub, State};

    let Some(github) = GitHub::start() else { return };
    let config = "landing: {via: pull-request}\ndefaults: {poll_interval: 0.05}";
    let mut scene = Scene::delivering("a", config).unwrap();
    scene.git("remote remove origin");
    scene.scratch.host_on(&github);
    let url = "http://github.localhost/team/app/pull/1";
    let worker = format!(
        r#"work; git add -A; git commit -q -m Mine; git push -q "$(field url)" HEAD:refs/heads/mine
        pause opening; omac work submit --pr-url {url}; exit"#
    );
    scene.plays("a.worker", &worker);
    let omac = scene.dag_run().env("no_proxy", "127.0.0.1").spawn();
    scene.await_held("opening");
    github.world().open("mine", "main", "Mine", "Trust me.").unwrap();
    scene.lab.release("opening");
    omac.wait().exits(0);

    let world = github.world();
    let [pull] = &world.pulls[..] else { panic!("{:#?}", world.pulls) };
    assert_eq!((pull.state, &*pull.title), (State::Merged, "Write a"));
    for words in [&*pull.head, "- `cat a.txt` passed", "Approved by the agent", "LAB-1"] {
        assert!(pull.body.contains(words), "no {words:?} in {}", pull.body);
    }
    assert_eq!(world.git(&["show", "main:a.txt"]).unwrap(), "a");
    assert_eq!((&scene.status()["nodes"][0]["pr_url"], scene.runs().len()), (&url.into(), 2));
}
