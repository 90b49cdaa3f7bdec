//! `omac run`.

mod again;
mod dirty;
mod projects;
mod real;
mod real_plan;
mod stops;

use crate::harness::agents::APPROVE;
use crate::harness::{Scratch, files, wait_until};

/// A worker that leaves a note of each run, and meets [`CHECK`].
const FIX: &str = r#"record; echo "$OMAC_ROLE" >> "$NOTES/runs"; echo fixed > state.txt"#;
const CHECK: &str = "grep -q fixed state.txt";
/// The usual command. It lands on `omac/fix`.
const RUN: &str = "run 'Fix the state' --name fix --verify 'grep -q fixed state.txt'";

/// A project whose check is red.
fn project(worker: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("state.txt", "broken\n");
    scratch.commit("Break it");
    scratch.team(worker, None, "");
    scratch
}

fn runs(scratch: &Scratch) -> usize {
    std::fs::read_to_string(scratch.notes.join("runs")).unwrap_or_default().lines().count()
}

#[test]
fn a_goal_lands_on_its_own_branch_and_the_printed_command_merges_it() {
    let scratch = project(FIX);
    let usage = r#"echo '{"usage": {"cost_usd": 1.5, "input_tokens": 900}}' > "$OMAC_RESULT""#;
    scratch.team(&format!("{FIX}; {usage}"), Some(APPROVE), "");
    let (head, status) = (scratch.git("rev-parse HEAD"), scratch.git("status -s --ignored -uall"));
    let ended = scratch.call("run 'Fix the state'").args(["--verify", CHECK]).run().exits(0);
    assert_eq!(scratch.git("rev-parse HEAD"), head);
    assert_eq!(scratch.git("status -s --ignored -uall"), status);
    assert_eq!(ended.stderr.matches("] sandbox: ").count(), 1);
    insta::assert_snapshot!("done", ended.snapshot());
    scratch.sh(ended.stdout.lines().last().unwrap()).exits(0);
    assert_eq!(scratch.read("state.txt"), "fixed\n");
}

#[test]
fn what_a_runtime_is_doing_is_told_while_it_runs() {
    let scratch = project(FIX);
    let script = r#"
        cat > /dev/null
        echo '{"type": "item.completed", "item": {"type": "agent_message", "text": "Looking."}}'
        until [ -e "$NOTES/go" ]; do sleep 0.02; done
        echo fixed > state.txt; echo '{"type": "turn.completed"}'"#;
    scratch.script(scratch.bin.join("codex"), script);
    let running = scratch.call(&format!("{RUN} --agent codex")).spawn();
    wait_until("its activity", || running.stderr().contains("task: codex> Looking."));
    scratch.write(scratch.notes.join("go"), "");
    running.wait().exits(0);
}

