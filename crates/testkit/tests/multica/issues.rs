//! Logins, issues, metadata and attachments.

use super::*;

#[test]
fn a_request_needs_a_token_and_a_workspace() {
    let Some(lab) = Lab::start() else { return };
    for token in ["", "mul_wrong"] {
        let refusal = lab.api.with_token(token).call("GET", "/api/me", None);
        assert_eq!((refusal.status, &*refusal.kind), (401, "text/plain; charset=utf-8"));
        assert!(refusal.json()["error"].is_string());
    }
    let mut api = lab.api.clone();
    for (workspace, status) in [("", 400), ("lab", 400), (&*lab.project, 404)] {
        api.workspace = workspace.into();
        assert_eq!(api.call("GET", "/api/issues", None).status, status, "{workspace}");
        assert_eq!(api.call("GET", "/api/issues?workspace_slug=lab", None).status, 200);
        assert_eq!(api.list("/api/workspaces")[0]["issue_prefix"], "LAB");
    }
}

#[test]
fn what_the_server_does_not_know_is_dropped_and_the_stand_in_complains() {
    let Some(lab) = Lab::start() else { return };
    let fields = with(assignee(&absent_agent(&lab, "ada")), "metadata", json!({"key": "a"}));
    let issue = Issue::new(&lab, with(fields, "suppress_run", true));
    assert_eq!(lab.api.get(&issue.path("?expand=all"))["metadata"], json!({}));
    assert_eq!(issue.runs().len(), 1);
    let missing = lab.api.call("GET", "/api/nothing", None);
    assert_eq!((missing.status, &*missing.text()), (404, "404 page not found\n"));
    assert_eq!(lab.api.call("PUT", &issue.path(""), Some(json!({"title": 1}))).status, 400);
    assert_eq!(lab.violations().len(), if lab.is_real { 0 } else { 4 });
}

#[test]
fn the_duplicate_guard_holds_only_while_the_first_issue_is_open() {
    let Some(lab) = Lab::start() else { return };
    let first = Issue::new(&lab, json!({}));
    let create = |fields| lab.api.call("POST", "/api/issues", Some(fields));
    let twin = json!({"title": " a  TASK", "project_id": lab.project});
    let refusal = create(twin.clone());
    assert_eq!((refusal.status, &refusal.json()["issue"]["id"]), (409, &json!(first.id)));
    assert_eq!(refusal.json()["code"], "active_duplicate_issue");
    assert_eq!(create(json!({"title": "A task"})).status, 201);
    first.put(json!({"status": "done"}));
    assert_eq!(create(twin).status, 201);
    assert_eq!(create(json!({"title": "NUL", "description": "a\0b"})).status, 500);
}

#[test]
fn a_listing_is_cut_at_100_and_times_are_whole_seconds() {
    let Some(lab) = Lab::start() else { return };
    let made: Vec<_> = (0..102).map(|_| Issue::new(&lab, json!({})).id).collect();
    let count = |query: &str| {
        let page = lab.api.get(&format!("/api/issues?{query}"));
        (page["issues"].as_array().unwrap().len(), page["total"].as_u64().unwrap())
    };
    assert_eq!(count("limit=500"), (100, 102));
    assert_eq!(count("offset=100"), (2, 102));
    assert_eq!(count(&format!("ids={},{}", made[0], made[1])), (2, 2));
    assert_eq!(count(&format!("open_only=true&ids={}", made[0])), (102, 102));
    assert_eq!(lab.api.get("/api/issues")["issues"][0]["id"], made[101]);
    let all = lab.issues();
    assert!(all.iter().map(|it| text(&it["id"])).eq(&made));
    assert_eq!(text(&all[0]["created_at"]).len(), "2000-01-01T00:00:00Z".len());
    assert_eq!(lab.api.get("/api/issues/LAB-2")["id"], made[1]);
}

