//! Landing by push.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::harness::{BRANCH, MANIFEST, Scratch};

fn pushing(graph: &str) -> Scratch {
    let scratch = Scratch::with_crew(graph, "landing: {via: push}");
    scratch.push_to(&scratch.root.join("origin.git"));
    scratch
}

fn hook(scratch: &Scratch, name: &str, body: &str) {
    scratch.script(scratch.root.join("origin.git/hooks").join(name), body);
}

/// Shell lines that put an empty commit on the remote's `main`, as another person would.
fn theirs(scratch: &Scratch) -> String {
    let git = format!(
        "git -c user.name=T -c user.email=t@example.com --git-dir {:?}",
        scratch.root.join("origin.git")
    );
    format!(
        "{git} update-ref refs/heads/main $({git} commit-tree -p main -m Theirs 'main^{{tree}}')"
    )
}

#[test]
fn a_delivery_branch_is_made_on_the_remote_and_nothing_of_the_user_s_goes_with_it() {
    let scratch = pushing("a b:a");
    scratch.write("private.txt", "Not for the remote.\n");
    scratch.commit("Unpushed");
    scratch.git("tag -a v1 -m v1 HEAD^");
    scratch.git("config push.followTags true");
    scratch.write("README.md", "Edited.\n");
    let before = (scratch.git("for-each-ref refs/heads"), scratch.git("status --short"));

    let run = scratch.omac(&format!("dag run {MANIFEST}")).exits(0);
    run.says("main has commits that you have not pushed; work starts from origin/main")
        .says("Every check passes on origin/omac/feature")
        .says("To take it: git merge origin/omac/feature");
    assert_eq!(scratch.landed_there(BRANCH), ["a", "b"]);
    assert_eq!(
        scratch.origin("for-each-ref --format=%(refname)"),
        "refs/heads/main\nrefs/heads/omac/feature"
    );
    assert!(!scratch.origin("log --all --format=%s").contains("Unpushed"));
    assert_eq!((scratch.git("for-each-ref refs/heads"), scratch.git("status --short")), before);

    let target = &scratch.dag("run").exits(0).json()["targets"][0];
    assert_eq!((&target["remote"], &target["branch"]), (&"origin".into(), &BRANCH.into()));
    scratch.on_manifest("receipt export", "--output-file ../receipt.json").exits(0);
    scratch.omac("receipt verify ../receipt.json").exits(0);
    scratch.omac("doctor").says("by push to origin");
}

#[test]
fn without_the_setting_the_remote_is_never_touched() {
    let scratch = Scratch::with_crew("a", "");
    scratch.push_to(&scratch.root.join("origin.git"));
    scratch.script("../spy", "touch \"$NOTES/touched\"; exit 1");
    for key in ["uploadpack", "receivepack"] {
        scratch.git(&format!("config remote.origin.{key} {:?}", scratch.root.join("spy")));
    }
    scratch.dag("run").exits(0);
    assert!(scratch.landed() == ["a"] && !scratch.notes.join("touched").exists());
}

#[test]
fn a_start_that_the_remote_lacks_is_refused_before_any_agent_runs() {
    let scratch = pushing("a");
    scratch.git("switch -q -c mine");
    scratch.dag("run").exits(5).says("cut from mine, which the remote `origin` does not have");
    scratch.git("commit -q --allow-empty -m Unpushed");
    scratch.git("switch -q --detach");
    scratch.dag("run").exits(5).says("landing would publish that");
    scratch.git("switch -q main");
    scratch.write("README.md", "Edited.\n");
    scratch
        .omac("run 'Write it' --verify 'cat task.txt' --include-dirty")
        .exits(5)
        .says("would publish");
    scratch.manifest(&format!("meta: {{pr_base: mine}}\n{}", scratch.read(MANIFEST)));
    scratch.dag("run").exits(5).says("pr_base `mine` is not a branch of the remote `origin`");
    scratch.omac("config set landing.remote upstream").exits(0);
    scratch.dag("run").exits(5).says("has no remote `upstream`");
    assert!(scratch.runs().is_empty() && scratch.branches_there() == ["main"]);
}

#[test]
fn one_task_lands_there_and_the_command_to_take_it_works() {
    let scratch = pushing("a");
    scratch.commit("Set up");
    scratch.git("push -q");
    let line = "run 'Write it' --name it --verify 'cat *.txt' --output json";
    let merge = scratch.omac(line).exits(0).json()["merge_command"].clone();
    assert_eq!(merge, "git merge origin/omac/it");
    assert_eq!(scratch.omac(line).exits(0).json()["already_finished"], true);
    scratch.sh(merge.as_str().unwrap()).exits(0);
    assert_eq!(scratch.omac(line).exits(0).json()["merged"], true);
    assert_eq!(scratch.runs().len(), 2);
}

#[test]
fn a_push_that_loses_a_race_is_merged_again_and_overwrites_nothing() {
    let scratch = pushing("a");
    scratch.land_on_main();
    // The second connection for pushing is the landing, and the first is omac's check of access.
    let script = format!(
        "echo >> \"$NOTES/pushes\"; [ $(wc -l < \"$NOTES/pushes\") != 2 ] || {}\nexec git receive-pack \"$@\"",
        theirs(&scratch)
    );
    scratch.script("../receive", &script);
    scratch.git(&format!("config remote.origin.receivepack {:?}", scratch.root.join("receive")));
    scratch.dag("run").exits(0);
    assert_eq!(scratch.origin("log --format=%s main"), "Write a\nTheirs\nStart");
    assert_eq!(
        (scratch.count("a.worker"), scratch.git("log --format=%s main")),
        (1, "Start".into())
    );
}

