//! A disk that fills up. Each test runs itself again in a mount namespace of its own.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{node, pause, setting};
use crate::harness::{BRANCH, Output, Scratch, agents, wait_until};

const INSIDE: &str = "OMAC_TEST_OWN_MOUNTS";

/// Whether this is the inner run. The outer one asserts that the inner one passed.
fn has_own_mounts() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let works = |flags: &&str| {
        let mount = [flags, "mount", "-t", "tmpfs", "tmpfs", "/tmp"];
        Command::new("unshare").args(mount).output().is_ok_and(|it| it.status.success())
    };
    let Some(flags) = ["-m", "-rm"].into_iter().find(works) else {
        eprintln!("skipped: this user cannot make a mount namespace");
        return false;
    };
    let mut inner = Command::new("unshare");
    inner.arg(flags).arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
    let output = inner.args(["--exact", std::thread::current().name().unwrap()]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    false
}

/// A folder on a file system of its own.
struct Disk<'a>(&'a Path);

impl<'a> Disk<'a> {
    fn over(folder: &'a Path) -> Self {
        let disk = Self(folder);
        assert!(disk.sh(r#"mv "$0" "$0.old"; mkdir "$0"; mount -t tmpfs -o size=1g tmpfs "$0"
            cp -a "$0.old/." "$0""#));
        disk
    }

    fn fill(&self) {
        // It cannot shrink below what is used, which may grow meanwhile.
        wait_until("the disk to shrink", || {
            let disk = rustix::fs::statvfs(self.0).unwrap();
            self.resize(((disk.f_blocks - disk.f_bfree) * disk.f_frsize).max(1))
        });
    }

    fn resize(&self, bytes: u64) -> bool {
        self.sh(&format!(r#"mount -o remount,size={bytes} "$0""#))
    }

    fn sh(&self, script: &str) -> bool {
        Command::new("sh").args(["-ec", script]).arg(self.0).status().unwrap().success()
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(self.0).status();
    }
}

#[track_caller]
fn names_the_disk(run: &Output) {
    let said = run.stderr.to_lowercase();
    let named = ["no space left", "free space", "mib free"].iter().any(|it| said.contains(it));
    assert!(named && matches!(run.code, Some(1 | 20)), "{:?}\n{}", run.code, run.stderr);
}

/// Fills the disk under `folder` while a worker, a check or a reviewer is about to write.
fn fills_up(folder: impl Fn(&Scratch) -> &Path) {
    let steps = ["worker", "check", "reviewer"];
    for step in steps {
        println!("{step}");
        let scratch = Scratch::new();
        let writes = |step| format!("{}; head -c 100000 /dev/zero >big || exit", pause(step));
        scratch.team(
            &format!("{}; {}", writes("worker"), agents::WRITE),
            Some(&format!("{}; review pass", writes("reviewer"))),
            "retry: {ci: 0, worker: 0, no_submit_runs: 1}",
        );
        let check = format!("{}; cp big copy", pause("check"));
        scratch.plan(None, &[node("a", &[], &check), node("b", &["a"], "test -f b.txt")]);
        let disk = Disk::over(folder(&scratch));
        steps.iter().filter(|it| **it != step).for_each(|it| scratch.release(it));
        let run = scratch.deliver_until(step);
        disk.fill();
        scratch.release(step);
        names_the_disk(&run.wait());
        names_the_disk(&scratch.deliver());
        scratch.assert_no_process_is_left();

        assert!(disk.resize(1 << 30));
        scratch.deliver().exits(0);
        assert_eq!(scratch.landed(), ["a", "b"]);
        assert_eq!(scratch.git(&format!("cat-file -s {BRANCH}:big")), "100000");
        scratch.git("fsck --strict");
    }
}

#[test]
fn a_full_disk_under_the_repository_is_named_and_costs_nothing() {
    if has_own_mounts() {
        fills_up(|scratch| &scratch.repo);
    }
}

#[test]
fn a_full_disk_under_the_checkouts_is_named_and_costs_nothing() {
    if has_own_mounts() {
        fills_up(|scratch| &scratch.home);
    }
}

#[test]
fn a_disk_that_fills_at_any_moment_loses_nothing() {
    if !has_own_mounts() {
        return;
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut whole = None;
    for round in 0..setting("OMAC_FILLS", 8) + 1 {
        let scratch = Scratch::new();
        let worker = r#"head -c 100000 /dev/zero >"$OMAC_NODE.txt""#;
        scratch.team(worker, Some(agents::APPROVE), "retry: {ci: 0, worker: 0, no_submit_runs: 1}");
        let check = |id| format!("cp {id}.txt copy && test $(wc -c <copy) = 100000");
        scratch.plan(Some("main"), &["a", "b"].map(|id| node(id, &[], &check(id))));
        scratch.commit("Plan");
        let disk = Disk::over(if round % 2 == 0 { &scratch.repo } else { &scratch.home });
        let (run, start) = (scratch.dag_run().spawn(), Instant::now());
        if let Some(whole) = whole {
            std::thread::sleep(Duration::mul_f64(whole, rng.f64()));
            disk.fill();
        }
        let run = run.wait();
        whole.get_or_insert(start.elapsed());
        if run.code != Some(0) {
            names_the_disk(&run);
        }
        assert!(disk.resize(1 << 30));
        scratch.deliver().exits(0);
        assert_eq!(scratch.landed_on("main").len(), 2);
        assert_eq!(scratch.git("status --porcelain"), "");
        scratch.git("fsck --strict");
    }
}
