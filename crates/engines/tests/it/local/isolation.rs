//! Nothing that an agent does reaches the user's repository or the next user of its checkout.

use omac_engines::local::{LocalEngine, LocalError};

use super::project::{Project, succeed};

/// Everything of the user's that git commands could change.
const USER_STATE: &str = "git for-each-ref refs/heads refs/tags refs/stash refs/remotes
    git status --porcelain; git diff; git stash list; cat .git/config .git/HEAD .git/info/exclude
    ls .git/hooks";

/// Passes only in a checkout that is as good as new.
const PRISTINE: &str = "test -z \"$(git status --porcelain --ignored; git stash list)\"
    test \"$(cat README)\" = hello; test -z \"$(git config mine.x)\"; test -z \"$(git remote)\"
    test \"$(find . -path ./.git -prune -o -print | LC_ALL=C sort | xargs)\" = \
        '. ./.gitignore ./README ./src ./src/lib.txt'
    test -z \"$(find . ! -perm -600)\"; git commit -q --allow-empty -m works";

#[tokio::test]
async fn git_commands_in_a_checkout_do_not_reach_the_user() {
    let project = Project::new();
    project.sh("git branch other; git tag v1; echo 1 >>README; git stash -q; echo 2 >>README");
    let before = project.sh(USER_STATE);
    let omac = project.open().await;
    let script = "test \"$(git describe --tags)\" = v1
        echo 3 >>README; git stash; git stash clear; git config core.hooksPath /tmp; git tag -d v1
        git checkout trunk; git commit --allow-empty -m base; git checkout -b other
        git branch -D trunk; git gc -q --prune=now; git config mine.x 1
        if git push origin HEAD:trunk; then exit 1; fi";
    assert!(omac.work(script).await.paths.is_empty());
    assert_eq!(project.sh(USER_STATE), before);
    omac.work(PRISTINE).await;
    project.sh("git fsck --strict");
}

#[tokio::test]
async fn a_wrecked_checkout_gives_up_its_work_and_is_as_new_for_the_next_run() {
    let project = Project::new();
    let omac = project.open().await;
    let wrecks: &[(&str, &[&str])] = &[
        ("rm -rf .git", &[]),
        ("rm -rf .git; ln -s \"$REPO/.git\" .git", &[]),
        ("echo junk >.git/HEAD; echo junk >.git/index; echo [ >.git/config", &[]),
        ("touch .git/index.lock; chmod -R a-w .git", &[]),
        ("git update-index --assume-unchanged README; echo 1 >README", &["README"]),
        ("echo hidden >>.git/info/exclude; touch hidden", &["hidden"]),
        (
            "git init -q src; git init -q a/b; touch a/b/f; git init -q a/b/c; touch a/b/c/g",
            &["a/b/c/g", "a/b/f"],
        ),
        ("mkdir -p a/b; touch a/b/f; chmod 0 a/b/f a/b README; chmod 500 a src", &["a/b/f"]),
        ("mkfifo pipe; mkdir empty; rm README; mkfifo README", &["README"]),
    ];
    for (wreck, paths) in wrecks {
        let work = omac.work(&format!("echo 1 >z; {wreck}")).await;
        assert_eq!(work.paths, [*paths, &["z"]].concat(), "{wreck}");
        omac.work(PRISTINE).await;
    }
    project.sh("git fsck --strict");
}

#[tokio::test]
async fn omac_runs_nothing_that_an_agent_configured() {
    let project = Project::new();
    let omac = project.open().await;
    let script = r#"printf '#!/bin/sh\ntouch "%s/ran"; cat\n' "$T" >"$T/trap"; chmod +x "$T/trap"
        git init -q nested; touch nested/f
        for repo in . nested; do
            git -C $repo config core.fsmonitor "$T/trap"; git -C $repo config filter.x.clean "$T/trap"
            mkdir -p $repo/.git/hooks; cp "$T/trap" $repo/.git/hooks/post-index-change
        done
        echo '* filter=x' >.gitattributes"#;
    omac.land(script).await;
    omac.work("true").await;
    assert!(!project.dir.join("ran").exists());
}

