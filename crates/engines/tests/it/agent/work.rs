//! `omac work`, on the files of a real run.

use omac_core::{AgentEnd, AgentJob, Role, Setback, build};
use omac_engines::agent::work::{Work, WorkError};
use serde_json::{Value, json};

use super::{Bench, approval, job, open_blockers};

fn open(bench: &Bench, issue_id: Option<&str>) -> Result<Work, WorkError> {
    let scratch = &bench.place.scratch;
    Work::open(&scratch.join("task.json"), &scratch.join("result.json"), issue_id)
}

async fn briefed(job: &AgentJob) -> (Bench, Work) {
    let bench = Bench::new("true");
    bench.run(job).await;
    let work = open(&bench, Some("greet")).unwrap();
    (bench, work)
}

/// What the runner makes of the answer that `bench` holds.
async fn heard(bench: &Bench, job: &AgentJob) -> AgentEnd {
    Bench::answering(bench.read("scratch/result.json"), "").run(job).await.end
}

#[tokio::test]
async fn show_gives_the_task_file_or_a_page() {
    let note = Some("\u{1b}[2JUse tabs.".into());
    let job =
        build!(AgentJob { note, setback: Some(Setback::NoChange.into()), ..job(Role::Worker) });
    let (bench, work) = briefed(&job).await;
    assert_eq!(*work.show(), bench.read("scratch/task.json").parse::<Value>().unwrap());
    insta::assert_snapshot!(work.page().unwrap());
    assert!(matches!(open(&bench, Some("other")), Err(WorkError::OtherTask { .. })));
    bench.write("scratch/task.json", "{}");
    assert!(matches!(open(&bench, None), Err(WorkError::NotATask { .. })));
}

#[tokio::test]
async fn a_yaml_report_with_a_separate_verdict_is_a_review() {
    let job = build!(AgentJob { open_blockers: open_blockers(), ..job(Role::Reviewer) });
    let (bench, work) = briefed(&job).await;
    assert!(work.page().unwrap().contains("acceptance:greeting"));
    let answer = approval(&job);
    let yaml = format!(
        "\u{feff}review_protocol: omac.review/v2\r\ntests_rerun: true\r\nnits:\r\n  - no\r\n\
         obligation_results: {}\r\nprior_blocker_results: {}\r\n",
        answer["obligation_results"], answer["prior_blocker_results"]
    );
    let printed = work.submit(Some(&bench.write("report", &yaml)), Some("pass-with-nits")).unwrap();
    assert_eq!((&printed["ok"], &printed["verdict"]), (&json!(true), &json!("pass-with-nits")));
    let AgentEnd::Reviewed(review) = heard(&bench, &job).await else { panic!() };
    assert_eq!(review.nits, ["no"]);
}

#[tokio::test]
async fn an_invalid_answer_is_explained_and_not_written() {
    let job = job(Role::Reviewer);
    let (bench, work) = briefed(&job).await;
    let bomb = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    for (text, verdict, error) in [
        ("verdict: pass".into(), None, "lacks \"dimension:authority\""),
        (approval(&job).to_string(), Some("reject"), "differ"),
        ("{]".into(), None, "neither JSON nor YAML"),
        ("".into(), Some("pass"), "not of type \"object\""),
        (format!("a0: &a0 x\n{}", String::from_iter(bomb)), None, "neither JSON nor YAML"),
        ("#".repeat(2 << 20), None, "larger than"),
    ] {
        let found = work.submit(Some(&bench.write("report", &text)), verdict).unwrap_err();
        assert!(found.to_string().contains(error), "{found}");
    }
    assert!(matches!(work.submit(None, Some("pass")), Err(WorkError::Invalid(_))));
    assert!(matches!(work.block(None, Some("Unsure.")), Err(WorkError::Invalid(_))));
    assert!(!bench.place.scratch.join("result.json").exists());
}

#[tokio::test]
async fn a_worker_submits_nothing_or_blocks() {
    let job = job(Role::Worker);
    let (bench, work) = briefed(&job).await;
    assert_eq!(work.submit(None, None).unwrap()["next_action"], "stop");
    assert_eq!(heard(&bench, &job).await, AgentEnd::Delivered { summary: None });
    assert!(work.submit(None, Some("pass")).is_err());

    assert!(work.block(None, Some(" ")).is_err());
    assert!(work.block(Some(&bench.write("report", "")), None).is_err());
    assert_eq!(work.block(None, Some("Which?")).unwrap()["exit_code"], 20);
    assert!(matches!(heard(&bench, &job).await, AgentEnd::Blocked { report: None, .. }));

    let report = bench.write("report", "summary: No schema.\ndecision_needed: Which?\nrun_id: 7");
    work.block(Some(&report), None).unwrap();
    let AgentEnd::Blocked { reason, report } = heard(&bench, &job).await else { panic!() };
    assert_eq!(reason, "No schema.\nDecision needed: Which?");
    assert_eq!(report.unwrap()["run_id"], 7);
}
