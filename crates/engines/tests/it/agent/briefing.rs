//! What an agent starts with.

use omac_core::{AgentEnd, AgentJob, Retries, Role, Setback, build};
use omac_engines::Stop;
use serde_json::json;

use super::{Bench, candidate, job, open_blockers};

#[tokio::test]
async fn an_agent_gets_its_prompt_variables_task_and_omac() {
    let bench = Bench::new(
        r#"cat > prompt; cp "$OMAC_TASK" task; echo "$OMAC_ROLE $OMAC_NODE $OMAC_ATTEMPT $(omac)" > seen"#,
    );
    let omac = bench.write("installed/omac-1.0", "#!/bin/sh\necho found");
    let job = build!(AgentJob {
        attempt: 2,
        note: Some("长".repeat(400_000).into()),
        ..job(Role::Worker)
    });
    bench.runner().unwrap().with_omac(omac).run(&job, &bench.place, &Stop::new()).await.unwrap();
    assert_eq!(bench.read("checkout/seen"), "worker greet 2 found\n");
    assert!(bench.read("checkout/prompt").contains(&*job.note.unwrap()));
    assert!(bench.read("checkout/prompt") == bench.read("record/prompt.md"));
    assert!(bench.read("checkout/task") == bench.read("record/task.json"));
}

#[tokio::test]
async fn an_agents_own_program_comes_from_the_project_and_not_the_checkout() {
    for command in [
        &["./tools/agent", "./data"][..],
        &["sh", "tools/agent", "./data"],
        &["sh", "-c", "tools/agent ./data"],
        &["sh", "-c", " sh  ./tools/agent ./data; true"],
    ] {
        let bench = Bench::running(command);
        bench.write("project/tools/agent", "#!/bin/sh\necho project > \"$1\"");
        bench.write("project/data", "the user's");
        bench.write("checkout/tools/agent", "#!/bin/sh\necho checkout > \"$1\"");
        let end = bench.run(&job(Role::Worker)).await.end;
        assert_eq!(end, AgentEnd::Delivered { summary: None }, "{command:?}");
        assert_eq!(bench.read("checkout/data"), "project\n", "{command:?}");
        assert_eq!(bench.read("project/data"), "the user's");
    }
}

#[tokio::test]
async fn the_task_file_of_a_rework() {
    let job = build!(AgentJob {
        attempt: 2,
        candidate: Some(candidate()),
        setback: Some(Setback::Rejected.into()),
        open_blockers: open_blockers(),
        review_cycles: 1,
        reworks: build!(Retries { review: 1 }),
        ..job(Role::Worker)
    });
    insta::assert_snapshot!(format!("{:#}", Bench::new("true").task(&job).await));
}

#[tokio::test]
async fn lists_are_present_when_empty() {
    for role in [Role::Worker, Role::Reviewer] {
        let task = Bench::new("true").task(&job(role)).await;
        for list in ["prior_open_blockers", "required_closures", "conflicts", "check_results"] {
            assert_eq!(task["context"][list], json!([]), "{list}");
        }
        assert!(task["context"]["review_obligations"].is_array());
        for list in ["scope_paths", "integration_gates", "acceptance"] {
            assert!(task["context"]["contract"][list].is_array(), "{list}");
        }
    }
}

#[tokio::test]
async fn a_reviewer_does_not_get_the_authors_words() {
    let setback = Some(Setback::Asked { reason: "trust me".into() }.into());
    let bench = Bench::new("true");
    let task = bench.task(&build!(AgentJob { setback, ..job(Role::Reviewer) })).await;
    assert_eq!(task["task"]["phase"], "review");
    assert!(!(task.to_string() + &bench.read("record/prompt.md")).contains("trust me"));
}