#[tokio::test]
async fn a_checkout_that_lost_its_git_folder_finds_no_repository_above() {
    let project = Project::new();
    project.sh("git init -q \"$T\"");
    let script = "rm -rf .git; if git rev-parse --git-dir; then exit 1; fi; echo 1 >new";
    assert_eq!(project.open().await.work(script).await.paths, ["new"]);
}

#[tokio::test]
async fn checkouts_are_private_and_never_inside_the_repository() {
    let project = Project::new();
    project.open().await.work("true").await;
    assert_eq!(project.sh("ls -ld \"$T/check outs\"/* | cut -c1-10"), "drwx------");

    project.sh("ln -s \"$REPO\" \"$T/link\"");
    let mut options = project.options();
    options.checkouts = Some(project.dir.join("link/state"));
    assert!(matches!(LocalEngine::open(options).await, Err(LocalError::HomeInside(_))));
    assert!(!project.repo.join("state").exists());
}

#[tokio::test]
async fn a_copy_or_keep_path_outside_the_repository_is_refused() {
    let mut project = Project::new();
    for path in ["../x", "/etc", ".", ".git/config", "a[", ""] {
        project.config.checkout.keep = vec![path.into()];
        let opened = LocalEngine::open(project.options()).await;
        assert!(matches!(opened, Err(LocalError::Path(_))), "{path}");
    }
}

#[tokio::test]
async fn inherited_git_variables_select_no_repository() {
    if let Some(project) = Project::of_parent() {
        project.open().await.land("echo 1 >new; git add new; git commit -qm new").await;
        return;
    }
    let (project, other) = (Project::new(), Project::new());
    let everything = "find . -type f -exec cksum {} + | sort";
    let before = other.sh(everything);
    let git = other.repo.join(".git");
    succeed(project.child().envs([
        ("GIT_DIR", git.clone()),
        ("GIT_COMMON_DIR", git.clone()),
        ("GIT_WORK_TREE", other.repo.clone()),
        ("GIT_INDEX_FILE", git.join("index")),
        ("GIT_OBJECT_DIRECTORY", git.join("objects")),
        ("GIT_NAMESPACE", "elsewhere".into()),
    ]));
    assert_eq!(project.sh("cat new; git status --porcelain"), "1");
    assert_eq!(other.sh(everything), before);
}

#[tokio::test]
async fn parallel_runs_of_two_deliveries_each_get_a_checkout_and_the_pool_is_reused() {
    let project = Project::new();
    let mut options = project.options();
    (options.key, options.state_dir) = ("second".into(), project.state().with_file_name("second"));
    let engines = [project.open().await, project.open_with(options).await];
    let script = "echo 1 >\"file-$OMAC_ATTEMPT\"; pwd >>\"$T/places\"
        while [ $(wc -l <\"$T/places\") -lt 4 ]; do sleep 0.05; done";
    let [a, b] = &engines;
    for _ in 0..2 {
        let all = tokio::join!(a.work(script), a.work(script), b.work(script), b.work(script));
        assert!(<[_; 4]>::from(all).iter().all(|work| work.paths.len() == 1));
    }
    assert_eq!(project.sh("sort -u \"$T/places\" | wc -l"), "4");
    assert_eq!(
        project.sh("git for-each-ref refs/omac | wc -l; git worktree list | wc -l | xargs"),
        "8\n1"
    );
}

#[tokio::test]
async fn line_endings_follow_the_attributes_whatever_the_last_user_left() {
    let project = Project::new();
    let omac = project.open().await;
    let crlf = omac.work("echo 'README text eol=crlf' >.gitattributes").await;
    let same = omac.rework(&crlf, "test $(wc -c <README) = 7; echo hello >README").await;
    assert_eq!(same.tree, crlf.tree);
    omac.rework(&crlf, "test $(wc -c <README) = 7").await;
    omac.work("test $(wc -c <README) = 6").await;
}
