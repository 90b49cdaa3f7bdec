//! What a worker is given, and what becomes of what it leaves.

use std::sync::Arc;

use omac_core::{AgentEnd, AgentJob, Merged, Role, build};
use omac_engines::{Agents, Landing, Stop};

use super::project::Project;

#[tokio::test]
async fn omac_commits_whatever_was_left_and_pins_it() {
    let project = Project::new();
    let omac = project.open().await;
    let script = "echo a >committed; git add -A; git commit -qm mine
        echo b >loose; chmod +x loose; rm README; ln -s src link; echo x >ignored.log";
    let work = omac.deliver(&project.job("a b/c", script)).await;
    assert_eq!(work.paths, ["README", "committed", "link", "loose"]);
    assert_eq!(project.sh(&format!("git log --format=%P -1 {}", work.commit)), *project.head());
    assert_eq!(project.sh("git rev-parse refs/omac/demo/a%20b%2Fc/1"), *work.commit);
    let modes = project.sh(&format!("git ls-tree {} link loose | cut -c1-6", work.commit));
    assert_eq!(modes, "120000\n100755");
    project.sh("git fsck --strict");
}

#[tokio::test]
async fn files_and_folders_can_swap_places() {
    let project = Project::new();
    let omac = project.open().await;
    let work =
        omac.work("rm -r src README; ln -s \"$T\" src; mkdir README; echo x >README/x").await;
    assert_eq!(work.paths, ["README", "README/x", "src", "src/lib.txt"]);
    omac.passes(&work.commit, &["test -L src && test -f README/x"]).await;
    assert!(omac.work("test -f src/lib.txt && test -f README").await.paths.is_empty());
    assert!(!project.dir.join("lib.txt").exists());
}

#[tokio::test]
async fn an_edit_that_keeps_size_and_time_is_seen() {
    let project = Project::new();
    let omac = project.open().await;
    let script = "cp -p README \"$T/old\"; echo howdy >README; touch -r \"$T/old\" README";
    assert_eq!(omac.work(script).await.paths, ["README"]);
}

#[tokio::test]
async fn edits_are_seen_throughout_a_large_tree() {
    let project = Project::with("cd src; seq 1000 3500 | xargs touch");
    let work = project.open().await.work("echo 1 | tee src/1000 src/2300 src/3500").await;
    assert_eq!(work.paths, ["src/1000", "src/2300", "src/3500"]);
}

#[tokio::test]
async fn a_run_that_changes_nothing_pins_nothing() {
    let project = Project::new();
    let run = project.open().await.run(&project.job("node", "touch README")).await;
    assert!(!run.edited && run.work.unwrap().paths.is_empty());
    assert_eq!(project.sh("git for-each-ref refs/omac"), "");
}

#[tokio::test]
async fn a_rework_that_adds_nothing_keeps_the_earlier_work() {
    let project = Project::new();
    let omac = project.open().await;
    let first = omac.work("echo a >new").await;
    project.commit("echo b >theirs");
    let script = "test -f new; test -f theirs; test -z \"$(git status --porcelain)\"
        test \"$(git diff --name-only trunk)\" = new";
    let run =
        omac.run(&build!(AgentJob { candidate: Some(first), ..project.job("node", script) })).await;
    assert_eq!((run.end, run.edited), (AgentEnd::Delivered { summary: None }, false));
    let work = run.work.unwrap();
    assert_eq!((&work.paths[..], &work.base), (&["new".to_owned()][..], &project.head()));
}

#[tokio::test]
async fn a_conflict_goes_back_as_markers_until_they_are_gone() {
    let project = Project::new();
    let omac = project.open().await;
    let first = omac.work("echo mine >README; echo '<<<<<<< an example' >notes").await;
    project.commit("echo theirs >README");
    let merged = omac.engine.merge(&omac.merge_job(&first)).await.unwrap();
    assert_eq!(merged, Merged::Conflict { paths: vec!["README".into()] });
    assert_eq!(project.sh("git status --porcelain"), "");

    let second = omac.rework(&first, "grep -q README; grep mine README; grep theirs README").await;
    assert_eq!(second.unresolved, ["README"]);
    let third = omac.rework(&second, "grep -q README; mv README moved").await;
    assert_eq!(third.unresolved, ["moved"]);
    assert!(omac.rework(&second, "echo both >README").await.unresolved.is_empty());
}

