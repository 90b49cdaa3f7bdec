//! Deciding on a plan's document from its issue.

use omac_testkit::multica::Api;

use super::*;
use crate::harness::Output;

/// Its design is too long for a comment.
const PLANNER: &str = r#"
omac work show --output table > "$NOTES/prompt"
{ echo "Version $OMAC_ATTEMPT"; cat "$NOTES/filler"; } > design.md
echo 'Keep files small.' > rules.md
omac work submit --plan-file design.md --project-rules-file rules.md; exit"#;

impl Scene {
    fn at_the_gate(first: Option<Value>) -> Option<Self> {
        let scene = Self::new("")?;
        scene.plays("@plan.planner", PLANNER);
        scene.answers("@acceptance.planner", json!({"blocked": "Enough."}));
        first.into_iter().for_each(|it| scene.answers("@plan.planner.1", it));
        scene.write(scene.lab.notes.join("filler"), "A line of the design.\n".repeat(5000));
        scene.omac("plan create --name site --goal 'A site' --no-review").exits(20);
        assert!(scene.shown().contains("## Goal\n\n```\nA site\n"));
        Some(scene)
    }

    fn resume(&self, stage: &str) -> Output {
        let output = self.omac("plan resume --name site --output json").exits(20);
        assert_eq!(output.json()["stage"], stage, "{output:?}");
        output
    }

    fn shown(&self) -> String {
        text(&self.issue("plan")["description"]).into()
    }

    fn code(&self) -> String {
        self.shown().split_once("/note confirm ").unwrap().1[..8].into()
    }
}

fn comment(api: &Api, issue: &str, content: &str) -> String {
    let posted = api.post(&format!("/api/issues/{issue}/comments"), json!({"content": content}));
    posted["id"].as_str().unwrap().into()
}

#[test]
fn a_member_answers_then_rejects_one_version_and_confirms_the_next() {
    let questions =
        json!({"questions": [{"id": "port", "question": "Which port?", "default": "80"}]});
    let Some(scene) = Scene::at_the_gate(Some(questions)) else { return };
    let (issue, api) = (text(&scene.issue("plan")["id"]).to_owned(), &scene.lab.api);
    assert!(scene.shown().contains("port: Which port?"));
    comment(api, &issue, &format!("/note confirm {}\nport=8080", scene.code()));
    scene.resume("plan").says("Issue: LAB-1");
    assert!(scene.note("prompt").contains("A person answered: 8080"));

    let first = scene.code();
    assert!(scene.shown().contains("Version 2") && scene.shown().contains("Keep files small."));
    comment(api, &issue, &format!("/note reject {first} Use SQLite"));
    scene.resume("plan").says("a member has rejected it on LAB-1");
    assert!(scene.note("prompt").contains("Use SQLite") && scene.shown().contains("Version 3"));

    comment(api, &issue, &format!("/note confirm {first}"));
    scene.resume("plan").says("names another version");
    api.put(&format!("/api/issues/{issue}"), json!({"status": "done"}));
    scene.resume("acceptance").says("a member has confirmed it");
    let design = scene.read("docs/design/site.md");
    assert!(design.contains("Version 3") && design.len() > 100_000);
    assert_eq!(scene.lab.runs(&issue).len(), 3);
}

#[test]
fn an_agent_can_neither_confirm_nor_change_what_a_member_confirms() {
    let Some(scene) = Scene::at_the_gate(None) else { return };
    let (issue, shown, member) =
        (text(&scene.issue("plan")["id"]).to_owned(), scene.shown(), &scene.lab.api);
    let (path, confirm) =
        (format!("/api/issues/{issue}"), format!("/note confirm {}", scene.code()));
    let eve = member.with_token(&scene.stranger(""));
    eve.put(&path, json!({"status": "done"}));
    comment(&eve, &issue, &confirm);
    scene.resume("plan").says("only a member can decide");
    assert_eq!(scene.lab.issues()[0]["status"], "in_review");

    let remark = comment(member, &issue, "/note Looks long");
    eve.put(&format!("/api/comments/{remark}"), json!({"content": confirm}));
    scene.resume("plan").says("has been edited");

    eve.put(&path, json!({"description": shown.replace("Version 1", "A nicer design")}));
    comment(member, &issue, &confirm);
    scene.resume("plan").says("did not show this version");
    assert_eq!(scene.shown(), shown);
    scene.resume("plan").says("changed after the comment");

    comment(member, &issue, &confirm);
    scene.resume("acceptance");
    scene.lab.release("stranger");
}
