//! A later omac finishes what a killed one began.

use std::process::Stdio;
use std::time::{Duration, Instant};

use omac_core::{Advanced, AgentEnd, AgentJob, JobId, build};
use omac_engines::process::Supervisor;

use super::project::{Omac, Project, succeed};

const HANGS: &str = "echo >>\"$T/runs\"; echo half >new; touch \"$T/go\"; sleep 600";

/// Runs the job until its script signals, and then abandons it as omac's death would.
pub async fn cut_off(project: &Project, omac: Omac<'_>) -> AgentJob {
    let job = project.job("node", HANGS);
    tokio::select! {
        run = omac.run(&job) => panic!("{run:?}"),
        () = project.signal("go") => {}
    }
    job
}

/// Runs this test in a child, and kills that when a script signals.
async fn kill_at_signal(project: &Project) {
    let mut child = project.child().stdout(Stdio::null()).spawn().unwrap();
    project.signal("go").await;
    child.kill().unwrap();
    child.wait().unwrap();
}

/// Makes git pause, the first time that it filters a `.slow` file in the user's checkout or
/// anywhere else, as `condition` says, until `$T/resume` exists.
fn pausing_filter(direction: &str, condition: &str) -> Project {
    let project = Project::with("echo '*.slow filter=pause' >.gitattributes");
    project.sh(&format!(
        r#"echo 'if {condition}; then touch "$T/go"; until [ -e "$T/resume" ]; do sleep 0.02; done; fi; cat' >"$T/pause"
        git config filter.pause.{direction} "T='$T' REPO='$REPO' sh '$T/pause'""#
    ));
    project
}

#[tokio::test]
async fn a_cut_off_run_is_interrupted_with_its_work() {
    if let Some(project) = Project::of_parent() {
        project.open().await.run(&project.job("node", HANGS)).await;
        return;
    }
    let project = Project::new();
    kill_at_signal(&project).await;
    let (omac, job) = (project.open().await, project.job("node", HANGS));
    let run = omac.run(&job).await;
    assert_eq!((&run.end, run.edited, project.count("runs")), (&AgentEnd::Interrupted, true, 1));
    assert_eq!(project.show(run.work.as_ref().unwrap(), "new"), "half");
    assert_eq!(project.open().await.run(&job).await, run);
}

#[tokio::test]
async fn a_finished_run_is_saved_and_not_paid_for_again() {
    let script =
        r#"echo >>"$T/runs"; echo 1 >a.slow; echo '{"summary": "did it"}' >"$OMAC_RESULT""#;
    if let Some(project) = Project::of_parent() {
        project.open().await.work(script).await;
        return;
    }
    let project = pausing_filter("clean", "true");
    kill_at_signal(&project).await;
    let (omac, job) = (project.open().await, project.job("node", script));
    project.sh("touch \"$T/resume\"");
    let run = omac.run(&job).await;
    assert_eq!(run.end, AgentEnd::Delivered { summary: Some("did it".into()) });
    assert_eq!((&run.work.unwrap().paths[..], project.count("runs")), (&["a.slow".into()][..], 1));
}

#[tokio::test]
async fn a_fast_forward_outlives_omac_and_the_next_one_waits_for_it() {
    if let Some(project) = Project::of_parent() {
        project.open().await.land("echo 1 >a; echo 1 >b.slow; echo 1 >c").await;
        return;
    }
    let project = pausing_filter("smudge", r#"[ "$(pwd -P)" = "$REPO" ]"#);
    kill_at_signal(&project).await;
    let opened = async {
        project.open().await;
        project.sh("cat a b.slow c; git status --porcelain; find .git -name index.lock")
    };
    let resume = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        std::fs::write(project.dir.join("resume"), "").unwrap();
    };
    assert_eq!(tokio::join!(opened, resume).0, "1\n1\n1");
}

#[tokio::test]
async fn another_delivery_saves_a_cut_off_run_before_it_uses_the_checkout() {
    let project = Project::new();
    let mut options = project.options();
    (options.key, options.state_dir) = ("other".into(), project.state().with_file_name("other"));
    let other = project.open_with(options).await;
    let job = cut_off(&project, project.open().await).await;
    assert_eq!(other.work("touch theirs").await.paths, ["theirs"]);
    assert_eq!(project.sh("git show refs/omac/demo/node/1:new"), "half");
    assert_eq!(project.open().await.run(&job).await.work.unwrap().paths, ["new"]);
}

#[tokio::test]
async fn a_new_state_folder_neither_takes_over_nor_overwrites_the_old_ones_work() {
    let project = Project::new();
    cut_off(&project, project.open().await).await;
    // The supervisor writes to the folder until it has ended the agent.
    Supervisor::recover(&project.state().join("jobs/1")).await.unwrap();
    std::fs::remove_dir_all(project.state()).unwrap();
    let job = build!(AgentJob { id: JobId(1), ..project.job("node", "echo whole >new") });
    project.open().await.deliver(&job).await;
    let both = "git show refs/omac/demo/node/1:new refs/omac/demo/node/1-2:new";
    assert_eq!(project.sh(both), "half\nwhole");
}

#[tokio::test]
async fn leftovers_in_omacs_own_folders_are_repaired() {
    let project = Project::new();
    let omac = project.open().await;
    for damage in ["touch git/index.lock git/staging.lock", "echo junk >git/index", "rm -rf tree"] {
        omac.land("echo 1 >>README").await;
        project.sh(&format!("cd \"$T/check outs\"/*/agents/0; {damage}"));
    }
    assert_eq!(omac.work("test -f src/lib.txt; touch new").await.paths, ["new"]);
}

/// Lands the nodes that have not landed, under the same job ids each time.
async fn deliver_all(project: &Project) {
    let omac = project.open().await;
    for node in (1..=3).filter(|node| !project.repo.join(format!("file-{node}")).exists()) {
        for id in node * 1000.. {
            let script = format!("echo {id} >>\"$T/runs\"; echo {node} >file-{node}");
            let run =
                omac.run(&build!(AgentJob { id: JobId(id), ..project.job("node", &script) })).await;
            if run.end != AgentEnd::Interrupted {
                let job = omac.merged(omac.merge_job(&run.work.unwrap())).await;
                assert_eq!(omac.advance(&job).await, Advanced::Landed);
                break;
            }
        }
    }
}

#[tokio::test]
async fn kills_at_any_moment_lose_nothing_and_repeat_nothing() {
    if let Some(project) = Project::of_parent() {
        return deliver_all(&project).await;
    }
    let start = Instant::now();
    succeed(&mut Project::new().child());
    let whole = start.elapsed();
    for round in 0..6 {
        let project = Project::new();
        for kill in 1..=5 {
            let mut child = project.child().stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(whole * (kill * 6 + round) / 70);
            child.kill().unwrap();
            assert_ne!(child.wait().unwrap().code(), Some(101), "it failed before the kill");
        }
        succeed(&mut project.child());
        let state = "git rev-list --count HEAD; cat file-*; git status --porcelain
            sort \"$T/runs\" | uniq -d; find .git -name '*.lock' ! -path '.git/omac/*'";
        assert_eq!(project.sh(state), "4\n1\n2\n3");
    }
}
