//! What a remote agent is given, and which of its answers count.

use super::*;

impl Scene {
    /// The token of a run that omac did not start, which does `first` and then waits.
    pub(super) fn stranger(&self, first: &str) -> String {
        let body = format!("{first}\necho \"$MULTICA_TOKEN\" > \"$NOTES/token\"; pause stranger");
        let eve = self.lab.agent("eve", 1, &body);
        let fields = json!({"title": "[DAG:other]", "assignee_type": "agent", "assignee_id": eve});
        self.lab.api.post("/api/issues", fields);
        self.lab.await_note("stranger.waiting");
        self.note("token").trim().into()
    }

    /// One field of each of a node's attempts.
    fn each_attempt(&self, key: &str, field: &str) -> Vec<Value> {
        let node = self.node("show", &format!("{key} --output json")).exits(0).json();
        node["attempts"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    }
}

#[test]
fn a_worker_is_told_at_once_what_keeps_its_commit_from_counting() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    scene.write("AGENTS.md", "Rules that are not committed.\n");
    scene.write("design/api/routes.md", "A design in a folder.\n");
    scene.manifest(&format!("meta: {{design_file: design}}\n{}", scene.read(MANIFEST)));
    let worker = r#"
        omac work read --source design/api/routes.md --output-file "$NOTES/design"
        refused() { note=$1; shift; omac work submit "$@" 2> "$NOTES/$note" || [ $? = 5 ]; }
        omac work read --source project-rules --output-file "$NOTES/rules"
        (cd ..; refused outside)
        work; refused uncommitted
        git add -A; git commit -q -m Work; refused unpushed
        push; refused foreign --pr-url https://example.com/other/project/pull/1
        refused other LAB-99
        refused unopened --pr-url http://127.0.0.1/project/pull/7
        git push -q "$(field url)" HEAD~:refs/pull/7/head
        refused behind --pr-url http://127.0.0.1/project/pull/7
        git push -q "$(field url)" HEAD:refs/pull/7/head
        mkdir __pycache__; touch __pycache__/a.pyc; echo 'passed: true' > v.yaml
        omac work submit LAB-1 --pr-url http://127.0.0.1/project/pull/7 --verification-file v.yaml
        exit"#;
    scene.plays("a.worker", worker);
    scene.dag("run").exits(0);
    for (note, said) in [
        ("outside", "no checkout"),
        ("uncommitted", "not committed: [\\\"a.txt\\\"]"),
        ("unpushed", "run `git push --force git://"),
        ("foreign", "not a pull request of this task's repository"),
        ("other", "this agent's task is"),
        ("unopened", "no refs/pull/7/head"),
        ("behind", "push your commit to its branch"),
        ("design", "A design in a folder."),
        ("rules", "Rules that are not committed."),
    ] {
        assert!(scene.note(note).contains(said), "{note}: {}", scene.note(note));
    }
    assert_eq!((scene.landed_file("a.txt"), scene.count("a.worker")), ("a".into(), 1));
    scene.dag("log").exits(0).says("http://127.0.0.1/project/pull/7");
}

#[test]
fn work_that_an_unfinished_run_pushed_reaches_the_next() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let worker = r#"
        omac work show --output table > "$NOTES/prompt"
        case $(wc -l < "$NOTES/runs") in
        *1) echo failed >> a.txt; push; exit 1 ;;
        *2) echo silent >> a.txt; push; exit 0 ;;
        *3) echo cancelled >> a.txt; push; pause third ;;
        esac
        git checkout -q "$(field interrupted_commit)" a.txt; push
        omac work submit --summary First; omac work submit --commit HEAD --summary Second; exit"#;
    scene.plays("a.worker", worker);
    let omac = scene.dag_run().spawn();
    scene.lab.await_note("third.waiting");
    assert!(scene.note("prompt").contains("the run ended with no answer"));
    omac.signal(Signal::INT);
    omac.wait().exits(1);

    let mut lose = Some(Fault::DropResponse);
    scene.lab.proxy.rule(move |seen| {
        lose.take_if(|_| seen.caller == Caller::Agent && seen.method == "POST")
            .unwrap_or(Fault::None)
    });
    scene.dag("run").exits(0);
    assert_eq!(scene.landed_file("a.txt"), "failed\nsilent\ncancelled");
    assert_eq!(
        scene.each_attempt("a", "outcome"),
        ["failed", "malformed", "interrupted", "delivered"]
    );
    assert_eq!(scene.each_attempt("a", "message")[3], "Second");
    let comments = scene.lab.comments(text(&scene.issue("a")["id"]));
    assert_eq!(
        comments.iter().filter(|it| text(&it["content"]).contains("Submitted commit")).count(),
        1
    );
    assert!(!scene.git("ls-remote origin").contains("omac-work"));
}

