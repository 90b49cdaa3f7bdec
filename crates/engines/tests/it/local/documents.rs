//! The delivery's documents reach every agent, and no change.

use omac_core::{AgentEnd, AgentJob, Brief, Kind, Role, build};
use omac_engines::local::Document;

use super::project::{Omac, Project};

const RULES: &str = "# Rules\nBe kind.\n\nNot committed.\n";
const SEES_ALL: &str = "grep -q 'Not committed' AGENTS.md && grep -q Second docs/design.md &&
    grep -q nodes .omac/plan.yaml && test -f specs/a/b.md && test ! -e specs/.env";

fn project() -> Project {
    let project = Project::new();
    project.commit("printf '# Rules\\nBe kind.' >AGENTS.md");
    project.sh(&format!(
        "printf '{RULES}' >AGENTS.md; mkdir -p docs .omac specs/a; touch specs/a/b.md specs/.env
         printf 'First\\nSecond\\n' >docs/design.md; echo 'nodes: []' >.omac/plan.yaml"
    ));
    project
}

async fn open(project: &Project) -> Omac<'_> {
    let omac = project.open().await;
    let named = [
        ("project-rules", "AGENTS.md"),
        ("design", "docs/design.md"),
        ("manifest", ".omac/plan.yaml"),
        ("acceptance", ".omac/missing.yaml"),
        ("doc", "specs"),
    ];
    omac.engine.share(named.map(|(label, path)| Document::new(label, path)).into());
    omac
}

#[tokio::test]
async fn a_worker_that_leaves_them_alone_changes_none() {
    let project = project();
    let omac = open(&project).await;
    let run = omac.run(&project.job("idle", SEES_ALL)).await;
    assert!(matches!(run.end, AgentEnd::Delivered { .. }) && !run.edited, "{run:?}");
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qm all";
    for then in [&format!("git add -A; {commit}"), "git clean -qfd; git checkout -q ."] {
        let work = omac.work(&format!("{SEES_ALL} && {then}; echo 1 >new")).await;
        assert_eq!(work.paths, ["new"]);
        omac.passes(&work.commit, &["test ! -e docs/design.md"]).await;
    }
}

#[tokio::test]
async fn a_workers_own_edits_land_without_the_users_lines() {
    let mut project = project();
    project.land_on("delivery", Some("refs/heads/trunk"));
    let omac = open(&project).await;
    let work = omac.work("echo 'Use tabs.' >>AGENTS.md; echo Third >>docs/design.md").await;
    assert_eq!(work.paths, ["AGENTS.md", "docs/design.md"]);
    assert_eq!(project.show(&work, "AGENTS.md").trim(), "# Rules\nBe kind.\nUse tabs.");
    assert_eq!(project.show(&work, "docs/design.md").trim(), "First\nSecond\nThird");

    let undone = omac.rework(&work, "grep -q 'Not committed' AGENTS.md && grep -q Third docs/design.md && rm docs/design.md").await;
    assert_eq!(undone.paths, ["AGENTS.md"]);

    omac.land("echo 'Use tabs.' >>AGENTS.md").await;
    let later = omac.work(&format!("{SEES_ALL} && grep -q tabs AGENTS.md && touch both")).await;
    assert_eq!(later.paths, ["both"]);
    assert_eq!(project.sh("cat AGENTS.md").trim(), RULES.trim());
}

#[tokio::test]
async fn an_acceptor_gets_them_on_the_commit_that_it_judges() {
    let project = project();
    let mut brief = Brief::new(Kind::FinalAcceptance);
    (brief.commit, brief.to_judge) = (Some(project.head()), vec!["a".into()]);
    project.sh("touch later; git add later; git commit -qm later");
    let answer = r#"{"acceptance_results": [{"id": "a", "status": "pass", "notes": "Ran."}]}"#;
    let script = format!(
        "{SEES_ALL} && test ! -e later && touch built && echo '{answer}' >\"$OMAC_RESULT\""
    );
    let job = build!(AgentJob {
        role: Role::Acceptor,
        brief: Some(brief.into()),
        ..project.job("judge", &script)
    });
    let run = open(&project).await.run(&job).await;
    assert!(matches!(run.end, AgentEnd::Wrote(_)) && run.work.is_none(), "{run:?}");
}