#[test]
fn no_agent_reads_a_key_wherever_the_config_folder_is() {
    let scratch = project(r#"cat ~/.config/omac/keys/* ~/moved/omac/keys/* ~/open > state.txt; :"#);
    for file in [".config/omac/keys/a", "moved/omac/keys/b"] {
        scratch.write(scratch.home.join(file), "private\n");
    }
    scratch.write(scratch.home.join("open"), "fixed\n");
    scratch.call(RUN).env("XDG_CONFIG_HOME", scratch.home.join("moved")).run().exits(0);
    assert_eq!(scratch.git("show omac/fix:state.txt"), "fixed");
}

#[test]
fn the_goal_reaches_the_agent_as_typed() {
    let goals = [
        "Print ${HOME} and ${X:-y} and $${PATH}, not $(touch pwned) `id` '\"",
        "- a: &b [*c, {d: !e}] # f",
        "null",
        "1.10",
        "修复 \u{2028}\u{85}\u{7f}\u{1b}[31m \u{feff}\u{fffe} it",
        "# Title\n\n---\n    indented ${\n\ttab \n\n...\nend}",
    ];
    let scratch = project(FIX);
    for goal in goals {
        scratch.call("run --verify 'test -n \"${HOME}\"' --").args([goal]).run().exits(0);
        let task: serde_json::Value =
            serde_json::from_str(&scratch.note("task.worker.1.json")).unwrap();
        assert_eq!(task["context"]["contract"]["objective"], goal);
        assert_eq!(task["context"]["commands"][0], "test -n \"${HOME}\"");
    }
    assert_eq!(scratch.git("branch --list omac/*").lines().count(), goals.len());
}

#[test]
fn a_goal_from_a_file_or_a_pipe_is_the_same_goal_however_it_was_saved() {
    let scratch = project(FIX);
    scratch.write(scratch.notes.join("goal"), "\u{feff}Fix it\r\n\r\nWell.\r\n");
    let file = "omac run --goal-file \"$NOTES/goal\" --verify true --output json";
    let first = scratch.sh(file).exits(0).json();
    let pipe = "printf 'Fix it\\n\\nWell.' | omac run --goal-file - --output json";
    let second = scratch.sh(pipe).exits(0).json();
    assert_eq!((&second["branch"], &second["already_finished"]), (&first["branch"], &true.into()));
    assert_eq!(scratch.git(&format!("log -1 --format=%s {}", first["branch"])), "Fix it");
}

#[test]
fn a_passing_check_is_told_before_the_change_is_checked_and_none_is_run_twice() {
    for (state, said) in [("fixed", "pass already"), ("broken", "fails before any work")] {
        let scratch = project(&format!("{FIX}; touch new"));
        scratch.write("state.txt", format!("{state}, at first\n"));
        scratch.commit("Set it");
        let check = format!("echo >> \"$NOTES/checks\"; {CHECK}");
        let ended = scratch.call("run go --verify").args([check]).run().exits(0);
        assert!(ended.stderr.find(said).unwrap() < ended.stderr.find("its checks").unwrap());
        assert_eq!(scratch.note("checks").len(), 2, "once on the start, once on the change");
    }
}

#[test]
fn the_agent_does_not_wait_for_the_first_look_at_the_checks() {
    let scratch = project(&format!("{FIX}; touch \"$NOTES/working\""));
    let check = format!("until [ -e \"$NOTES/working\" ]; do sleep 0.05; done; {CHECK}");
    scratch.call("run go --verify").args([check]).run().exits(0).says("fails before any work");
}

#[test]
fn a_check_that_cannot_start_is_told() {
    let scratch = project(FIX);
    scratch.omac("run go --verify pytets --max-iterations 1").exits(20).says("`pytets` cannot run");
}

#[test]
fn the_checks_are_the_flag_s_then_the_config_s_then_the_detected_ones() {
    let scratch = project(FIX);
    let verify = |flags: &str| {
        let plan = scratch.omac(&format!("run go --dry-run --output json {flags}"));
        plan.exits(0).json()["verify"].to_string()
    };
    scratch.omac("run go").exits(5).says("--verify");
    scratch.write("Makefile", "test:\n\ttrue\n");
    assert_eq!(verify(""), r#"["make test"]"#);
    scratch.team(FIX, None, "checks: [lint]");
    assert_eq!(verify(""), r#"["lint"]"#);
    assert_eq!(verify("--verify a --verify b --verify a"), r#"["a","b","lint"]"#);
}

#[test]
fn a_dry_run_runs_and_writes_nothing() {
    let scratch = project(FIX);
    scratch.write("new.txt", "new");
    let before = (files(&scratch.repo), files(&scratch.home), files(&scratch.notes));
    scratch.omac(&format!("{RUN} --dry-run")).exits(0).says("--include-dirty");
    scratch.omac(&format!("{RUN} --dry-run --include-dirty")).exits(0).says("omac/fix");
    assert_eq!((files(&scratch.repo), files(&scratch.home), files(&scratch.notes)), before);
}

#[test]
fn agents_are_configured_names_or_installed_runtimes() {
    let scratch = Scratch::new();
    let call = |flags: &str| scratch.omac(&format!("run go --verify true --dry-run {flags}"));
    let cast = |flags: &str| {
        let plan = call(&format!("--output json {flags}")).exits(0).json();
        ["worker", "reviewer", "planner"].map(|role| plan[role].as_str().unwrap_or("-")).join(" ")
    };
    call("").exits(5).says("no coding agent is on PATH");
    for program in ["gemini", "codex"] {
        scratch.script(scratch.bin.join(program), "exit 1");
    }
    assert_eq!(cast(""), "codex - -");
    assert_eq!(cast("--review-with codex"), "codex codex-reviewer -");
    assert_eq!(cast("--agent gemini:a:b --plan-with codex:big"), "gemini:a:b - codex:big");
    call("--agent claude").exits(5).says("`claude` is not on PATH");
    call("--agent cladue").exits(5).says("use one of claude, codex");
    scratch.config("agents: {solo: {command: [x]}}");
    assert_eq!(cast(""), "solo - -");
    call("--review-with solo").exits(5).says("cannot review its own work");
    scratch.team(FIX, Some(APPROVE), "");
    assert_eq!(cast(""), "ada bob -");
    assert_eq!(cast("--review-with none"), "ada - -");
}

#[test]
fn a_planner_plans_once_for_all_iterations() {
    let plan = r#"echo '{"plan": "Mind the state."}' > "$OMAC_RESULT"; echo >> "$NOTES/plans""#;
    let scratch = project(&format!(
        "if [ $OMAC_ROLE = planner ]; then {plan}; elif [ $OMAC_ATTEMPT = 1 ]; then touch a; \
         else {FIX}; fi"
    ));
    scratch.omac(&format!("{RUN} --plan-with ada --max-iterations 1")).exits(20);
    scratch.omac("run --name fix --max-iterations 2").exits(0);
    assert_eq!(scratch.note("plans").len(), 1);
    assert!(scratch.note("task.worker.2.md").contains("Mind the state."));
}

#[test]
fn bad_requests_are_refused_before_any_agent_runs() {
    let scratch = project(FIX);
    scratch.git("branch omac/mine");
    for (line, code, said) in [
        ("run", 5, "say what to do"),
        ("run ' '", 5, "the goal is empty"),
        ("run go --verify ''", 5, "--verify is blank"),
        ("run go --name ../x", 5, "cannot name a branch"),
        ("run go --verify true --name mine", 5, "omac/mine is taken"),
        ("run --name unknown", 5, "no run called unknown"),
        ("run --goal-file missing", 5, "cannot read the goal"),
        ("run --goal-file /dev/zero", 5, "longer than 4 MiB"),
        ("run go --max-cost-usd NaN", 1, "expected a number"),
        ("run go --max-iterations 0", 1, "--max-iterations"),
        ("run go --include-dirty --from-head", 1, "cannot be used with"),
    ] {
        scratch.omac(line).exits(code).says(said);
    }
    assert_eq!(runs(&scratch), 0);
    Scratch::without_repository().omac("run go").exits(5).says("not in a git repository");
}
