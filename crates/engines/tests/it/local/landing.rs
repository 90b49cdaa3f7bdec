//! Merging, and moving the user's branches.

use std::sync::Arc;

use omac_core::{AdvanceJob, Advanced, MergeJob, build};
use omac_engines::Landing;

use super::project::{Omac, Project, has};

const USER_STATE: &str = "git rev-parse trunk HEAD; git status --porcelain --ignored
    git diff; git diff --cached; git stash list; cat README";

/// Requires that nothing is touched, and gives the reason.
async fn obstruction(project: &Project, omac: &Omac<'_>, job: &AdvanceJob) -> String {
    let before = project.sh(USER_STATE);
    let Advanced::Obstructed { reason } = omac.advance(job).await else { panic!("not obstructed") };
    assert_eq!(project.sh(USER_STATE), before);
    assert!(reason.contains("my repo"), "{reason}");
    reason
}

#[tokio::test]
async fn a_checked_out_target_moves_with_its_files_and_unrelated_edits_survive() {
    let project = Project::new();
    project.sh("git config merge.autoStash true; git config branch.trunk.mergeOptions '--squash'
        echo 0 >>README; git stash -q; echo 1 >>README; git add README; echo 2 >>README; touch mine");
    let edits = "git status --porcelain; git diff; git diff --cached; git stash list";
    let before = project.sh(edits);
    let commit = project.open().await.land("echo 21 >>src/lib.txt; touch new").await;
    assert_eq!(project.head(), commit);
    assert_eq!(project.sh("tail -1 src/lib.txt; ls new"), "21\nnew");
    assert_eq!(project.sh(edits), before);
    assert!(project.sh("git reflog -1 trunk").contains("omac: land node"));
}

#[tokio::test]
async fn local_files_in_the_way_obstruct_until_they_are_gone() {
    let project = Project::new();
    project.sh("git config merge.autoStash true");
    let omac = project.open().await;
    let job = omac.ready("echo new >README; echo 1 >added; : >.gitignore; echo 1 >a.log").await;
    for (path, undo) in [("README", "git checkout -q"), ("added", "rm"), ("a.log", "rm")] {
        project.sh(&format!("echo mine >{path}"));
        assert!(obstruction(&project, &omac, &job).await.contains(path));
        assert_eq!(project.sh(&format!("cat {path}; {undo} {path}")), "mine");
    }
    assert_eq!(omac.advance(&job).await, Advanced::Landed);
}

#[tokio::test]
async fn an_operation_in_progress_or_a_lock_obstructs() {
    let project = Project::with("git checkout -qb side; echo side >README");
    project.sh("git checkout -q trunk");
    project.commit("echo trunk >README");
    let omac = project.open().await;
    let job = omac.ready("touch new").await;
    for operation in ["merge", "rebase"] {
        project.sh(&format!("! git {operation} side"));
        assert!(obstruction(&project, &omac, &job).await.contains("in progress"));
        project.sh(&format!("git {operation} --abort"));
    }
    project.sh("touch .git/refs/heads/trunk.lock");
    assert!(obstruction(&project, &omac, &job).await.contains("trunk.lock"));
}

#[tokio::test]
async fn a_target_in_another_worktree_moves_there() {
    let mut project = Project::new();
    project.sh("git worktree add -q \"$T/other\" -b 'release/1.0+ü'; git symbolic-ref refs/heads/alias 'refs/heads/release/1.0+ü'");
    for branch in ["release/1.0+ü", "alias"] {
        project.land_on(branch, None);
        let commit = project.open().await.land("echo 1 >>new").await;
        let there = project.sh("cd \"$T/other\"; git rev-parse HEAD; git status --porcelain");
        assert_eq!(there, *commit);
    }
    project.sh("test ! -e new");
}

#[tokio::test]
async fn a_deleted_worktree_is_in_the_way_only_if_it_is_locked() {
    let mut project = Project::new();
    project.sh("git worktree add -q --lock \"$T/gone\"; rm -r \"$T/gone\"");
    project.land_on("gone", None);
    let omac = project.open().await;
    let job = omac.ready("touch new").await;
    assert!(matches!(omac.advance(&job).await, Advanced::Obstructed { .. }));
    project.sh("git worktree unlock \"$T/gone\"");
    assert_eq!(omac.advance(&job).await, Advanced::Landed);
}

#[tokio::test]
async fn the_first_landing_makes_the_delivery_branch_and_leaves_the_users_alone() {
    let mut project = Project::new();
    let start = project.head();
    for (branch, cut_from) in [("omac/a", "refs/heads/trunk"), ("omac/b", &*start)] {
        project.land_on(branch, Some(cut_from));
        let omac = project.open().await;
        let job = omac.ready("touch new").await;
        assert!(!project.repository().branch_exists(branch).unwrap());
        assert_eq!(omac.advance(&job).await, Advanced::Landed);
        assert_eq!(project.repository().branch_head(branch).unwrap(), Some(job.commit));
        assert!(project.sh(&format!("git reflog {branch}")).contains("omac: land node"));
    }
    assert_eq!(project.sh("git rev-parse HEAD; git status --porcelain"), *start);
}

#[tokio::test]
async fn a_target_that_is_absent_or_cannot_be_written_is_a_fault_and_not_a_landing() {
    let mut project = Project::new();
    project.land_on("trunk/below", Some("refs/heads/trunk"));
    let omac = project.open().await;
    let work = omac.work("touch new").await;
    let fault = omac.engine.advance(&omac.merged(omac.merge_job(&work)).await).await.unwrap_err();
    assert!(fault.to_string().contains("refs/heads/trunk"), "{fault}");

    project.sh("git branch -m renamed");
    let fault = omac.engine.merge(&omac.merge_job(&work)).await.unwrap_err();
    assert!(fault.to_string().contains("refs/heads/trunk does not exist"), "{fault}");
}

#[tokio::test]
async fn a_stale_advance_does_not_bring_back_what_the_user_dropped() {
    let project = Project::with("touch dropped");
    let omac = project.open().await;
    let work = omac.work("touch new").await;
    let stale = omac.merged(omac.merge_job(&work)).await;
    project.sh("git reset -q --hard HEAD^");
    assert_eq!(omac.advance(&stale).await, Advanced::Moved);
    assert_eq!(omac.advance(&omac.merged(omac.merge_job(&work)).await).await, Advanced::Landed);
    project.sh("test -e new -a ! -e dropped");
}

#[tokio::test]
async fn a_merge_gives_the_tree_that_git_would() {
    let project = Project::new();
    let omac = project.open().await;
    let work = omac.work("echo 21 >>src/lib.txt; rm README; touch 'back\\slash' 'aux:'").await;
    project.commit("git mv src/lib.txt moved; seq 0 20 >moved");
    let job = omac.merged(omac.merge_job(&work)).await;
    assert_eq!(project.sh(&format!("git log -1 --format=%P {}", job.commit)), *project.head());
    project.sh(&format!("git merge -q {}; git diff --exit-code {}", work.commit, job.commit));

    let empty = omac.merged(omac.merge_job(&work)).await;
    assert_ne!(empty.commit, empty.onto);
}

#[tokio::test]
async fn no_text_can_forge_a_trailer() {
    let project = Project::new();
    let omac = project.open().await;
    let job = omac.merge_job(&omac.work("touch new").await);
    let mut node = (*job.node).clone();
    node.title = Some("Add it\n\nSigned-off-by: x".into());
    let summary = Some("Done\0\n---\n\nOmac-Node: other\rCo-authored-by: y".into());
    let commit =
        omac.merged(build!(MergeJob { node: Arc::new(node), summary, ..job })).await.commit;
    let log = |format| project.sh(&format!("git log -1 --format='{format}' {commit}"));
    assert_eq!(log("%(trailers)"), "Omac-Node: node");
    assert_eq!(log("%s, %an"), "Add it Signed-off-by: x, Tester");
    assert_eq!(log("%B").lines().filter(|line| line.starts_with("Omac-Node")).count(), 1);
}

#[tokio::test]
async fn no_text_can_make_the_log_read_in_another_order() {
    let project = Project::new();
    let omac = project.open().await;
    let job = omac.merge_job(&omac.work("touch new").await);
    let mut node = (*job.node).clone();
    node.title = Some("Add \u{202e}שלום".into());
    let summary = Some("It is \u{2067}done\u{2069}".into());
    let commit =
        omac.merged(build!(MergeJob { node: Arc::new(node), summary, ..job })).await.commit;
    let message = project.sh(&format!("git log -1 --format=%B {commit}"));
    assert!(message.starts_with("Add שלום\n") && message.contains("> It is done\n"), "{message:?}");
}

#[tokio::test]
async fn observing_finds_what_is_no_longer_on_the_target() {
    let project = Project::new();
    project.sh("git branch old");
    let omac = project.open().await;
    let mut landed = vec!["1".repeat(40).into()];
    for script in ["touch a", "touch b", "touch c"] {
        landed.push(omac.land(script).await);
    }
    assert!(omac.observe(&landed[1..]).await.missing.is_empty());
    project.sh("git checkout -q old; git commit -q --allow-empty -m x; git merge -q trunk^
        git checkout -qB trunk");
    let seen = omac.observe(&landed).await;
    assert_eq!(
        (seen.head, seen.missing),
        (project.head(), vec![landed[0].clone(), landed[3].clone()])
    );
}

#[tokio::test]
async fn the_users_hooks_are_neither_run_nor_changed() {
    let project = Project::new();
    project.sh(r#"mkdir "$T/hooks"; git config core.hooksPath "$T/hooks"
        for hook in pre-commit post-merge post-checkout post-index-change reference-transaction; do
            printf '#!/bin/sh\ntouch "%s/ran"\n' "$T" >"$T/hooks/$hook"; chmod +x "$T/hooks/$hook"
        done"#);
    let config = project.sh("cat .git/config");
    project.open().await.land("touch new; git add new; git commit -m new").await;
    assert!(!project.dir.join("ran").exists());
    assert_eq!(project.sh("cat .git/config"), config);
}

#[tokio::test]
async fn landed_commits_are_signed_and_a_locked_key_is_a_fault() {
    if !has("ssh-keygen") {
        return;
    }
    let project = Project::new();
    project.sh("ssh-keygen -qt ed25519 -N '' -f \"$T/key\"; git config user.signingKey \"$T/key\"
        echo \"tester@example.com $(cat \"$T/key.pub\")\" >\"$T/signers\"; git config gpg.format ssh
        git config gpg.ssh.allowedSignersFile \"$T/signers\"; git config commit.gpgSign true");
    let omac = project.open().await;
    omac.land("touch new; git add new; git commit -m new").await;
    project.sh("git verify-commit HEAD; ssh-keygen -qp -P '' -N locked -f \"$T/key\"");
    let fault = omac.engine.merge(&omac.merge_job(&omac.work("touch more").await)).await;
    assert!(fault.unwrap_err().to_string().contains("commit.gpgSign"));
}

#[tokio::test]
async fn gpg_is_told_never_to_ask() {
    if !has("gpg") {
        return;
    }
    if let Some(project) = Project::of_parent() {
        let omac = project.open().await;
        omac.land("touch new").await;
        project.sh("git verify-commit HEAD; git config user.signingKey locked");
        let work = omac.work("touch more").await;
        let fault = project.open().await.engine.merge(&omac.merge_job(&work)).await.unwrap_err();
        assert!(fault.to_string().contains("commit.gpgSign"), "{fault}");
        return;
    }
    let project = Project::new();
    project.sh(
        r#"mkdir -m 700 ~/.gnupg; printf '#!/bin/sh\ntouch ~/asked\n' >~/pin; chmod +x ~/pin
        printf 'pinentry-program %s/pin\ns2k-count 65536\n' "$T" >~/.gnupg/gpg-agent.conf
        gpg --batch --passphrase '' --quick-gen-key 'Tester <tester@example.com>' ed25519
        gpg --batch --passphrase secret --quick-gen-key locked ed25519
        gpgconf --reload gpg-agent; git config commit.gpgSign true"#,
    );
    let output = project.child().output().unwrap();
    project.sh("gpgconf --kill gpg-agent");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert!(project.repo.join("new").exists() && !project.dir.join("asked").exists());
}
