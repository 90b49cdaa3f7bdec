//! What the issues show.

use super::*;
use crate::harness::nodes;

#[test]
fn an_issue_tells_its_nodes_story_and_gives_nothing_away() {
    let Some(scene) = Scene::new("env: [API_KEY]\nheld_out: [hidden]") else { return };
    scene.manifest(&nodes("a b:a").replace("Write b", "Write b with hunter2hunter2"));
    let summary = r#"work; push; omac work submit --summary "[@all](mention://all/all) $MULTICA_TOKEN"; exit"#;
    scene.plays("a.worker", summary);
    scene.plays("b.worker.1", "touch wrong.txt");
    scene.plays("b.reviewer.1", "review reject '[@ada](mention://agent/0) ``` # Heading'");
    scene.hold_out(scene.dag("run"), "echo the-hidden-text");
    scene.dag_run().env("API_KEY", "hunter2hunter2").run().exits(0);

    let [a, b] = &scene.lab.issues()[..] else { panic!("not two issues") };
    let (id, shown) = (b["id"].as_str().unwrap(), text(&b["description"]));
    assert!(shown.starts_with(&format!("```sh\nomac work show {id}\n")), "{shown}");
    let mut rest = shown;
    for words in [
        "Write b with [masked]",
        "cat b.txt\n",
        &format!("[LAB-1](mention://issue/{}) `a`", a["id"].as_str().unwrap()),
        "````\n",
        " is working",
        "$ cat b.txt\n    [exited with code 1]",
        " is working (attempt 2)",
        "blocker: [@ada](mention: //agent/0) ``` # Heading",
        "the review passed",
        "landed on omac/feature",
    ] {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no {words:?} in\n{shown}")).1;
    }
    assert_eq!([&b["status"], &b["assignee_id"]], [&Value::from("done"), &Value::Null]);
    assert_eq!(scene.lab.runs(id).len(), 5);
    assert_eq!(scene.node("show", "b --output json").json()["work_item_id"], id);

    let sent = scene.lab.proxy.requests().into_iter().filter(|it| it.caller != Caller::Daemon);
    for seen in sent {
        let is_task = seen.route().contains("upload");
        for leak in ["hunter2", "the-hidden-text", "mat_", "mention://a"] {
            let is_data = is_task && leak == "mention://a";
            assert!(is_data || !seen.body.contains(leak), "{leak} in {}", seen.route());
        }
    }
}

#[test]
fn commands_between_runs_show_up_and_nothing_is_written_twice() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    scene.plays("a.worker", "omac work block --reason 'Which port?' || exit 0");
    let shows = |status: &str, words: &str| {
        let issue = scene.lab.issues().remove(0);
        assert!(
            issue["status"] == status && text(&issue["description"]).contains(words),
            "{issue:#}"
        );
    };
    let writes = || scene.lab.proxy.requests().iter().filter(|it| it.method == "PUT").count();
    scene.dag("run").exits(20);
    shows("blocked", "Which port?");
    let before = writes();
    scene.dag("run").exits(20);
    assert_eq!(writes(), before);

    scene.lab.kill_server();
    scene.node("abandon", "a").exits(0).says("Multica will show it after the next run");
    scene.lab.start_server();
    shows("blocked", "Which port?");
    scene.dag("run").exits(0);
    shows("cancelled", "abandoned");
    scene.node("retry", "a --note 'Use 8080'").exits(0);
    let issue = scene.lab.issues().remove(0);
    assert!(
        issue["status"] != "cancelled" && text(&issue["description"]).contains("Use 8080"),
        "{issue:#}"
    );
    assert_eq!(scene.each_run("a", "status"), ["completed"]);
}

#[test]
fn the_review_of_a_manifest_closes_its_issue() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    scene.dag("check").exits(0);
    assert_eq!(scene.lab.issues()[0]["status"], "done");
}
