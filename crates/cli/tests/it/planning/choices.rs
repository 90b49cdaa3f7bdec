//! The flags and settings of planning, and what it refuses.

use super::*;
use crate::harness::{MANIFEST, files};

#[test]
fn flags_and_settings_leave_out_steps_and_need_no_repeating() {
    let scratch = project("");
    scratch.write("goal.md", "\u{feff}Write a and b\r\n");
    let create = "plan create --name feature --goal-file goal.md --no-review --no-acceptance";
    stopped(scratch.omac(create), "plan", "confirmation-required");
    stopped(scratch.create(""), "plan", "confirmation-required");
    next(scratch.omac("plan resume --name feat --no-confirm"));
    assert_eq!(scratch.runs(), ["@plan.planner", "@decompose.orchestrator"]);
    assert!(!scratch.repo.join(FLOWS).exists());
    scratch.dag("run").exits(0);

    let off = "workflow: {human_in_loop: false, review: false, acceptance_doc: false, goal_required: true}";
    let configured = project(off);
    configured.omac("plan create --name feature").exits(5).says("goal_required");
    next(configured.create(""));
    assert_eq!(configured.runs(), ["@plan.planner", "@decompose.orchestrator"]);
}

#[test]
fn a_given_design_takes_the_place_of_the_first_stage() {
    let scratch = project("workflow: {human_in_loop: false, review: false}");
    scratch.write("spec/one.md", "First part.\r\n");
    scratch.write("spec/deep/two.md", "Second part.\n");
    scratch.write("spec/logo.png", b"\x89PNG\0");
    scratch.write(scratch.home.join("outside.md"), "From outside.\n");
    scratch.omac("plan create --name x --doc spec/logo.png").exits(5).says("UTF-8");
    scratch.write("wide/design.MD", b"\xff\xfeA\0");
    scratch.omac("plan create --name x --doc wide").exits(5).says("design.MD").says("UTF-8");
    scratch.omac("plan create --name x --doc missing.md").exits(5).says("missing.md");

    next(scratch.omac("plan create --name feature --doc spec"));
    let prompt = scratch.note("@acceptance.planner.1.md");
    assert!(prompt.contains("First part.") && prompt.contains("Second part."));
    assert_eq!(scratch.dag("show").json()["meta"]["design_file"], "spec");
    assert!(!scratch.repo.join("docs").exists());

    next(scratch.sh("omac plan create --name other --doc ~/outside.md"));
    assert_eq!(scratch.read("docs/design/other.md"), "From outside.\n");
    assert_eq!(scratch.count("@plan.planner"), 0);
    assert!(!scratch.repo.join("AGENTS.md").exists());
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_written() {
    let scratch = project("");
    scratch.write("huge.md", "x".repeat(5 << 20));
    let before = files(&scratch.repo);
    for name in
        ["../up", "a/b", "config", "x.acceptance", "''", ".hidden", "'a;b'", &"n".repeat(300)]
    {
        scratch.omac(&format!("plan create --name {name} --goal Go")).exits(5).says("--name");
    }
    scratch.omac("plan create --name x --goal ' '").exits(5).says("empty");
    scratch.omac("plan create --name x --goal-file huge.md").exits(5).says("MiB");
    scratch.omac("plan create --name x --goal Go --goal-file README.md").exits(5);
    scratch.omac("plan confirm --reason Why").exits(5).says("--reject");
    scratch.omac("plan resume").exits(5).says("omac plan create");
    assert!(before == files(&scratch.repo));

    scratch.config("limits: {tokens: 5}");
    scratch.create("").exits(5).says("no coding agent");
    let empty = Scratch::without_repository();
    empty.create("").exits(5).says("git");
    empty.git("init -q");
    empty.create("").exits(5).says("commit");
    assert!(!empty.repo.join(".omac").exists());
}

#[test]
fn without_a_config_the_installed_agent_plans() {
    let scratch = Scratch::new();
    scratch.create("").exits(5).says("no coding agent");
    scratch.script(scratch.bin.join("claude"), "exit 7");
    scratch.create("").exits(20).says("there was no config").says("claude is writing the design");
    assert!(scratch.read(".omac/config.yaml").contains("claude-reviewer"));
}

#[test]
fn one_of_several_plans_must_be_named_and_can_be_forgotten() {
    let scratch = project("");
    scratch.create("--no-review").exits(20);
    let stop =
        scratch.omac("plan create --name '账单 v2' --goal Other --no-review").exits(20).json();
    scratch.omac("plan confirm").exits(5).says("feature, 账单 v2");
    scratch.omac("plan confirm --name nothing").exits(5).says("feature, 账单 v2");
    stopped(scratch.choose(&stop, "confirm"), "acceptance", "confirmation-required");
    scratch.omac(&format!("clean --forget {MANIFEST}")).exits(0);
    scratch.sh(&next(scratch.omac("plan resume --no-confirm"))).exits(0);
}

#[test]
fn one_cap_covers_planning_and_delivery() {
    let scratch = project("limits: {cost_usd: 1.5}");
    let costing = |mut answer: Value| {
        answer["usage"] = json!({"cost_usd": 1});
        answer
    };
    scratch.answers("@plan.planner", costing(design("Two files.")));
    scratch.answers("@acceptance.planner", costing(json!({"acceptance": flows("cat a.txt")})));
    scratch.answers("@decompose.orchestrator", costing(manifest("cat a.txt")));
    let stop =
        stopped(scratch.create("--no-review --no-confirm"), "decompose", "spend-cap-reached");
    scratch.omac("config set limits.cost_usd 3").exits(0);
    let run = next(scratch.sh(stop["next_action"].as_str().unwrap()));
    scratch.sh(&run).exits(20).says("spent $3.00");
    assert_eq!(scratch.count("a.worker"), 0);
}

#[test]
fn a_mock_plan_runs_and_leaves_the_rules_alone() {
    let scratch = Scratch::new();
    let rules = "<!-- OMAC:PROJECT_RULES:START -->\nReal.\n<!-- OMAC:PROJECT_RULES:END -->\n";
    scratch.write("AGENTS.md", rules);
    let quick = |line: &str| scratch.sh(&format!("MOCK_AUTO_COMPLETE_DELAY=0 {line}"));
    let stop = quick(&format!("{CREATE} --engine mock")).exits(20).json();
    assert_eq!(stop["next_action"], "omac plan confirm --name feature --engine mock");
    quick(&next(quick("omac plan resume --no-confirm --engine mock"))).exits(0);
    assert_eq!(scratch.read("AGENTS.md"), rules);
}
