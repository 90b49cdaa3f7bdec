//! The engine's cost in a large repository, beside that of a script of bare git commands.

use std::time::Instant;

use omac_core::{Advanced, AgentJob, Role};

use super::project::Project;

const NODES: u32 = 100;

const FILES: &str = "git config gc.auto 0; for d in $(seq 200); do mkdir dir-$d
    for f in $(seq 50); do seq $d $f $((d * 7 + 900)) >dir-$d/file-$f; done; done";

/// One checkout and one commit for each node, with no check and no review.
const SCRIPT: &str =
    "git branch script; git worktree add -q --detach \"$T/script\"; cd \"$T/script\"
    for node in $(seq $NODES); do
        git checkout -qf --detach script; git clean -qfdx
        echo script >dir-$node/new; git add -A; git commit -qm $node
        tree=$(git merge-tree --write-tree script HEAD)
        git update-ref refs/heads/script $(git commit-tree -p script -m $node $tree)
    done";

#[tokio::test]
#[ignore = "a benchmark: run it with --release --ignored --nocapture"]
async fn a_hundred_reviewed_nodes_in_ten_thousand_files() {
    let mut project = Project::with(FILES);
    project.sh("git gc -q");
    project.land_on("omac/demo", Some("refs/heads/trunk"));
    let start = Instant::now();
    project.sh(&format!("NODES={NODES}; {SCRIPT}"));
    println!("bare git: {:.2?}", start.elapsed());

    let start = Instant::now();
    let omac = project.open().await;
    for node in 1..=NODES {
        let work = omac.work(&format!("echo omac >dir-{node}/new")).await;
        omac.passes(&work.commit, &["true"]).await;
        let candidate = Some(work.clone());
        omac.run(&AgentJob { role: Role::Reviewer, candidate, ..project.job("node", "") }).await;
        let job = omac.merged(omac.merge_job(&work)).await;
        assert_eq!(omac.advance(&job).await, Advanced::Landed);
    }
    println!("omac, one job at a time: {:.2?}", start.elapsed());
}