#[test]
fn a_lost_answer_and_a_kill_land_once() {
    let scratch = pushing("a b:a");
    scratch.land_on_main();
    // The first landing's connection dies once the branch has moved, and someone builds on it.
    let lose = format!("{}; kill -9 $PPID", theirs(&scratch));
    let once = "[ \"$1\" = committed ] && mkdir \"$NOTES/lost\" 2>&- || exit 0";
    hook(&scratch, "reference-transaction", &format!("{once}\n{lose}"));
    let pause =
        "touch \"$NOTES/push.waiting\"; until [ -e \"$NOTES/push.go\" ]; do sleep 0.02; done";
    hook(&scratch, "pre-receive", &format!("[ -e \"$NOTES/lost\" ] || exit 0\n{pause}"));
    scratch.kill_when("push", scratch.call(&format!("dag run {MANIFEST}")).spawn());

    let again = scratch.call(&format!("dag run {MANIFEST}")).spawn();
    scratch.write(scratch.notes.join("push.go"), "");
    again.wait().exits(0);
    assert_eq!(scratch.origin("log --format=%s main"), "Write b\nTheirs\nWrite a\nStart");
    assert_eq!((scratch.count("a.worker"), scratch.count("b.worker")), (1, 1));
}

#[test]
fn a_protected_branch_is_a_decision_that_names_pull_requests() {
    let scratch = pushing("a");
    scratch.land_on_main();
    hook(&scratch, "pre-receive", "echo 'GH006: Protected branch update failed'; exit 1");
    let reason = scratch.stops_for("push-refused")["reason"].to_string();
    assert!(reason.contains("landing.via pull-request") && reason.contains("GH006"), "{reason}");
    hook(&scratch, "pre-receive", "");
    scratch.dag("run").exits(0);
    assert_eq!((scratch.landed_there("main"), scratch.count("a.worker")), (vec!["a".into()], 1));
}

#[test]
fn a_landing_that_was_taken_off_the_remote_is_noticed() {
    let scratch = pushing("a");
    scratch.land_on_main();
    scratch.dag("run").exits(0);
    scratch.origin("update-ref refs/heads/main main^");
    scratch.dag("run").exits(20).says("no longer");
}

#[test]
fn bad_credentials_exit_3_and_an_outage_exits_2_and_neither_shows_the_password() {
    for (status, code, words) in
        [(401, 3, "did not let omac in"), (503, 2, "cannot reach the remote")]
    {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://ada:hunter2hunter2@{}/app.git", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let _ = stream.read(&mut [0; 4096]);
                let head = "www-authenticate: Basic\r\ncontent-length: 0\r\nconnection: close";
                let _ = write!(stream, "HTTP/1.1 {status} No\r\n{head}\r\n\r\n");
            }
        });
        let scratch = Scratch::with_crew("a", "landing: {via: push}");
        scratch.git(&format!("remote add origin {url}"));
        let run = scratch.dag("run").exits(code).says(words);
        assert!(!run.stderr.contains("hunter2") && scratch.runs().is_empty(), "{run:?}");
    }
}

#[test]
fn large_files_go_to_the_remote_too() {
    let scratch = pushing("a");
    if !scratch.link("git-lfs") {
        return eprintln!("skipped: git-lfs is not installed");
    }
    scratch.git("lfs install");
    scratch.git("lfs track a.txt");
    scratch.commit("Track");
    scratch.git("push -q");
    scratch.dag("run").exits(0);
    scratch.git(&format!(
        "clone -q -b {BRANCH} file://{} ../other",
        scratch.root.join("origin.git").display()
    ));
    assert!(scratch.origin(&format!("show {BRANCH}:a.txt")).contains("oid sha256"));
    assert_eq!(scratch.read("../other/a.txt"), "a\n");
}

#[test]
fn an_outage_that_begins_in_a_run_and_lasts_exits_2_and_loses_no_work() {
    let scratch = pushing("a");
    scratch.script("../upload", "[ ! -e \"$NOTES/down\" ] && exec git upload-pack \"$@\"");
    scratch.script("../receive", "[ ! -e \"$NOTES/down\" ] && exec git receive-pack \"$@\"");
    for way in ["upload", "receive"] {
        scratch.git(&format!("config remote.origin.{way}pack {:?}", scratch.root.join(way)));
    }
    scratch.plays("a.reviewer", "touch \"$NOTES/down\"; review pass");
    scratch.dag("run").exits(2).says("cannot reach the remote");
    std::fs::remove_file(scratch.notes.join("down")).unwrap();
    scratch.dag("run").exits(0);
    assert_eq!((scratch.landed_there(BRANCH), scratch.runs().len()), (vec!["a".into()], 2));
}

#[test]
fn one_interrupt_ends_a_run_whose_push_hangs() {
    let scratch = pushing("a");
    hook(&scratch, "pre-receive", "touch \"$NOTES/push.waiting\"; exec sleep 600");
    let run = scratch.call(&format!("dag run {MANIFEST}")).spawn();
    scratch.await_note("push.waiting");
    run.signal(rustix::process::Signal::INT);
    run.wait().exits(1).says("Stopped");
    hook(&scratch, "pre-receive", "");
    scratch.dag("run").exits(0);
    assert_eq!((scratch.landed_there(BRANCH), scratch.runs().len()), (vec!["a".into()], 2));
}
