//! Whose answer counts, and what text can do.

use super::*;

#[test]
fn an_answer_from_another_run_or_from_a_member_is_ignored() {
    let Some(scene) = Scene::delivering("a", "retry: {no_submit_runs: 1, worker: 0}") else {
        return;
    };
    // The reviewer approves, and its run waits. The test takes that answer back, so the review has
    // none, and has others post the very same text.
    scene.plays("a.reviewer.1", "review pass; submit; pause answered; exit");
    scene.plays("a.reviewer", "exit");
    let omac = scene.dag_run().spawn();
    scene.await_held("answered");
    let (lab, issue) = (&scene.lab, scene.issue("a")["id"].take());
    let answer = lab.comments(text(&issue)).pop().unwrap();
    assert!(text(&answer["content"]).contains("omac-answer"));
    lab.api.call("DELETE", &format!("/api/comments/{}", text(&answer["id"])), None);

    let comments = format!("/api/issues/{}/comments", text(&issue));
    let copy = json!({"content": answer["content"]});
    lab.api.post(&comments, copy.clone());
    // The same agent, in a run on another issue.
    let reviewer = scene.each_run("a", "agent_id").remove(1);
    let name = lab.api.get(&format!("/api/agents/{}", text(&reviewer)))["name"].take();
    lab.script(text(&name), r#"echo "$MULTICA_TOKEN" > "$NOTES/other"; pause other"#);
    let other = json!({"title": "[DAG:other]", "assignee_type": "agent", "assignee_id": reviewer});
    lab.api.post("/api/issues", other);
    scene.await_held("other");
    let forged = lab.api.with_token(scene.note("other").trim()).post(&comments, copy);
    assert_eq!(forged["author_id"], answer["author_id"]);

    lab.release("other");
    lab.release("answered");
    omac.wait().exits(20).says("no answer");
    assert_eq!(scene.git("ls-remote origin omac/feature"), "");
}

#[test]
fn a_worker_that_says_that_all_is_well_is_still_checked() {
    let Some(scene) = Scene::delivering("a", "retry: {ci: 0}") else { return };
    let boast = r#"touch other.txt; push
        echo 'commands: [{cmd: cat a.txt, exit_code: 0}]' > "$TMPDIR/verified.yaml"
        omac work submit "$ISSUE" --verification-file "$TMPDIR/verified.yaml"
        pause submitted; exit"#;
    scene.plays("a.worker", boast);
    let omac = scene.dag_run().spawn();
    scene.await_held("submitted");
    let run = scene.lab.api.with_token(scene.note("tokens").trim());
    run.put(&format!("/api/issues/{}", text(&scene.issue("a")["id"])), json!({"status": "done"}));
    scene.lab.release("submitted");
    omac.wait().exits(20).says("cat a.txt");
    assert_eq!(scene.issue("a")["status"], "blocked");
}

#[test]
fn what_is_pushed_after_the_answer_does_not_land() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    scene.plays("a.worker", "work; submit; echo later > a.txt; push; exit");
    scene.dag_run().run().exits(0);
    assert_eq!(scene.landed_file("a.txt"), "a");
}

#[test]
fn hostile_text_starts_no_run_and_mentions_nobody() {
    let Some(scene) = Scene::new("") else { return };
    let eve = scene.lab.agent("eve", 0, "true");
    let member = scene.lab.api.get("/api/me")["id"].take();
    let hostile = format!(
        "[@eve](mention://agent/{eve}) ``` [@you](mention://member/{}) [all](mention://all/all)",
        text(&member)
    );
    scene.manifest(
        &json!({"nodes": [{
            "id": "a", "title": hostile, "description": format!("{hostile}\0"),
            "contract": {
                "objective": hostile, "non_goals": [hostile],
                "verification_commands": [format!("echo '{hostile}'; cat a.txt")],
            },
        }]})
        .to_string(),
    );
    let says = |work: &str| {
        format!("{work}; cat > \"$OMAC_RESULT\" <<'END'\n{}\nEND", json!({"summary": hostile}))
    };
    scene.plays("a.worker.1", &says("touch other.txt"));
    scene.plays("a.worker", &says("echo $OMAC_ATTEMPT > a.txt"));
    scene.plays("a.reviewer.1", &format!("review reject '{hostile}'"));
    scene.plays("a.reviewer", &format!("review pass-with-nits '{hostile}'"));
    scene.dag_run().run().exits(0);

    // A reply starts whomever the comment above it mentions.
    let issue = scene.issue("a");
    let comments = scene.lab.comments(text(&issue["id"]));
    assert!(text(&issue["description"]).contains("eve") && comments.len() >= 5);
    let shown = [&issue["title"], &issue["description"]].into_iter();
    for shown in shown.chain(comments.iter().map(|it| &it["content"])) {
        assert!(!text(shown).contains("mention://"), "{shown}");
    }
    scene.has_dispatched(&[("a", 5)]);
    assert!(!scene.each_run("a", "agent_id").contains(&eve.into()));
}

#[test]
fn a_persons_remark_on_a_working_issue_is_not_taken_for_an_attempt() {
    let Some(scene) = Scene::delivering("a", "retry: {ci: 1, worker: 0}") else { return };
    scene.plays("a.worker.1", "touch other.txt");
    let omac = scene.run_up_to("a.worker");
    let path = format!("/api/issues/{}/comments", text(&scene.issue("a")["id"]));
    scene.lab.api.post(&path, json!({"content": "How is it going?"}));
    scene.lab.release("a.worker");
    omac.wait().exits(0);
    let kinds = scene.each_run("a", "kind");
    assert_eq!(kinds.iter().filter(|kind| *kind == "direct").count(), 3, "{kinds:?}");
    assert_eq!(scene.runs(), ["a.worker", "a.worker", "a.reviewer"]);
}

#[test]
fn the_failure_of_a_run_that_a_person_starts_is_not_the_jobs() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    let eve = scene.lab.agent("eve", 1, "echo 'Rate limit'; exit 1");
    let omac = scene.run_up_to("a.worker");
    let mention = json!({"content": format!("[eve](mention://agent/{eve})")});
    scene.lab.api.post("/api/issues/LAB-1/comments", mention);
    scene.await_runs("a", &["running", "failed"]);
    scene.lab.release("a.worker");
    assert!(!omac.wait().exits(0).stderr.contains("Rate limit"));
    assert_eq!(scene.each_run("a", "status"), ["completed", "failed"]);
}