#[test]
fn a_conflict_reaches_its_worker_although_multica_does_not_know_the_repository() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let bare = scene.lab.api.post("/api/projects", json!({"title": "Bare"}));
    scene.plays("a.worker.2", "cp a.txt \"$NOTES/given\"; echo both > a.txt");
    scene.hold("a.reviewer");
    let omac = scene.dag_run().env("OMAC_PROJECT_ID", text(&bare["id"])).spawn();
    scene.await_held("a.reviewer");
    scene.write("a.txt", "theirs\n");
    scene.git("add a.txt");
    scene.git("commit -q -m Theirs");
    scene.git("push -q origin HEAD:refs/heads/omac/feature");
    scene.lab.release("a.reviewer");
    omac.wait().exits(0);
    let given = scene.note("given");
    assert!(given.starts_with("<<<<<<<") && given.contains("theirs\n=======\na\n"), "{given}");
    assert_eq!(
        (scene.landed_file("a.txt"), &scene.issue("a")["project_id"]),
        ("both".into(), &bare["id"])
    );
}

#[test]
fn another_run_can_change_neither_an_answer_nor_a_task() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let first = "omac work block --reason Unsure || true; pause first; exit 0";
    scene.plays("a.worker.1", first);
    // Multica finds status codes in a run's last words, so those must hold no random id.
    let second = r#"echo Stopping; pause second; rm -r "$TMPDIR"/omac-*
        omac work show 2> "$NOTES/said""#;
    scene.plays("a.worker.2", second);
    let omac = scene.dag_run().spawn();
    scene.lab.await_note("first.waiting");
    let issue = text(&scene.issue("a")["id"]).to_owned();
    let tries =
        format!("omac work show {issue} 2> \"$NOTES/named\"; omac work show 2> \"$NOTES/own\"");
    let eve = scene.lab.api.with_token(&scene.stranger(&tries));
    assert!(scene.note("named").contains("not on that issue"));
    assert!(scene.note("own").contains("did not start this run"));

    let answer = scene.lab.comments(&issue).remove(0);
    let content = json!({"content": text(&answer["content"]).replace("Unsure", "Forged")});
    eve.put(&format!("/api/comments/{}", text(&answer["id"])), content);
    scene.lab.release("first");

    scene.lab.await_note("second.waiting");
    let task = eve.list(&format!("/api/issues/{issue}/attachments")).pop().unwrap();
    assert_eq!(
        eve.call("DELETE", &format!("/api/attachments/{}", text(&task["id"])), None).status,
        204
    );
    eve.upload(&issue, text(&task["filename"]), b"{\"format\": 1}");
    ["stranger", "second"].into_iter().for_each(|name| scene.lab.release(name));
    omac.wait().exits(0);
    assert!(scene.note("said").contains("task was deleted"), "{}", scene.note("said"));
    assert_eq!(scene.each_attempt("a", "outcome"), ["malformed", "failed", "delivered"]);
}

#[test]
fn work_that_starts_from_the_default_branch_is_checked_with_what_it_depends_on() {
    let Some(scene) = Scene::delivering("a b:a c:b", ALONE) else { return };
    scene.manifest(&scene.read(MANIFEST).replace("cat b.txt", "cat a.txt b.txt"));
    let by_habit = |file: &str| {
        format!(
            r#"cd ..; cd "$(multica repo checkout "$(field url)")"; [ ! -e a.txt ]
            work; echo "$OMAC_NODE" > {file}; git add -A; git commit -q -m Work
            git push -q "$(field url)" HEAD; omac work submit "$ISSUE"; exit"#
        )
    };
    scene.plays("b.worker", &by_habit("b.txt"));
    scene.plays("c.worker.1", &by_habit("a.txt"));
    scene.plays("c.worker.2", r#"cp a.txt "$NOTES/given"; echo both > a.txt"#);
    scene.dag("run").exits(0).says("conflicts with the target in a.txt");
    assert_eq!((scene.count("b.worker"), scene.landed_file("b.txt")), (1, "b".into()));
    assert!(scene.note("given").contains("a\n=======\nc\n"), "{}", scene.note("given"));
    assert_eq!(
        (scene.landed_file("a.txt"), scene.landed_file("c.txt")),
        ("both".into(), "c".into())
    );
}

#[test]
fn a_prompt_that_a_shell_may_cut_names_its_file_first() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    scene.manifest(&scene.read(MANIFEST).replace("Write a", &"Write a. ".repeat(1000)));
    let worker = r#"file=$(omac work show --output table | sed -n '1s/.* read \(.*\)\.$/\1/p')
        cp "$file" "$NOTES/whole"; work"#;
    scene.plays("a.worker", worker);
    scene.dag("run").exits(0);
    assert_eq!(scene.note("whole").matches("Write a.").count(), 1000);
}
