//! From a goal to exit 0, with every kind of setback on the way.

use rustix::process::Signal;

use super::*;
use crate::harness::{BRANCH, MANIFEST};

/// Has `part` give `answers` in turn, and then the last again. A run that is cut off takes no turn.
fn in_turn(scratch: &Scratch, part: &str, answers: &[Value]) {
    let mut script = String::new();
    for (turn, answer) in answers.iter().enumerate() {
        script += &format!(
            "cat > \"$OMAC_RESULT\" <<'END'\n{answer}\nEND\n\
             if mkdir \"$NOTES/{part}.turn{turn}\" 2>/dev/null; then exit; fi\n"
        );
    }
    scratch.plays(part, &script);
}

fn scripted() -> Scratch {
    let scratch = project("");
    let question =
        json!({"questions": [{"id": "case", "question": "Which case?", "default": "Lower."}]});
    in_turn(&scratch, "@plan.planner", &[question, design("One file."), design("Three files.")]);
    let flow = r#"if [ -e "$NOTES/flow.hold" ]; then touch "$NOTES/flow.waiting"; sleep 60; fi; cat c.txt"#;
    scratch.answers("@acceptance.planner", json!({"acceptance": flows(flow)}));
    in_turn(&scratch, "@decompose.orchestrator", &[manifest("cat 'a.txt"), manifest("cat a.txt")]);

    scratch.plays("a.worker", "echo wrong > a.txt");
    let defect = json!({"blocked": {
        "summary": "a.txt is wrong", "decision_needed": "Have it fixed", "evidence": ["It says wrong"],
        "defects": [{"suspected_node": "a", "expected": "a", "observed": "wrong",
                     "repro": {"command": "grep -qx a a.txt"}}],
    }});
    scratch.plays(
        "b.worker",
        &format!(
            "if grep -qx a a.txt; then echo b > b.txt; else echo '{defect}' > \"$OMAC_RESULT\"; fi"
        ),
    );
    scratch.plays("fix.worker", "echo a > a.txt");
    let repair = node("c", "b", "cat c.txt", "acceptance_refs: [read]");
    scratch.answers("@repair.orchestrator", json!({"manifest": format!("nodes:\n{repair}")}));
    let amendment = "schema: omac.dag-amendment/v1\nreason: One more file\noperations:\n  - op: add\n    \
                     value: {id: d, contract: {objective: Write d, verification_commands: [cat d.txt], \
                     acceptance_refs: [read]}}\n";
    scratch.answers("@amendment.orchestrator", json!({"amendment": amendment}));
    scratch.write(scratch.notes.join("report.md"), "There must be a d too.\n");
    scratch
}

/// Takes the goal to exit 0, and gives the agents' runs in order of name, less those cut off.
fn deliver(kills: bool) -> Vec<String> {
    let (scratch, mut cut_off) = (scripted(), Vec::new());
    let mut run = |line: &str, parts: &[&str]| {
        for part in parts.iter().filter(|_| kills) {
            scratch.kill_at(line, part, Signal::KILL);
            cut_off.push(part.to_string());
        }
        scratch.sh(line)
    };
    let resume = "omac plan resume";
    stopped(run(CREATE, &["@plan.planner"]), "plan", "answers-required");
    run("omac plan confirm --answer case=Lower", &[]).exits(0);
    stopped(run(resume, &["@plan.reviewer"]), "plan", "confirmation-required");
    run("omac plan confirm --reject --reason 'One is too few'", &[]).exits(0);
    assert!(run(resume, &[]).exits(20).stdout.contains("Three files."));
    run("omac plan confirm", &[]).exits(0);
    stopped(run(resume, &["@acceptance.planner"]), "acceptance", "confirmation-required");
    run("omac plan confirm", &[]).exits(0);
    let deliver = next(run(resume, &["@decompose.orchestrator"]).says("not valid shell"));

    run(&deliver, &["fix.worker", "flow", "@repair.orchestrator", "c.reviewer"]).exits(0);
    let report = scratch.notes.join("report.md");
    let propose = format!("omac dag amend propose {MANIFEST} --report-file {}", report.display());
    run(&propose, &["@amendment.orchestrator", "@amendment.reviewer"]).exits(20);
    run(&format!("omac dag amend accept {MANIFEST}"), &[]).exits(0);
    run(&deliver, &["d.worker"]).exits(0);
    run(&deliver, &[]).exits(0);

    let landed = scratch.landed();
    assert_eq!(
        Vec::from_iter(landed.iter().filter_map(|id| id.split('.').next())),
        ["a", "fix", "b", "c", "d"]
    );
    assert!(scratch.read(MANIFEST).contains("# The orchestrator's comment."));
    scratch.git(&format!("merge {BRANCH}"));
    assert_eq!(scratch.sh("cat a.txt b.txt c.txt d.txt").stdout, "a\nb\nc\nd\n");
    scratch.omac(&format!("receipt export {MANIFEST} --output-file receipt.json")).exits(0);
    scratch.omac("receipt verify receipt.json").exits(0);

    let mut runs = scratch.runs();
    for part in cut_off.iter().filter(|part| *part != "flow") {
        runs.remove(runs.iter().position(|it| it == part).unwrap());
    }
    runs.sort();
    runs
}

#[test]
fn a_goal_reaches_exit_0_and_a_kill_in_each_stage_costs_only_the_run_that_it_cuts_off() {
    assert_eq!(deliver(true), deliver(false));
}