#[test]
fn metadata_is_flat_small_and_typed() {
    let Some(lab) = Lab::start() else { return };
    let issue = Issue::new(&lab, json!({}));
    let set = |key: &str, value: Value| {
        lab.api.call("PUT", &issue.path(&format!("/metadata/{key}")), Some(json!({"value": value})))
    };
    for (key, value) in [("a", json!(null)), ("a", json!([])), ("1a", json!(1)), ("a:b", json!(1))]
    {
        assert_eq!(set(key, value).status, 400);
    }
    assert_eq!(set("a", "x".repeat(8175).into()).status, 200);
    assert_eq!(set("a", "x".repeat(8176).into()).status, 400);
    assert_eq!(set("a", "x".repeat(4200).into()).status, 200);
    assert_eq!(set("b", "x".repeat(4200).into()).status, 400);
    assert_ne!(set("b", u64::MAX.into()).json()["metadata"]["b"], u64::MAX);
    let revision = set("a", 1.into()).json()["issue_revision"].clone();
    assert_eq!(set("a", 1.into()).json()["issue_revision"], revision);
    for (filter, total) in [("1", 1), ("%221%22", 0)] {
        let found = lab.api.get(&format!("/api/issues?metadata=%7B%22a%22:{filter}%7D"));
        assert_eq!(found["total"], total);
    }
    let stale = json!({"title": "New", "expected_revision": 1});
    let refusal = lab.api.call("PUT", &issue.path(""), Some(stale));
    assert_eq!((refusal.status, &refusal.json()["actual_revision"]), (409, &revision));
    let keys = (0..49).map(|key| set(&format!("k{key}"), true.into()).status);
    assert!(keys.eq([[200; 48].as_slice(), &[400]].concat()));
}

#[test]
fn an_upload_binds_only_to_a_comment_of_its_own_issue() {
    let Some(lab) = Lab::start() else { return };
    let [here, there] = [(); 2].map(|()| Issue::new(&lab, json!({})));
    let large = vec![b'x'; (2 << 20) + 1];
    let own = lab.api.upload(&here.id, "large.txt", &large);
    let other = lab.api.upload(&there.id, "raw.bin", b"\0\xff\r\n");
    let comment = json!({"content": "/note", "attachment_ids": [own["id"], other["id"]]});
    let bound = lab.api.post(&here.path("/comments"), comment)["attachments"].take();
    assert_eq!((bound.as_array().unwrap().len(), &bound[0]["id"]), (1, &own["id"]));
    let fetch = |file: &Value, how| {
        lab.api.call("GET", &format!("/api/attachments/{}/{how}", text(&file["id"])), None)
    };
    assert_eq!([fetch(&own, "content").status, fetch(&other, "content").status], [413, 415]);
    assert!(fetch(&own, "download").body == large);
    assert_eq!(fetch(&other, "download").body, b"\0\xff\r\n");
    assert_eq!(lab.api.list(&here.path("/attachments")).len(), 1);
}

#[test]
fn which_changes_to_an_issue_start_a_run() {
    let Some(lab) = Lab::start() else { return };
    let [ada, bob] = ["ada", "bob"].map(|name| assignee(&absent_agent(&lab, name)));
    let status = |status: &str| json!({"status": status});
    let nobody = json!({"assignee_type": null, "assignee_id": null});
    let issue = Issue::new(&lab, with(ada.clone(), "status", "backlog"));
    let mention = format!("[@ada](mention://agent/{})", text(&ada["assignee_id"]));
    for (change, starts) in [
        (bob.clone(), false),
        (status("in_review"), true),
        (bob.clone(), false),
        (status("todo"), false),
        (json!({"description": mention}), false),
        (with(ada.clone(), "suppress_run", true), false),
        (with(ada.clone(), "handoff_note", "The same assignee"), false),
        (status("backlog"), false),
        (status("done"), false),
        (bob.clone(), true),
        (nobody.clone(), false),
        (with(bob.clone(), "status", "backlog"), false),
        (with(status("todo"), "suppress_run", true), false),
        (ada.clone(), true),
    ] {
        let before = issue.runs().len();
        issue.put(change.clone());
        assert_eq!(issue.runs().len() - before, usize::from(starts), "{change}");
        issue.runs().last().map(|run| issue.cancel(run));
    }

    // No change ends a run, and while one waits, another of that agent is dropped in silence.
    let issue = Issue::new(&lab, ada.clone());
    for change in [bob, nobody, with(ada, "handoff_note", "Lost"), status("cancelled")] {
        issue.put(change);
    }
    assert_eq!(issue.each("status"), ["queued", "queued"]);
    assert_eq!(issue.each("handoff_note"), [Value::Null, Value::Null]);
}

#[test]
fn the_last_child_to_close_starts_its_parents_agent() {
    let Some(lab) = Lab::start() else { return };
    let parent = Issue::new(&lab, json!({}));
    parent.put(with(assignee(&absent_agent(&lab, "ada")), "suppress_run", true));
    let children = [(); 2].map(|()| Issue::new(&lab, json!({"parent_issue_id": parent.id})));
    for (closed, child) in children.iter().enumerate() {
        child.put(json!({"status": "done", "suppress_run": true}));
        assert_eq!(parent.runs().len(), closed);
    }
}
