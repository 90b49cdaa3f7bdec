//! Briefing the authors and reviewers of documents, and reading what they answer.

use std::sync::Arc;

use omac_core::{AgentEnd, AgentJob, Brief, Goal, Kind, Role, Setback, Source};
use omac_engines::agent::work::Work;
use omac_evidence::{Draft, FlowResult, Question};
use omac_manifest::{Language, RULES_START, Template, build};
use serde_json::{Value, json};

use super::{Bench, job, open_blockers};

const WRITTEN: [(Kind, &str); 5] = [
    (Kind::Plan, "plan"),
    (Kind::Acceptance, "acceptance"),
    (Kind::Decompose, "manifest"),
    (Kind::Repair, "manifest"),
    (Kind::Amendment, "amendment"),
];

fn paper(kind: Kind, adjust: impl FnOnce(&mut Brief)) -> AgentJob {
    let mut brief = Brief::new(kind);
    brief.goal = Some(build!(Goal { confirm: true }).into());
    brief.sources.push(Source::new("goal", "Greet by name."));
    let failed = build!(FlowResult { id: "seen".into(), notes: "It printed `Hi`.".into() });
    match kind {
        Kind::FinalAcceptance => {
            (brief.to_judge, brief.results) = (vec!["010".into()], vec![failed])
        }
        Kind::Repair => {
            (brief.plan, brief.results) = (vec![(job(Role::Worker).node, true)], vec![failed])
        }
        _ => {}
    }
    adjust(&mut brief);
    build!(AgentJob { brief: Some(brief.into()), ..job(kind.author()) })
}

fn draft(text: &str) -> Arc<Draft> {
    build!(Draft { text: text.into() }).into()
}

fn review(kind: Kind) -> AgentJob {
    let brief = paper(kind, |brief| brief.draft = Some(draft("The document."))).brief;
    build!(AgentJob { brief, candidate: None, ..job(Role::Reviewer) })
}

async fn end(kind: Kind, answer: &Value) -> AgentEnd {
    Bench::answering(answer, "").run(&paper(kind, |_| ())).await.end
}

async fn briefed(job: &AgentJob) -> (Bench, Work) {
    let bench = Bench::new("true");
    bench.run(job).await;
    let scratch = &bench.place.scratch;
    let work = Work::open(&scratch.join("task.json"), &scratch.join("result.json"), None).unwrap();
    (bench, work)
}

#[tokio::test]
async fn each_author_writes_under_its_own_key_or_is_blocked() {
    for (kind, key) in WRITTEN {
        assert_eq!(end(kind, &json!({key: "a: b\r\n"})).await, AgentEnd::Wrote(draft("a: b\r\n")));
        let errors = vec![format!("{key}: it is missing or empty: give it")];
        assert_eq!(end(kind, &json!({"summary": "Done."})).await, AgentEnd::Malformed { errors });
    }
    let blocked = AgentEnd::Blocked { reason: "No key.".into(), report: None };
    assert_eq!(end(Kind::FinalAcceptance, &json!({"blocked": "No key."})).await, blocked);
    let large = "A line of a design.\n".repeat(200_000);
    assert!(end(Kind::Plan, &json!({"plan": large})).await == AgentEnd::Wrote(draft(&large)));
}

#[tokio::test]
async fn a_planner_asks_with_defaults() {
    let ask = json!({"question": "Which name?", "default": "The login."});
    let named = json!({"id": "case", "question": "Capitals?", "default": "No."});
    let answer = json!({"questions": [ask, named], "plan": " ", "project_rules": ""});
    let AgentEnd::Wrote(asked) = end(Kind::Plan, &answer).await else { panic!() };
    assert_eq!(Vec::from_iter(asked.questions.iter().map(|it| &it.id)), ["q1", "case"]);
    assert_eq!((&*asked.text, &asked.project_rules), ("", &None));

    for (answer, error) in [
        (json!({"questions": [{"question": "Which?"}]}), "\"default\" is a required"),
        (json!({"questions": vec![&ask; 6]}), "more than 5"),
        (json!({"questions": [named, named]}), "questions/1/id: is another"),
        (json!({"questions": [{"id": "$(id)", "question": "?", "default": "!"}]}), "letters"),
        (json!({"plan": "A design.", "project_rules": RULES_START}), "project_rules: "),
        (json!({"plan": {"title": "A design"}}), "plan: the value is not of type"),
    ] {
        let AgentEnd::Malformed { errors } = end(Kind::Plan, &answer).await else {
            panic!("{answer}")
        };
        assert!(errors[0].contains(error), "{errors:?}");
    }
}

