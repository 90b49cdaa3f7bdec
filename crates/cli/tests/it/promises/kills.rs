//! `kill -9` at random moments, each followed by the same command.
//!
//! `OMAC_KILLS` sets the number of kills and `OMAC_SEED` their seed.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::Signal;

use super::processes::{STRAY, has_ended, kill_family, signal_group};
use super::{items, node, setting};
use crate::harness::{BRANCH, Scratch, files};

/// In the order of their names.
const NODES: [&str; 6] = ["base", "last", "left", "rejected", "reworked", "right"];

/// A run lives for at most this share of an undisturbed one, so each delivery is killed often.
const LIFE: f64 = 0.2;

/// `left` and `right` conflict unless a kill makes one start after the other has landed, and end
/// with the same list either way. The others append, so a run too many shows in the tree.
const WORKER: &str = r#"
case $OMAC_NODE in
left | right) { grep -v '^[<=>]' list; echo "$OMAC_NODE"; } | sort -u >new; mv new list ;;
*) echo run >>"$OMAC_NODE.txt"; mkdir -p more; echo "$OMAC_NODE" >"more/$OMAC_NODE" ;;
esac"#;

const REVIEWER: &str = r#"
if [ "$OMAC_NODE" = rejected ] && [ "$(wc -l <rejected.txt)" -lt 2 ]
then review reject; else review pass; fi"#;

/// What only the user may change.
const USERS_OWN: &str = "git status --porcelain; git diff; git diff --cached; cat draft; \
                         git stash list --format=%gs; git stash show -p; cat .git/config";

/// A project with unfinished work of the user's in it. No budget has a rework to spare.
fn project(pr_base: Option<&str>) -> Scratch {
    let scratch = Scratch::new();
    scratch.link_all("setsid sort");
    scratch.write("list", "first\n");
    scratch.commit("List");
    let start = format!("echo $OMAC_NODE $OMAC_ROLE $OMAC_ATTEMPT >>$NOTES/started; {STRAY}");
    let budgets = "retry: {ci: 1, review: 1, merge: 1, worker: 0}";
    scratch.team(&format!("{start}{WORKER}"), Some(&format!("{start}{REVIEWER}")), budgets);
    let nodes = [
        node("base", &[], &format!("{STRAY} test -f base.txt")),
        node("left", &[], "grep -qx left list"),
        node("right", &[], "grep -qx right list"),
        node("reworked", &["base"], &format!("{STRAY} test $(wc -l <reworked.txt) -ge 2")),
        node("rejected", &["base"], "test -f rejected.txt"),
        node("last", &["left", "right", "reworked", "rejected"], "test -f last.txt"),
    ];
    scratch.plan(pr_base, &nodes);
    let edits =
        "echo stashed >>README.md; git -c user.name=T -c user.email=t@example.com stash -qm mine
        echo staged >>README.md; git add README.md; echo edited >>README.md; echo untracked >draft";
    scratch.sh(edits).exits(0);
    scratch
}

/// Starts a run and kills it at a random moment. Returns false if it had finished by then.
fn kill_a_run(scratch: &Scratch, rng: &mut Rng, whole: Duration) -> bool {
    let mut call = scratch.dag_run();
    call.command.process_group(0);
    let (run, way) = (call.spawn(), rng.u8(..6));
    let moment = Instant::now() + whole.mul_f64(LIFE * rng.f64());
    // Moving the target takes so short a time that chance alone would seldom hit it.
    let locks = ["index", "HEAD", "ORIG_HEAD", "refs/heads/omac/feature"];
    let locks = locks.map(|name| scratch.repo.join(format!(".git/{name}.lock")));
    let aimed = || way == 0 && locks.iter().any(|lock| lock.exists());
    while Instant::now() < moment && !aimed() && !has_ended(run.id()) {
        std::thread::sleep(Duration::from_micros(if way == 0 { 200 } else { 2000 }));
    }
    match way {
        0 | 1 => kill_family(run.id()),
        2 | 3 => run.signal(Signal::KILL),
        _ => signal_group(run.id(), Signal::KILL),
    }
    let output = run.wait();
    let killed = output.code.is_none();
    if !killed {
        output.exits(0);
    }
    killed
}

