//! One issue for each task, whatever is done to it.

use super::*;
use crate::harness::nodes;

#[test]
fn an_issue_has_its_deliverys_key_and_project_and_is_in_the_status() {
    let Some(scene) = Scene::new(ALONE) else { return };
    scene.manifest(&format!("meta: {{dag_key: shop}}\n{}", nodes("a")));
    scene.dag_run().run().exits(0);
    let issue = scene.issue("a");
    assert!(text(&issue["title"]).starts_with("[DAG:shop/a] Write a ("), "{issue}");
    assert_eq!(issue["project_id"], scene.lab.project);
    assert_eq!(scene.status()["nodes"][0]["work_item_id"], issue["id"]);
}

#[test]
fn a_title_is_masked_as_the_description_is() {
    let Some(scene) = Scene::new(&format!("{ALONE}\nenv: [API_KEY]")) else { return };
    let objective = r#""Use hunter2\e[0mhunter2, [@all](mention://all/all)""#;
    let nodes = nodes("a").replace("Write a", objective);
    scene.manifest(&format!("meta: {{dag_key: hunter2hunter2}}\n{nodes}"));
    scene.dag_run().env("API_KEY", "hunter2hunter2").run().exits(0);
    let (issue, shown) = (scene.lab.issues().remove(0), "Use [masked], [@all](mention: //all/all)");
    assert!(text(&issue["title"]).starts_with(&format!("[DAG:[masked]/a] {shown} (")), "{issue}");
    assert!(text(&issue["description"]).contains(shown), "{issue}");
}

#[test]
fn one_that_omac_never_heard_of_is_found_although_it_was_closed() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    let mut first = Some(Fault::DropResponse);
    scene.lab.proxy.rule(move |seen| match seen.route() == "POST /api/issues" {
        true => first.take().unwrap_or(Fault::DropRequest),
        false => Fault::None,
    });
    let omac = scene.dag_run().spawn();
    wait_until("the issue", || !scene.lab.issues().is_empty());
    kill(omac);
    scene.lab.proxy.rule(|_| Fault::None);
    scene.lab.api.put("/api/issues/LAB-1", json!({"status": "cancelled"}));
    scene.dag_run().run().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["completed"]);
}

#[test]
fn two_deliveries_with_the_same_node_have_an_issue_each() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    scene.plays("a.worker", r#"omac work block "$ISSUE" --reason Why || exit 0"#);
    scene.dag_run().run().exits(20);
    scene.write(".omac/other.yaml", nodes("a"));
    scene.plays("a.worker", "work");
    scene.omac("dag run .omac/other.yaml").exits(0);
    let issues = scene.lab.issues();
    assert_eq!(
        Vec::from_iter(issues.iter().map(|it| scene.lab.runs(text(&it["id"])).len())),
        [1, 1]
    );
}

#[test]
fn a_deleted_issue_is_made_again() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    scene.plays("a.worker.1", "pause first");
    let omac = scene.dag_run().spawn();
    scene.await_held("first");
    scene.lab.api.call("DELETE", "/api/issues/LAB-1", None);
    omac.wait().exits(0).says("the issue LAB-1 has been deleted");
    assert_eq!(scene.each_run("a", "status"), ["completed"]);
}
