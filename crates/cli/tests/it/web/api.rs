//! What each path answers, and what none of them gives away.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{CREDENTIAL, OF_IT, serve, stopped};
use crate::acceptance::document;
use crate::harness::agents::WRITE;
use crate::harness::{Scratch, files, nodes};

const ACCEPTANCE: &str = ".omac/feature.acceptance.yaml";
/// The paths that take `manifest=`.
const OF_A_DELIVERY: [&str; 8] =
    ["dag/status", "node/a", "plan/acceptance", "plan", "receipt", "summary", "log", "events"];

#[test]
fn oh_my_multicas_paths_answer_as_the_commands_do() {
    let scratch = stopped();
    scratch.write(".omac/broken.yaml", "nodes: [{id: a, blocked_by: [absent]}]");
    let (web, _server) = serve(&scratch, "--refresh 3 --host localhost");
    assert_eq!(web.json("/api/meta"), json!({"refresh": 3, "version": env!("CARGO_PKG_VERSION")}));
    let listed = json!([{
        "path": ".omac/feature.yaml", "name": "feature", "total": 3, "done": 1, "abandoned": 0,
        "done_ratio": 1.0 / 3.0, "undone": 2,
    }]);
    assert_eq!(web.json("/api/manifests"), listed);
    assert_eq!(web.json("/api/config"), scratch.omac("config get --output json").json());
    assert_eq!(web.json(&format!("/api/dag/status{OF_IT}")), scratch.dag("status").json());
    assert_eq!(web.json(&format!("/api/node/b{OF_IT}")), scratch.node("show", "b").json());

    let acceptance = || web.json(&format!("/api/plan/acceptance{OF_IT}"));
    let absent = json!({"flows": [], "_meta": {"acceptance_file": ACCEPTANCE, "found": false}});
    assert_eq!(acceptance(), absent);
    scratch.write(ACCEPTANCE, document(&[("read", &["cat a.txt"])]));
    assert_eq!(acceptance()["flows"][0]["actions"][0]["run"], "cat a.txt");
    assert_eq!(acceptance()["_meta"]["found"], true);
    assert_eq!(web.json("/api/manifests"), listed);

    for (path, kind) in
        [("/index.html", "html"), ("/static/app.js", "javascript"), ("/static/app.css", "css")]
    {
        assert!(web.get(path).is(200).header("content-type").contains(kind));
    }
}

#[test]
fn a_bad_request_is_told_why() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.write(".omac/broken.yaml", "nodes: [{id: a, blocked_by: [absent]}]");
    let (web, _server) = serve(&scratch, "");
    for path in OF_A_DELIVERY {
        let refused = web.get(&format!("/api/{path}")).refuses(400, "no manifest is named");
        assert!(refused.json()["hint"].as_str().unwrap().contains("?manifest="));
    }
    for (target, status, why) in [
        (format!("/api/node/absent{OF_IT}"), 400, "absent"),
        (format!("/api/node/%FF{OF_IT}"), 400, "UTF-8"),
        (format!("/api/log{OF_IT}"), 400, "no log is named"),
        (format!("/api/log{OF_IT}&job=-1"), 400, "job"),
        (format!("/api/plan{OF_IT}&manifest=b"), 400, "manifest"),
        ("/api/dag/status?manifest=.omac/broken.yaml".into(), 400, "absent"),
        ("/api/events?manifest=.omac/broken.yaml".into(), 400, "absent"),
        ("/api/memory?q=+".into(), 400, "nothing to search for"),
        ("/api/absent".into(), 404, "no such path"),
        ("/static/../.omac/config.yaml".into(), 404, "no such path"),
    ] {
        web.get(&target).refuses(status, why);
    }
}

