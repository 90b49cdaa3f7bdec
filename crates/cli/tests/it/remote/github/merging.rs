//! Merging, under each kind of rule.

use omac_testkit::github::{Check, Moment, State};

use super::Hosted;
use crate::harness::MANIFEST;

/// Has someone put a file on `main` between omac's last look and the first merge.
fn slip_in(hosted: &Hosted, name: &'static str) {
    hosted.github.rule(move |world, operation, moment| {
        if (operation, moment) == ("MergePullRequest", Moment::Before)
            && world.count(operation) == 1
        {
            world.commit("main", name, "Theirs.");
        }
        None
    });
}

/// Has no request pass until there are two, so that both start from one commit.
fn both_at_once(hosted: &Hosted) {
    hosted.github.world().ci =
        Box::new(|world, _| vec![Check::job((world.pulls.len() > 1).then_some("SUCCESS"), "")]);
}

#[test]
fn a_merged_tree_that_was_not_checked_is_checked_before_dependants_start() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    let check = "'cat a.txt && echo check $(ls) >> \"$NOTES/runs\"'";
    hosted.manifest(&hosted.read(MANIFEST).replace("cat a.txt", check));
    slip_in(&hosted, "theirs.txt");
    hosted.dag("run").exits(0);
    let runs = hosted.runs();
    let at = |run: &str| runs.iter().position(|it| it == run).unwrap_or_else(|| panic!("{runs:?}"));
    assert!(at("check README.md a.txt theirs.txt") < at("b.worker"), "{runs:?}");
    assert_eq!(hosted.count("a.worker"), 1);
}

#[test]
fn a_merged_tree_that_is_red_is_repaired_before_dependants_start() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    hosted.manifest(&hosted.read(MANIFEST).replace("cat a.txt", "cat a.txt && test ! -e clash"));
    hosted.plays("a.worker.2", "rm clash");
    slip_in(&hosted, "clash");
    hosted.dag("run").exits(0);
    assert_eq!(hosted.landed_there("main"), ["a", "a", "b"]);
    assert_eq!(hosted.runs()[2..5], ["a.worker", "a.reviewer", "b.worker"]);
    assert_eq!(hosted.states(), [State::Merged; 3]);
}

#[test]
fn where_squashing_is_forbidden_another_method_is_used() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    hosted.github.world().methods = vec!["REBASE", "MERGE"];
    hosted.github.rule(|world, _, _| {
        world.forbidden = (world.pulls.len() == 2).then_some("REBASE");
        None
    });
    hosted.dag("run").exits(0);
    assert_eq!(
        hosted.origin("log --first-parent --format=%s main"),
        "Merge pull request #2\nWrite a\nStart"
    );
}

#[test]
fn a_merge_queue_is_joined_and_waited_out() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    hosted.github.world().has_queue = true;
    hosted.github.rule(|world, operation, moment| {
        if (operation, moment) == ("EnqueuePullRequest", Moment::After)
            && world.count(operation) == 1
        {
            world.pulls[0].queued = None;
        }
        None
    });
    hosted.stops("pull-request-stuck", "left GitHub's merge queue");
    hosted.dag("run").exits(0);
    assert_eq!(hosted.landed_there("main"), ["a", "b"]);
}

#[test]
fn a_branch_that_takes_only_up_to_date_requests_costs_no_agent() {
    let Some(hosted) = Hosted::new("a b", "") else { return };
    hosted.github.world().is_strict = true;
    both_at_once(&hosted);
    hosted.dag("run").exits(0);
    assert_eq!((hosted.states(), hosted.runs().len()), (vec![State::Merged; 2], 4));
}

#[test]
fn a_conflict_goes_back_to_the_worker_and_stays_on_its_request() {
    let Some(hosted) = Hosted::new("a b", "") else { return };
    for node in ["a", "b"] {
        hosted.plays(
            &format!("{node}.worker"),
            &format!("echo {node} > {node}.txt; echo {node} > README.md"),
        );
    }
    both_at_once(&hosted);
    hosted.dag("run").exits(0);
    assert_eq!((hosted.states(), hosted.runs().len()), (vec![State::Merged; 2], 6));
}

#[test]
fn a_user_who_signs_gets_a_signed_head() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    assert!(hosted.link("ssh-keygen"));
    hosted.sh("ssh-keygen -q -t ed25519 -N '' -f ../key").exits(0);
    let key = format!("user.signingKey {:?}", hosted.root.join("key"));
    for setting in ["gpg.format ssh", &key, "commit.gpgSign true"] {
        hosted.git(&format!("config {setting}"));
    }
    hosted.dag("run").exits(0);
    let head = hosted.github.world().pulls[0].head.clone();
    assert!(hosted.origin(&format!("cat-file commit {head}")).contains("SSH SIGNATURE"));
}

#[test]
fn the_project_s_merge_command_is_proved_through_github() {
    let Some(hosted) = Hosted::new("a", "merge: {command: 'echo {pr_url} > \"$NOTES/asked\"'}")
    else {
        return;
    };
    let asked = hosted.notes.join("asked");
    hosted.github.rule(move |world, _, _| {
        if asked.exists() && world.pulls[0].state == State::Open {
            world.merge(1, "SQUASH", "By their command").unwrap();
        }
        None
    });
    hosted.dag("run").exits(0);
    assert_eq!(hosted.note("asked"), "http://github.localhost/team/app/pull/1\n");
    assert_eq!(hosted.origin("log -1 --format=%s main"), "By their command");
}
