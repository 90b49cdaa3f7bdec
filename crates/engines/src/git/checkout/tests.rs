//! The short ways, held against the long ones: a watched scan against a whole one, and a switch
//! against what git makes of the result.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use omac_evidence::Oid;

use super::{Checkout, Head, Patterns, Sight};
use crate::Stop;
use crate::git::{Lock, Repository, files};

const PATHS: [&str; 9] = ["a", "a.b", "a/b", "a/b/c", "a/d", "e", "e/f", "g/h/i", "g/j"];

fn git(folder: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=t", "-c", "user.email=t@t"]).args(args).current_dir(folder);
    let output = git.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{args:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Does something at one of the paths, if that can be done.
fn meddle(root: &Path, dice: &mut fastrand::Rng) {
    let [path, other] = [(); 2].map(|()| root.join(PATHS[dice.usize(..PATHS.len())]));
    if !files::has_no_link_above(root, path.strip_prefix(root).unwrap()).unwrap() {
        return;
    }
    let _ = match dice.u8(..9) {
        0 => files::remove(&path).map_err(std::io::Error::other),
        1 => fs::rename(&path, other),
        2 => fs::create_dir_all(&path),
        3 => symlink("/nowhere/at/all", &path),
        4 => fs::set_permissions(&path, fs::Permissions::from_mode(0o755)),
        _ => fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(&path, dice.u32(..).to_string())),
    };
}

#[test]
fn a_watched_scan_and_a_switch_agree_with_the_long_way() {
    let (temp, mut dice) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let (theirs, root) = (temp.path().join("theirs"), temp.path().join("tree"));
    git(temp.path(), &["init", "-q", "theirs"]);
    let commit = |_| {
        (0..4).for_each(|_| meddle(&theirs, &mut dice));
        git(&theirs, &["add", "-A"]);
        git(&theirs, &["commit", "-q", "--allow-empty", "-m", "Change"]);
        Oid::from(git(&theirs, &["rev-parse", "HEAD"]))
    };
    let commits = Vec::from_iter((0..12).map(commit));
    let (repository, lock) =
        (Repository::discover(&theirs).unwrap(), Lock::take(&temp.path().join("lock")).unwrap());
    let (sight, private) = (Sight::default(), temp.path().join("private"));
    let checkout = Checkout::new(&repository, root.clone(), private, &lock, &sight);

    let mut glances = 0;
    for round in 0..60 {
        let commit = &commits[dice.usize(..commits.len())];
        checkout.reset(&Head { commit, target: None }, &Patterns::default(), &Stop::new()).unwrap();
        assert_eq!(git(&root, &["status", "--porcelain", "--ignored"]), "", "round {round}");
        assert_eq!(git(&root, &["clean", "-ndx"]), "", "round {round}");
        assert_eq!(git(&root, &["write-tree"]), *repository.tree_of(commit).unwrap());
        assert_eq!(
            git(&root, &["ls-files", "-s"]).lines().count(),
            repository.every_path(commit).unwrap().len()
        );
        let index = checkout.index().unwrap();
        for _ in 0..4 {
            let glance = sight.glance(&index, &root).unwrap();
            glances += usize::from(glance.as_ref().is_some_and(|it| !it.paths().is_empty()));
            let short = glance.unwrap_or_else(|| checkout.scan(&index).unwrap());
            assert_eq!(short, index.scan(&root, &mut |_, _| {}).unwrap(), "round {round}");
            meddle(&root, &mut dice);
        }
    }
    assert!(glances > 30 || !cfg!(target_os = "linux"), "only {glances} scans were short");
}
