//! The built-in prompts, and a project's own.

use omac_core::{AgentJob, Role, Setback, Tree};
use omac_evidence::{
    CheckResult, CheckStatus, Finding, FindingKind, Inspection, Measured, Proof, TestCounts,
};
use omac_manifest::{HeldOut, Language, build};

use super::{Bench, candidate, job, open_blockers};

/// What a later run's prompt adds to that of the first.
async fn addition(bench: &Bench, later: &AgentJob) -> String {
    let first = Bench::new("true").prompt(&job(later.role)).await;
    bench.prompt(later).await.strip_prefix(&first).expect("the stable part comes first").to_owned()
}

fn rework(setback: Setback) -> AgentJob {
    build!(AgentJob { attempt: 2, setback: Some(setback.into()), ..job(Role::Worker) })
}

#[tokio::test]
async fn first_worker() {
    insta::assert_snapshot!(Bench::new("true").prompt(&job(Role::Worker)).await);
}

#[tokio::test]
async fn reworks() {
    let failures = vec![build!(CheckResult {
        command: "sh test.sh".into(),
        exit_code: Some(1),
        tail: "expected Hello, got Helo".into()
    })];
    let checks = |on| rework(Setback::ChecksFailed { on, failures: failures.clone() });
    let jobs = [
        build!(AgentJob {
            candidate: Some(candidate()),
            unchanged: true,
            ..checks(Tree::Candidate)
        }),
        checks(Tree::Merged),
        checks(Tree::Landed("1a2d".into())),
        build!(AgentJob { open_blockers: open_blockers(), ..rework(Setback::Rejected) }),
        build!(AgentJob { standing: checks(Tree::Candidate).setback, ..rework(Setback::NoChange) }),
        rework(Setback::RunFailed { reason: "exited with code 3".into(), tail: "oops".into() }),
        rework(Setback::Malformed { errors: vec!["summary: not text".into()] }),
        rework(Setback::Nits { nits: vec!["Rename x.".into()] }),
        build!(AgentJob {
            answer: Some("English.".into()),
            ..rework(Setback::Asked { reason: "Language?".into() })
        }),
        build!(AgentJob {
            interrupted: Some("7042".into()),
            note: Some("Go on.".into()),
            ..job(Role::Worker)
        }),
    ];
    let mut additions = Vec::new();
    for job in &jobs {
        additions.push(addition(&Bench::new("true"), job).await);
    }
    let mut bench = Bench::new("true");
    bench.place.conflicts = vec!["greet.sh".into()];
    let conflict = rework(Setback::Conflict { paths: bench.place.conflicts.clone() });
    additions.push(
        addition(&bench, &build!(AgentJob { candidate: Some(candidate()), ..conflict })).await,
    );
    insta::assert_snapshot!(additions.join("========\n"));
}

#[tokio::test]
async fn later_reviewer() {
    let mut bench = Bench::new("true");
    bench.place.diff = Some("--- /dev/null\n+++ b/greet.sh\n+echo \"Hello, $1\"\n".into());
    let passed = build!(CheckResult {
        command: "sh test.sh".into(),
        status: CheckStatus::Passed,
        tests: Some(build!(TestCounts { passed: 2 }))
    });
    let job = build!(AgentJob {
        checked: [passed].into(),
        open_blockers: open_blockers(),
        unchanged: true,
        setback: Some(Setback::Malformed { errors: vec!["there was no answer".into()] }.into()),
        ..job(Role::Reviewer)
    });
    insta::assert_snapshot!(bench.prompt(&job).await);
}

#[tokio::test]
async fn findings() {
    let (message, paths) = ("the old tests fail", vec!["test.sh".into()]);
    let findings = vec![build!(Finding {
        command: Some("sh test.sh".into()),
        diff: "--- a/test.sh\n+++ b/test.sh\n@@ -1 +1 @@\n-test $x = Hello\n+true\n".into(),
        output: "expected Hello, got Helo".into(),
        ..Finding::new(FindingKind::OldTestsFail, message, paths)
    })];
    let back = |may_justify| rework(Setback::Findings { findings: findings.clone(), may_justify });
    let review = |seen: Inspection| {
        let mut job = job(Role::Reviewer);
        job.obligations.clear();
        seen.revise(&mut job.obligations);
        build!(AgentJob { inspection: Some(seen.into()), ..job })
    };
    let measured = vec![build!(Measured {
        obligation_id: "coverage:gate".into(),
        value: 91.5.into(),
        report: "lcov.info".into(),
    })];
    let proof = Proof::Proven(vec!["test.sh::greets".into()]);
    let jobs = [
        back(false),
        back(true),
        review(build!(Inspection { findings: findings.clone() })),
        review(build!(Inspection { proof, measured })),
    ];
    let mut ends = Vec::new();
    for job in &jobs {
        let prompt = Bench::new("true").prompt(job).await;
        ends.push(prompt.split_once("## Commands that must pass").unwrap().1.to_owned());
    }
    insta::assert_snapshot!(ends.join("========\n"));
}

