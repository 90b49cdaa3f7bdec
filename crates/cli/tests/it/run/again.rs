//! The same goal, asked again after it was delivered.

use super::{FIX, RUN, project, runs};

#[test]
fn a_finished_goal_says_so_and_runs_no_agent() {
    let scratch = project(FIX);
    scratch.omac(RUN).exits(0);
    scratch.omac("dag status").exits(1).says("`omac run`, name .git/omac/runs/fix.yaml");
    scratch.write("unrelated.txt", "An edit is not in the way.");
    scratch.omac(RUN).exits(0).says("Already done").says("git merge omac/fix");
    scratch.omac("run --name fix --verify 'test -f state.txt'").exits(0).says("Already done");
    scratch.omac("run --name fix --verify false").exits(5).says("`false` fails there");
    scratch.omac("run 'Something else' --name fix --verify true").exits(5).says("is taken");
    assert_eq!(runs(&scratch), 1);
}

#[test]
fn a_merged_goal_is_delivered_anew_only_once_its_check_is_red_again() {
    for merge in ["merge -q omac/fix", "merge -q --squash omac/fix"] {
        let scratch = project(FIX);
        scratch.omac(RUN).exits(0);
        scratch.git(merge);
        scratch.git("commit -q --allow-empty -m Next");
        scratch.omac(RUN).exits(0).says("Already done").says("Your current branch has it");
        if merge.contains("squash") {
            scratch.git("branch -D omac/fix");
        }
        assert_eq!(runs(&scratch), 1);

        scratch.write("state.txt", "broken again\n");
        scratch.git("commit -q -am Regress");
        scratch.omac(RUN).exits(0).says("git merge omac/fix-2");
        assert_eq!(scratch.git("rev-parse omac/fix-2~"), scratch.git("rev-parse main"));
        scratch.omac(RUN).exits(0).says("Already done, on omac/fix-2");
        assert_eq!(runs(&scratch), 2);
    }
}

#[test]
fn another_worktree_finds_the_same_delivery() {
    let scratch = project(FIX);
    scratch.git("add .omac");
    scratch.git("commit -q -m Configure");
    scratch.git("worktree add -q ../other");
    let ended = scratch.call(RUN).args(["--output", "json"]).dir("../other").run().exits(0).json();
    scratch.omac(RUN).exits(0).says("Already done");
    scratch.sh(ended["show_command"].as_str().unwrap()).exits(0).says("\"done\"");
}
