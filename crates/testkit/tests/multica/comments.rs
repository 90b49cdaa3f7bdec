//! Which comments start a run.

use super::*;

#[test]
fn only_a_note_is_always_inert() {
    let Some(lab) = Lab::start() else { return };
    let [ada, bob] = ["ada", "bob"].map(|name| absent_agent(&lab, name));
    let link = format!("[bob](mention://agent/{bob})");
    for (content, started) in [
        ("Any remark".to_owned(), Some(&ada)),
        ("@bob, and /note".into(), Some(&ada)),
        ("/notes".into(), Some(&ada)),
        (link.replace("://", ":\u{200b}//"), Some(&ada)),
        (format!("```\n\\{link}\n```"), Some(&bob)),
        ("[@all](mention://all/all)".into(), None),
        (format!(" /NOTE\n{link}"), None),
    ] {
        let issue = Issue::new(&lab, json!({"status": "done"}));
        issue.put(with(assignee(&ada), "suppress_run", true));
        issue.say(&content);
        assert_eq!(issue.each("agent_id"), Vec::from_iter(started.cloned()), "{content}");
    }
}

#[test]
fn a_reply_to_a_note_starts_whom_the_note_mentions() {
    let Some(lab) = Lab::start() else { return };
    let (ada, issue) = (absent_agent(&lab, "ada"), Issue::new(&lab, json!({})));
    let reply = |to: Value| {
        lab.api.post(&issue.path("/comments"), json!({"content": "Yes", "parent_id": to["id"]}))
    };
    reply(issue.say("/note\nNobody"));
    assert!(issue.runs().is_empty());
    reply(issue.say(&format!("/note\n[@ada](mention://agent/{ada})")));
    assert_eq!(issue.each("kind"), ["comment"]);
}

#[test]
fn a_comment_is_posted_each_time_and_less_its_nul_bytes() {
    let Some(lab) = Lab::start() else { return };
    let issue = Issue::new(&lab, json!({}));
    let first = issue.say("a\0b");
    issue.say("a\0b");
    let since = issue.path(&format!("/comments?since={}", text(&first["created_at"])));
    let contents: Vec<_> = lab.api.list(&since).iter().map(|it| it["content"].clone()).collect();
    assert_eq!(contents, ["ab", "ab"]);
}

#[test]
fn an_agents_comment_names_its_run_and_its_mentions_count() {
    let Some(lab) = Lab::start() else { return };
    let bob = absent_agent(&lab, "bob");
    let [own, other] =
        [assignee(&lab.agent("ada", 0, HOLD)), json!({})].map(|it| Issue::new(&lab, it));
    let (run, source) = (own.run_api(), &own.runs()[0]["id"]);
    // Its token is not confined to its issue.
    for issue in [&own, &other] {
        let comment = run.post(&issue.path("/comments"), json!({"content": "Mine"}));
        assert_eq!((text(&comment["author_type"]), &comment["source_task_id"]), ("agent", source));
        run.put(&issue.path("/metadata/key"), json!({"value": "forged"}));
    }
    assert_eq!(own.runs().len(), 1);
    run.post(&own.path("/comments"), json!({"content": format!("[@bob](mention://agent/{bob})")}));
    assert_eq!(own.each("agent_id")[1], bob);
}

#[test]
fn a_suppressed_comment_starts_a_run_when_the_present_one_ends() {
    let Some(lab) = Lab::start() else { return };
    let ada = lab.agent("ada", 0, HOLD);
    let [noted, suppressed] = [(); 2].map(|()| Issue::new(&lab, assignee(&ada)));
    for (issue, content) in [(&noted, "/note Quiet"), (&suppressed, "Quiet")] {
        issue.held("pid");
        let comment = json!({"content": content, "suppress_agent_ids": [ada]});
        lab.api.post(&issue.path("/comments"), comment);
        assert_eq!(issue.runs().len(), 1);
    }
    lab.release("run");
    suppressed.reaches(&["completed", "completed"]);
    noted.reaches(&["completed"]);
}

#[test]
fn a_run_that_a_comment_started_must_reply_under_it() {
    let Some(lab) = Lab::start() else { return };
    let (ada, issue) = (lab.agent("ada", 0, HOLD), Issue::new(&lab, json!({})));
    let trigger = issue.say(&format!("[@ada](mention://agent/{ada})"));
    let post = |fields| issue.run_api().call("POST", &issue.path("/comments"), Some(fields)).status;
    assert_eq!(post(json!({"content": "Above"})), 409);
    assert_eq!(post(json!({"content": "Below", "parent_id": trigger["id"]})), 201);
    lab.api.call("DELETE", &format!("/api/comments/{}", text(&trigger["id"])), None);
    assert_eq!(issue.each("status"), ["cancelled"]);
}

#[test]
fn a_run_can_rewrite_anybodys_comment_and_the_timeline_shows_that() {
    let Some(lab) = Lab::start() else { return };
    let [ada, bob] = ["ada", "bob"].map(|name| assignee(&lab.agent(name, 0, HOLD)));
    let [issue, again, other] = [ada.clone(), ada, bob].map(|it| Issue::new(&lab, it));
    let edit = |by: &Issue, comment: &Value, content: &str| {
        let path = format!("/api/comments/{}", text(&comment["id"]));
        by.run_api().put(&path, json!({"content": content}))
    };
    let answer = issue.run_api().post(&issue.path("/comments"), json!({"content": "/note 1"}));
    assert_eq!(edit(&again, &answer, "/note 2")["source_task_id"], again.runs()[0]["id"]);
    assert_eq!(edit(&other, &answer, "/note 3")["source_task_id"], Value::Null);
    edit(&other, &issue.say("/note No"), "/note Yes");
    other.run_api().put(&issue.path(""), json!({"status": "done"}));
    issue.put(json!({"description": "New"}));

    let timeline = lab.api.list(&issue.path("/timeline"));
    let row = |it: &Value| json!([it["actor_type"], it["action"], it["content"], it["revision"]]);
    let expected = json!([
        ["member", "created", null, null],
        ["agent", null, "/note 3", 3],
        ["member", null, "/note Yes", 2],
        ["agent", "status_changed", null, null],
        ["member", "description_updated", null, null],
    ]);
    let rows: Vec<_> = timeline.iter().map(row).collect();
    assert_eq!(Value::from(rows), expected);
}