/// Asserts what holds for any finished delivery, and returns its tree.
fn audit(scratch: &Scratch, target: &str, users_own: &str) -> String {
    scratch.assert_no_process_is_left();
    let mut landed = scratch.landed_on(target);
    landed.sort();
    assert_eq!(landed, NODES);
    assert_eq!(scratch.sh(USERS_OWN).stdout, users_own);
    let paths = files(&scratch.repo).into_keys();
    let locks: Vec<_> = paths.filter(|it| it.extension().is_some_and(|it| it == "lock")).collect();
    assert!(locks.is_empty(), "{locks:?}");
    assert_eq!(scratch.sh("git fsck --strict --no-dangling 2>&1").exits(0).stdout, "");
    audit_runs(scratch);
    scratch.git(&format!("rev-parse {target}^{{tree}}"))
}

/// No run was started twice, each that came to its end was used, and each setback was paid for.
fn audit_runs(scratch: &Scratch) {
    let started = scratch.note("started");
    assert_eq!(started.lines().count(), BTreeSet::from_iter(started.lines()).len(), "{started}");
    let mut used = 0;
    for id in NODES {
        let shown = scratch.shown(id);
        let attempts = items(&shown["attempts"]);
        let reviews = attempts.iter().flat_map(|it| items(&it["reviews"]));
        let written = attempts.iter().filter(|it| it["outcome"] != "interrupted").count();
        used += written + reviews.filter(|it| it["outcome"] != "interrupted").count();
        let paid = ["ci", "review", "merge", "worker"].map(|it| shown["reworks"][it].as_u64());
        let conflicts = if matches!(id, "left" | "right") { written as u64 - 1 } else { 0 };
        let due = [(id == "reworked").into(), (id == "rejected").into(), conflicts, 0];
        assert_eq!(paid, due.map(Some), "{shown:#}");
    }
    let records = scratch.sh("grep -l finished .git/omac/*/jobs/*/process.ended").exits(0);
    assert_eq!(records.stdout.lines().count(), used, "an agent's finished run was not used");
}

fn survives_kills(pr_base: Option<&str>) {
    let target = pr_base.unwrap_or(BRANCH);
    let calm = project(pr_base);
    let (users_own, start) = (calm.sh(USERS_OWN).exits(0).stdout, Instant::now());
    calm.deliver().exits(0);
    let whole = start.elapsed();
    let tree = audit(&calm, target, &users_own);
    assert_eq!(calm.reworks(["left", "right"]).iter().sum::<u64>(), 1, "they did not conflict");

    // The two tests share the kills.
    let (wanted, seed) = (setting("OMAC_KILLS", 200).div_ceil(2), setting("OMAC_SEED", 1));
    let mut rng = Rng::with_seed(seed * 2 + u64::from(pr_base.is_some()));
    let (mut kills, mut deliveries) = (0, 0);
    while kills < wanted {
        let (scratch, mut span) = (project(pr_base), whole);
        while kill_a_run(&scratch, &mut rng, span) {
            // The delivery must end even if the machine has become slower.
            (kills, span) = (kills + 1, span.mul_f64(1.02));
        }
        assert_eq!(audit(&scratch, target, &users_own), tree);
        deliveries += 1;
    }
    println!(
        "{kills} kills in {deliveries} deliveries to {target}; undisturbed, one took {whole:?}"
    );
}

#[test]
fn a_delivery_branch_ends_as_if_nothing_had_happened() {
    survives_kills(None);
}

#[test]
fn a_checked_out_target_ends_as_if_nothing_had_happened() {
    survives_kills(Some("main"));
}
