//! The kinds of repository that work, and those that are refused.

use omac_core::AgentEnd;
use omac_engines::git::{Current, Error, Repository, is_valid_branch_name};

use super::project::{Project, has, succeed};

/// Lands an edit after the target has moved, and checks the result.
async fn delivers(project: &Project) {
    let omac = project.open().await;
    let work = omac.work("git log --oneline; echo 1 >>README; git commit -am edit").await;
    project.sh("touch other; git add other; git -c user.name=x -c user.email=x commit -qm other");
    let job = omac.merged(omac.merge_job(&work)).await;
    omac.passes(&job.commit, &["test -f other && git diff --exit-code && git fsck"]).await;
    omac.advance(&job).await;
    assert!(omac.observe(std::slice::from_ref(&job.commit)).await.missing.is_empty());
    assert_eq!(project.sh("tail -1 README; git status --porcelain"), "1");
}

fn refusal(project: &Project) -> Error {
    Repository::discover(&project.repo).and_then(|found| found.preflight()).unwrap_err()
}

fn clone_of(origin: &Project, flags: &str) -> Project {
    let url = origin.repo.display().to_string().replace(' ', "%20");
    Project::made_by(&format!("git clone -q {flags} 'file://{url}' ."))
}

#[test]
fn discovery_works_from_any_folder_of_any_worktree() {
    let project = Project::new();
    project.sh("git worktree add -q --detach \"$T/linked\"");
    let main = Repository::discover(project.repo.join("src")).unwrap();
    let linked = Repository::discover(project.dir.join("linked/src")).unwrap();
    assert_eq!(
        [main.work_tree(), linked.work_tree()],
        [&project.repo, &project.dir.join("linked")]
    );
    assert_eq!([main.common_dir(), linked.common_dir()], [&project.repo.join(".git"); 2]);
    assert_eq!(main.current().unwrap(), Current::Branch("trunk".into()));
    assert_eq!(linked.current().unwrap(), Current::Detached(project.head()));
}

#[test]
fn branch_names_are_judged_as_git_judges_them() {
    let project = Project::new();
    for name in ["a/b", "ü", "a@b", "1.0", "", "-a", "a..b", "a b", "a.lock", "a/", "HEAD", ".a"] {
        let by_git = project.sh(&format!("git check-ref-format --branch '{name}' || true"));
        assert_eq!(is_valid_branch_name(name), !by_git.is_empty(), "{name}");
    }
    project.sh("git tag v1; git tag refs/heads/v1");
    assert!(!project.repository().branch_exists("v1").unwrap());
}

#[test]
fn a_diff_is_cut_at_a_line_and_runs_no_program() {
    let project = Project::with("echo '* diff=x' >.gitattributes");
    let (base, commit) = (project.head(), project.commit("seq 1000 >README"));
    project.sh("git config diff.x.textconv false; git config diff.external false");
    let repository = project.repository();
    assert!(repository.diff(&base, &commit, usize::MAX).unwrap().ends_with("+999\n+1000\n"));
    let cut = repository.diff(&base, &commit, 200).unwrap();
    assert!(cut.contains("-hello\n") && cut.contains("\n[cut here") && cut.len() < 300, "{cut}");
    assert!(repository.is_ancestor(&base, &commit).unwrap());
    assert!(!repository.is_ancestor(&commit, &base).unwrap());
}

#[test]
fn unsupported_repositories_are_refused_by_name() {
    assert!(matches!(refusal(&Project::made_by("true")), Error::NotARepository(_)));
    assert!(matches!(refusal(&Project::made_by("git init -q")), Error::NoCommits));
    assert!(matches!(refusal(&Project::made_by("git init -q --bare")), Error::Bare(_)));
    let reftable = "git init -q; git config core.repositoryFormatVersion 1
        git config extensions.refStorage reftable; echo 'ref: refs/heads/.invalid' >.git/HEAD
        mkdir .git/reftable; rmdir .git/refs/heads; touch .git/refs/heads";
    let error = refusal(&Project::made_by(reftable));
    assert!(matches!(error, Error::Reftable), "{error}");
    let origin = Project::new();
    origin.sh("git config uploadpack.allowFilter true");
    assert!(matches!(refusal(&clone_of(&origin, "--filter=blob:none")), Error::PartialClone));
}

#[test]
fn another_users_repository_is_refused_until_it_is_declared_safe() {
    if let Some(project) = Project::of_parent() {
        assert!(matches!(refusal(&project), Error::Untrusted(_)));
        project.sh("git config --global safe.directory \"$REPO\"");
        return project.repository().preflight().unwrap();
    }
    let project = Project::new();
    if project.sh("chown -R 4321 . || echo refused") == "refused" {
        return eprintln!("skipped: this user cannot give files away");
    }
    succeed(&mut project.child());
}

#[test]
fn an_old_git_and_a_missing_lfs_are_refused() {
    if let Some(project) = Project::of_parent() {
        assert!(matches!(refusal(&project), Error::NoLfs));
        std::fs::write(project.dir.join("old"), "").unwrap();
        assert!(refusal(&project).to_string().contains("found \"git version 2.20.1\""));
        return;
    }
    let project = Project::with("echo '*.bin filter=lfs' >src/.gitattributes");
    project.sh(r#"mkdir "$T/bin"; cat >"$T/bin/git" <<END; chmod +x "$T/bin/git"
#!/bin/sh
test -e "$T/old" && echo git version 2.20.1 && exit
case "\$*" in *" lfs "*) exit 1 ;; esac
exec $(command -v git) "\$@"
END"#);
    succeed(project.child().env("PATH", project.dir.join("bin")));
    assert!(project.dir.join("old").exists());
}