#[tokio::test]
async fn an_acceptor_judges_each_open_flow_with_evidence() {
    let (bench, work) = briefed(&paper(Kind::FinalAcceptance, |_| ())).await;
    let submit = |text| work.submit_parts(&[("acceptance_results", &bench.write("results", text))]);
    for (text, error) in [
        ("- {id: 010, status: pass}", "has no notes"),
        ("- {id: seen, status: pass, notes: Fine}", "\"010\" has no result"),
        ("- {id: 010, status: skipped, notes: Hard}", "status"),
    ] {
        let found = submit(text).unwrap_err().to_string();
        assert!(found.contains(error), "{found}");
    }
    submit(r#"{"acceptance_results": [{"id": "010", "status": "pass", "notes": "Ran."}]}"#)
        .unwrap();
    let printed = submit("\u{feff}- id: 010\r\n  status: fail\r\n  notes: It hung\r\n").unwrap();
    assert_eq!(printed["deliverable_key"], "acceptance_results");
    let answer = bench.read("scratch/result.json").parse().unwrap();
    let AgentEnd::Wrote(judged) = end(Kind::FinalAcceptance, &answer).await else { panic!() };
    let result = build!(FlowResult { id: "010".into(), notes: "It hung".into() });
    assert_eq!(judged.results, [result]);
}

#[tokio::test]
async fn a_large_source_is_a_file_that_work_reads_and_a_design_is_submitted_in_parts() {
    let large = "A long requirement.\n".repeat(9000);
    let job = paper(Kind::Plan, |brief| brief.sources[0].text = large.as_str().into());
    let (bench, work) = briefed(&job).await;
    let prompt = bench.read("record/prompt.md");
    let file = work.show()["context"]["source_issues"][0]["file"].to_string();
    assert!(prompt.len() < 10_000 && prompt.contains(&file), "{prompt}");
    let printed = work.read("goal", &bench.folder.path().join("new/goal.md")).unwrap();
    assert!(printed["bytes"] == large.len() && bench.read("new/goal.md") == large);
    let missing = work.read("design", "unused".as_ref()).unwrap_err().to_string();
    assert!(missing.ends_with("It has: goal"), "{missing}");

    let (plan, rules) =
        (bench.write("plan", "\u{feff}# Design\n"), bench.write("rules", "- Tabs."));
    let wrong = work.submit_parts(&[("manifest", &plan)]).unwrap_err().to_string();
    assert!(
        wrong.contains("no --manifest-file") && wrong.contains("--plan-file <file>"),
        "{wrong}"
    );
    let printed = work.submit_parts(&[("plan", &plan), ("project_rules", &rules)]).unwrap();
    assert_eq!((&printed["kind"], &printed["next_phase"]), (&json!("plan"), &json!("review")));
    let answer: Value = bench.read("scratch/result.json").parse().unwrap();
    assert_eq!(answer, json!({"plan": "# Design\n", "project_rules": "- Tabs."}));
    assert_eq!(work.block(None, Some("Which?")).unwrap()["exit_code"], 20);
}

#[tokio::test]
async fn every_kind_has_a_prompt_and_a_page_for_its_author_and_its_reviewer() {
    let authors = WRITTEN.map(|it| it.0).into_iter().chain([Kind::FinalAcceptance]);
    let mut shown = String::new();
    for job in authors.map(|kind| paper(kind, |_| ())).chain(WRITTEN.map(|it| review(it.0))) {
        let (bench, work) = briefed(&job).await;
        let (task, kind) = (work.show(), job.brief.as_ref().unwrap().kind);
        let phase = if job.role == Role::Reviewer { "review" } else { "authoring" };
        assert_eq!(
            (&task["task"]["kind"], &task["task"]["phase"]),
            (&json!(kind.as_str()), &json!(phase))
        );
        assert!(work.page().unwrap().contains("# Task: "));
        let mut prompt = bench.read("record/prompt.md");
        for key in ["guide", "role_guide"] {
            if let Some(text) = task["context"][key].as_str() {
                assert!(prompt.contains(text.trim()));
                prompt = prompt.replace(text.trim(), &format!("[{key}]"));
            }
        }
        if job.role != Role::Reviewer || kind == Kind::Plan {
            let prompt = prompt.replace(bench.folder.path().to_str().unwrap(), "");
            shown += &format!("======== {kind:?}\n{prompt}");
        }
    }
    insta::assert_snapshot!(shown);
}

#[tokio::test]
async fn an_author_is_told_why_its_document_is_back() {
    let said = || String::from("Line 3 is wrong.");
    let first = paper(Kind::Plan, |brief| {
        brief.draft = Some(draft("The first design."));
        let asked = build!(Question { id: "q1".into(), default: "The login.".into() });
        brief.questions = vec![
            build!(Question { answer: Some("The full name.".into()), ..asked.clone() }),
            asked,
        ];
    });
    for setback in [
        Setback::Invalid { errors: vec![said()] },
        Setback::Advised { advice: vec![said()] },
        Setback::Declined { reason: said() },
    ] {
        let job = build!(AgentJob {
            setback: Some(setback.into()),
            open_blockers: open_blockers(),
            ..first.clone()
        });
        let (bench, work) = briefed(&job).await;
        assert_eq!(work.show()["context"]["machine_feedback"]["errors"], json!([said()]));
        let prompt = bench.read("record/prompt.md");
        let parts =
            ["The first design.", "answered: The full name.", "stands: The login.", "empty-name"];
        assert!(parts.iter().chain([&&*said()]).all(|it| prompt.contains(it)), "{prompt}");
        assert!(!prompt.contains("\"questions\""), "{prompt}");
    }
}

#[tokio::test]
async fn the_projects_language_and_templates_apply() {
    let mut bench = Bench::new("true");
    bench.config.language = Language::Cn;
    bench.config.agents.get_mut("alice").unwrap().template = Some(Template::Architect);
    for role in ["planner", "orchestrator", "acceptor"] {
        let own = format!("Ours.\n{{% include \"omac/{role}.md\" %}}");
        bench.write(&format!("project/.omac/prompts/{role}.md"), &own);
    }
    // It fits a change and no document.
    bench.write("project/.omac/prompts/reviewer.md", "{{ context.changed_paths | length }} {{ diff[:9] | fence }} {{ context.commit[:7] | fence }}");
    for kind in [Kind::Acceptance, Kind::Repair, Kind::FinalAcceptance] {
        let prompt = bench.prompt(&paper(kind, |_| ())).await;
        let (template, rest) = prompt.split_once("Ours.\nYou are the ").unwrap();
        assert!(!template.is_ascii() && rest.contains("Simplified Chinese"), "{prompt}");
    }
    assert!(bench.prompt(&review(Kind::Plan)).await.contains("The document."));
}