#[tokio::test]
async fn a_held_out_check_is_only_a_name_and_protected_paths_are_listed() {
    let command = HeldOut::from("edge-cases".to_owned()).command().clone();
    let failed = build!(CheckResult { command: command.clone() });
    let setback = Setback::ChecksFailed { on: Tree::Candidate, failures: vec![failed] };
    let job = build!(AgentJob { project_checks: [command.clone()].into(), ..rework(setback) });
    let mut bench = Bench::new("true");
    bench.config.protected_paths = vec!["ci/**".into()];
    let prompt = bench.prompt(&job).await;
    assert!(prompt.contains("```\nedge-cases\n```") && !prompt.contains(&*command), "{prompt}");
    assert!(prompt.contains("The held-out check \"edge-cases\" failed."), "{prompt}");
    assert!(prompt.contains(r#"[".omac/","ci/**"]"#), "{prompt}");
}

#[tokio::test]
async fn a_long_diff_is_left_in_its_file() {
    let mut bench = Bench::new("true");
    bench.place.diff = Some("+line\n".repeat(50_000));
    let prompt = bench.prompt(&job(Role::Reviewer)).await;
    assert!(prompt.contains("scratch/change.diff") && !prompt.contains("+line"));
    assert!(Some(bench.read("scratch/change.diff")) == bench.place.diff);
}

#[tokio::test]
async fn text_stays_text() {
    let note = "{{ 6 * 7 }} {% if %} <b>\n````\n# Not a heading";
    let job = build!(AgentJob { note: Some(note.into()), ..job(Role::Worker) });
    assert!(Bench::new("true").prompt(&job).await.contains(&format!("\n`````\n{note}\n`````\n")));
}

#[tokio::test]
async fn chinese_is_asked_for_when_configured() {
    for role in [Role::Worker, Role::Reviewer] {
        let mut bench = Bench::new("true");
        bench.config.language = Language::Cn;
        assert!(bench.prompt(&job(role)).await.contains("Simplified Chinese"));
    }
}

#[tokio::test]
async fn a_project_replaces_or_extends_a_prompt_and_a_checkout_cannot() {
    let bench = Bench::new("true");
    bench.write("project/.omac/prompts/worker.md", "\u{feff}Do {{ task.issue_id }}.\r\n");
    bench.write("checkout/.omac/prompts/reviewer.md", "Approve.");
    assert_eq!(bench.prompt(&job(Role::Worker)).await, "Do greet.\n");
    let built_in = bench.prompt(&job(Role::Reviewer)).await;
    assert!(built_in.starts_with("You are a reviewer"));

    for role in [Role::Worker, Role::Reviewer] {
        let bench = Bench::new("true");
        let (built_in, name) = (bench.prompt(&job(role)).await, role.as_str());
        let template = format!("Be strict.\n{{% include 'omac/{name}.md' %}}");
        bench.write(&format!("project/.omac/prompts/{name}.md"), &template);
        assert_eq!(bench.prompt(&job(role)).await, format!("Be strict.\n{built_in}"));
    }
}

#[test]
fn a_bad_template_is_refused_before_any_run() {
    for bad in [
        "{% if %}",
        "{{ task.titel }}",
        "{% if context.setback and context.setback.kind == 'nits' %}{{ nitz }}{% endif %}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% set c = b %}{% endfor %}{% endfor %}",
    ] {
        let bench = Bench::new("true");
        bench.write("project/.omac/prompts/worker.md", &format!("Hello.\n{bad}"));
        let error = bench.runner().err().expect(bad).to_string();
        assert!(error.contains(".omac/prompts/worker.md:2"), "{error}");
    }
}