#[test]
fn the_pages_own_paths_tell_of_the_delivery_and_write_nothing() {
    let scratch = stopped();
    scratch.omac("memory add 'The importer reads drafts at night'").exits(0);
    let (web, _server) = serve(&scratch, "");
    // SQLite's readers make these two, and keep no record in them.
    let stored = || {
        let is_passing = |name: &str| name.ends_with("-shm") || name.ends_with("-wal");
        let all = files(&scratch.repo).into_iter().map(|(path, (content, _))| (path, content));
        Vec::from_iter(all.filter(|it| !is_passing(it.0.to_str().unwrap())))
    };
    let before = stored();
    let of_it = |path: &str| web.json(&format!("/api/{path}{OF_IT}"));

    let summary = of_it("summary");
    assert_eq!(
        (&summary["phase"], &summary["usage"]["cost_usd"]),
        (&json!("stopped"), &json!(0.75))
    );
    assert_eq!(summary["decisions"], scratch.dag("status").json()["needs_decision"]["decisions"]);
    assert_eq!(summary["costs"]["by_agent"]["ada"]["runs"], 3);
    assert_eq!(web.json("/api/deliveries")[0]["kind"], "manifest");
    assert_eq!(web.json("/api/costs")[0]["costs"], summary["costs"]);
    assert_eq!(of_it("plan")["flows"], json!([]));
    let receipt = of_it("receipt");
    assert_eq!(receipt["receipt"]["complete"], false);
    assert_eq!(receipt["nodes"][0]["commit"], scratch.git("rev-parse omac/feature"));
    let found = web.json("/api/memory?q=importer+drafts");
    assert_eq!(found["results"][0]["title"], "The importer reads drafts at night");

    let log = of_it("node/b")["attempts"][0]["log"].take();
    let log = web.json(&format!("/api/log{OF_IT}&path={}", log.as_str().unwrap()));
    let text = log["text"].as_str().unwrap();
    assert!(text.starts_with("Working on b with ") && !text.contains(CREDENTIAL), "{text}");
    assert!(stored() == before);
}

#[test]
fn nothing_outside_the_project_is_read() {
    let scratch = stopped();
    let outside = scratch.root.join("outside.yaml");
    scratch.write(&outside, nodes("a private"));
    let flows = scratch.root.join("flows.yaml");
    scratch.write(&flows, document(&[("private", &["true"])]));
    symlink(&outside, scratch.repo.join(".omac/linked.yaml")).unwrap();
    symlink(&scratch.root, scratch.repo.join("up")).unwrap();
    for (name, meta) in [
        ("flows", "acceptance_file: ../../flows.yaml"),
        ("errors", "acceptance_file: ../../outside.yaml"),
        ("design", "design_file: up/outside.yaml"),
    ] {
        scratch.write(format!(".omac/{name}.yaml"), format!("meta: {{{meta}}}\n{}", nodes("a")));
    }
    let (web, _server) = serve(&scratch, "");

    let whole = outside.to_str().unwrap();
    for path in OF_A_DELIVERY {
        let ask = |manifest: &str| web.get(&format!("/api/{path}?job=1&manifest={manifest}"));
        for named in [
            whole,
            "../outside.yaml",
            "..%2Foutside.yaml",
            "../absent.yaml",
            ".omac/linked.yaml",
            "up/outside.yaml",
            ".omac/config.yaml",
            ".git/config",
            "%00",
        ] {
            ask(named).refuses(400, "is not a manifest of this project");
        }
        for named in [".omac/flows.yaml", ".omac/errors.yaml"].iter().filter(|_| path != "log") {
            assert!(!ask(named).refuses(400, "outside the project").body.contains("private"));
        }
    }
    assert_eq!(web.json("/api/plan?manifest=.omac/design.yaml")["design"], Value::Null);
    for list in ["manifests", "deliveries", "costs"] {
        assert!(!web.get(&format!("/api/{list}")).is(200).body.contains("linked"));
    }

    let log = web.json(&format!("/api/node/a{OF_IT}"))["attempts"][0]["log"].take();
    let log = log.as_str().unwrap();
    std::fs::remove_file(log).unwrap();
    symlink(&outside, log).unwrap();
    for named in [whole, "journal.db", "../../config", "jobs", log] {
        web.get(&format!("/api/log{OF_IT}&path={named}")).refuses(400, "is not a log");
    }
}

#[test]
fn what_may_be_a_secret_in_the_config_is_masked() {
    let scratch = Scratch::new();
    scratch.config(&format!(
        "agents: {{ada: {{command: [agent, --api-key, hunter1, --fast]}}}}\n\
         engine_extra: {{DB_PASSWORD: hunter2, note: {CREDENTIAL}}}\n\
         notify: {{command: 'TOKEN=hunter3 post https://me:hunter4@chat.example/hunter5'}}\n"
    ));
    let (web, _server) = serve(&scratch, "");
    let reply = web.get("/api/config").is(200);
    assert!(!reply.body.contains("hunter") && !reply.body.contains(CREDENTIAL), "{}", reply.body);
    let config = reply.json();
    assert_eq!(
        config["agents"]["ada"]["command"],
        json!(["agent", "--api-key", "[masked]", "--fast"])
    );
    assert!(config["notify"]["command"].as_str().unwrap().contains("https://chat.example/"));
}