#[tokio::test]
async fn a_sha256_repository_works() {
    let script = "git init -qb trunk --object-format=sha256; touch README; git add -A
        git -c user.name=x -c user.email=x commit -qm first";
    delivers(&Project::made_by(script)).await;
}

#[tokio::test]
async fn a_shallow_clone_with_no_user_identity_works() {
    if let Some(project) = Project::of_parent() {
        return delivers(&project).await;
    }
    let project = clone_of(&Project::with("touch second"), "--depth 1");
    succeed(&mut project.child());
    assert_eq!(project.sh("git log -1 --format='%an <%ce>'"), "omac <omac@localhost>");
}

#[tokio::test]
async fn a_sparse_linked_worktree_with_a_split_index_works() {
    let mut project = Project::new();
    project.sh("git checkout -q --detach; git worktree add -q \"$T/linked\" trunk");
    project.repo = project.dir.join("linked");
    project
        .sh("git config core.splitIndex true; git sparse-checkout set --cone none; test ! -e src");
    delivers(&project).await;
    project.open().await.passes(&project.head(), &["test -f src/lib.txt"]).await;
}

#[tokio::test]
async fn a_sparse_index_works() {
    let project = Project::new();
    project.sh("git sparse-checkout set --cone --sparse-index none");
    delivers(&project).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn file_names_may_be_any_bytes() {
    let project = Project::new();
    let omac = project.open().await;
    let names = r#"for name in "$(printf 'caf\351')" "$(printf 'a\nb')" ':(top)*' -x"#;
    let commit = omac.land(&format!("{names}; do echo 1 >\"./$name\"; done")).await;
    omac.passes(&commit, &[&format!("{names}; do rm \"./$name\" || exit; done")]).await;
    let work = omac.work("rm caf*").await;
    assert_eq!(work.paths, ["caf\u{fffd}"]);
}

#[tokio::test]
async fn submodules_come_from_the_users_own() {
    let library = Project::new();
    let first = library.head();
    library.commit("echo second >README");
    let add =
        format!("git -c protocol.file.allow=always submodule add -q '{}'", library.repo.display());
    let project = Project::with(&format!("{add} lib; {add} unused"));
    project.sh("git submodule deinit -q -f unused");
    drop(library);
    let omac = project.open().await;
    let filled = "grep second lib/README && test -z \"$(ls unused; git status --porcelain)\"";

    let edit = "echo x >lib/README; git -C lib commit -qam mine; touch lib/new unused/new";
    let run = omac.run(&project.job("node", &format!("{filled}; {edit}"))).await;
    assert!(run.work.unwrap().paths.is_empty());
    let moved = omac.work(&format!("{filled}; git -C lib checkout -q {first}")).await;
    assert_eq!(moved.paths, ["lib"]);
    omac.passes(&project.head(), &["echo x >lib/README", filled]).await;
    omac.passes(&moved.commit, &["grep hello lib/README"]).await;
    let removed = omac.work("rm -rf lib").await;
    omac.passes(&removed.commit, &["test ! -e lib"]).await;
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[tokio::test]
async fn a_workers_edits_in_a_submodule_are_kept_and_need_a_person() {
    let library = Project::new();
    let git = "git -c protocol.file.allow=always";
    let add = format!("{git} submodule add -q '{}'", library.repo.display());
    let mut project = Project::with(&format!("{add} lib; {add} unused"));
    project.sh("git submodule deinit -q -f unused");
    project.setup("touch lib/built; echo setup >>lib/src/lib.txt");
    project.config.checkout.keep = vec!["lib/out".into()];
    let omac = project.open().await;
    let fetch = format!("{git} submodule update -q --init unused");
    let harmless = format!("{fetch}; touch outer lib/a.log lib/out unused/a.log");
    assert_eq!(omac.work(&harmless).await.paths, ["outer"]);

    let edit = format!("{fetch}; echo x | tee outer lib/README lib/new unused/README");
    let job = project.job("node", &edit);
    let run = omac.run(&job).await;
    let AgentEnd::Blocked { reason, .. } = &run.end else { panic!("{run:?}") };
    let kept = format!("refs/omac/demo/node/{}", job.id);
    let places = [format!("lib are the commit {kept} "), format!("unused are the tree {kept}-2 ")];
    assert!(places.iter().all(|place| reason.contains(place)), "{reason}");
    assert!(reason.contains("one repository only"), "{reason}");
    assert_eq!(project.sh(&format!("git -C lib diff --name-only HEAD {kept}")), "README\nnew");
    assert_eq!(
        project.sh(&format!("git ls-tree --name-only {kept}-2; git show {kept}-2:README")),
        "README\nx"
    );
    assert_eq!(run.work.unwrap().paths, ["outer"]);
    assert_eq!(project.sh("git status --porcelain; git fsck --no-dangling"), "");
}

#[tokio::test]
async fn lfs_files_are_whole_in_checkouts_and_pointers_in_commits() {
    if !has("git-lfs") {
        return;
    }
    let project = Project::with("git lfs install --local; git lfs track '*.bin'; echo old >a.bin");
    let settings = "cat .git/config; ls .git/hooks";
    let before = project.sh(settings);
    let omac = project.open().await;
    let work = omac.work("grep -x old a.bin; git diff --exit-code; echo new >b.bin").await;
    assert_eq!(work.paths, ["b.bin"]);
    assert!(project.show(&work, "b.bin").contains("oid sha256:"));
    omac.passes(&work.commit, &["grep -x old a.bin && grep -x new b.bin"]).await;
    omac.advance(&omac.merged(omac.merge_job(&work)).await).await;
    assert_eq!(project.sh("cat b.bin; git status --porcelain"), "new");
    assert_eq!(project.sh(settings), before);
}