#[tokio::test]
async fn the_work_of_failed_timed_out_and_stopped_runs_is_pinned() {
    let project = Project::new();
    let omac = project.open().await;
    let failed = omac.run(&project.job("node", "echo 1 >a; echo oops; exit 3")).await;
    assert!(matches!(&failed.end, AgentEnd::Failed { tail, .. } if tail.contains("oops")));

    let slow = build!(AgentJob { limit_ms: 3000, ..project.job("node", "echo 2 >a; sleep 600") });
    let timed_out = omac.run(&slow).await;
    assert!(matches!(timed_out.end, AgentEnd::Failed { .. }));

    let (stop, job) = (Stop::new(), project.job("node", "echo 3 >a; touch \"$T/go\"; sleep 600"));
    let cancel = async {
        project.signal("go").await;
        stop.cancel();
    };
    let stopped = tokio::join!(omac.engine.run_agent(&job, &stop), cancel).0.unwrap();
    assert_eq!(stopped.end, AgentEnd::Interrupted);

    for (job, run) in (1..).zip([failed, timed_out, stopped]) {
        let name = format!("refs/omac/demo/node/{job}");
        assert_eq!(project.sh(&format!("git rev-parse {name}")), *run.work.unwrap().commit);
        assert_eq!(project.sh(&format!("git show {name}:a")), job.to_string());
    }
}

#[tokio::test]
async fn the_log_outlives_the_run_and_the_scratch_folder_does_not() {
    let project = Project::new();
    let script = "echo quick; dirname \"$OMAC_TASK\" >\"$T/scratch\"";
    let omac = project.open().await;
    let log = project.state().join(omac.run(&project.job("node", script)).await.log.unwrap());
    assert_eq!(std::fs::read_to_string(log).unwrap(), "quick\n");
    project.sh("test ! -e \"$(cat \"$T/scratch\")\"");
}

#[tokio::test]
async fn caches_copies_and_what_setup_did_stay_out_of_the_change() {
    let mut project = Project::with("mkdir node_modules; echo 1 >node_modules/vendored");
    project.sh("echo KEY=1 >.env; echo private >>.git/info/exclude");
    project.config.checkout.copy = vec![".env".into(), "absent".into()];
    project.config.checkout.keep = vec!["build/".into()];
    project.setup("mkdir gen; echo 1 >gen/by-setup; echo 2 >>README; git init -q dependency");
    let script = "test -f .env; test -f gen/by-setup; echo 1 >gen/mine; echo 1 >node_modules/added
        for d in src/__pycache__ new/node_modules out .pytest_cache build src/build; do
            mkdir -p $d; echo 1 >$d/file
        done
        touch out/CACHEDIR.TAG .coverage .coveragerc private dependency/file";
    let work = project.open().await.work(script).await;
    assert_eq!(work.paths, [".coveragerc", "gen/mine", "node_modules/added", "src/build/file"]);
}

#[tokio::test]
async fn a_copy_is_never_written_through_a_link() {
    let mut project = Project::new();
    project.sh("mkdir config \"$T/outside\"; echo 1 >config/secret");
    project.config.checkout.copy = vec!["config/secret".into()];
    let omac = project.open().await;
    let work = omac.work("rm -r config; ln -s \"$T/outside\" config").await;
    omac.passes(&work.commit, &["test -L config"]).await;
    assert_eq!(project.sh("ls \"$T/outside\""), "");
}

#[tokio::test]
async fn failing_setup_is_a_fault_unless_the_work_broke_it() {
    let mut project = Project::new();
    project.setup("echo looking for README; test -f README");
    let omac = project.open().await;
    let broken = omac.work("rm README").await;
    assert_eq!(omac.rework(&broken, "echo back >README").await.paths, ["README"]);

    project.commit("rm README");
    let job = project.job("node", "touch \"$T/ran\"");
    let fault = omac.engine.run_agent(&job, &Stop::new()).await.unwrap_err().to_string();
    assert!(
        fault.contains("exited with code 1") && fault.ends_with("looking for README"),
        "{fault}"
    );
    assert!(!project.dir.join("ran").exists());
}

#[tokio::test]
async fn a_stop_during_setup_starts_no_agent() {
    let mut project = Project::new();
    project.setup("touch \"$T/go\"; sleep 600");
    let (omac, stop, job) = (project.open().await, Stop::new(), project.job("node", "true"));
    let cancel = async {
        project.signal("go").await;
        stop.cancel();
    };
    let run = tokio::join!(omac.engine.run_agent(&job, &stop), cancel).0.unwrap();
    assert_eq!(run, AgentEnd::NotStarted.into());
}

#[tokio::test]
async fn a_reviewer_sees_the_candidate_and_its_edits_are_dropped() {
    let project = Project::new();
    let omac = project.open().await;
    let work = omac.work("echo reviewed-line >new").await;
    project.commit("echo 1 >later");
    let script = "cat - \"$(dirname \"$OMAC_TASK\")\"/* 2>&1 | grep -q +reviewed-line
        test -f new; test ! -e later; echo 1 >scribble; touch \"$T/saw\"";
    let candidate = Some(Arc::clone(&work));
    let run = omac
        .run(&build!(AgentJob { role: Role::Reviewer, candidate, ..project.job("n", script) }))
        .await;
    assert!(project.dir.join("saw").exists() && run.work.is_none(), "{run:?}");
    assert_eq!(omac.rework(&work, "test ! -e scribble").await.paths, ["new"]);
}
