//! `omac init --engine multica` and `omac doctor`.

use super::*;

const CONFIG: &str = ".omac/config.yaml";

fn unconfigured() -> Option<Scene> {
    let scene = Scene::delivering("a", "")?;
    std::fs::remove_file(scene.repo.join(CONFIG)).unwrap();
    Some(scene)
}

#[test]
fn init_finds_the_project_and_writes_a_config_that_delivers() {
    let Some(scene) = unconfigured() else { return };
    let here = &scene.scratch;
    scene.lab.api.post("/api/projects", json!({"title": "Unrelated"}));
    here.omac("init --engine multica").exits(5).says("--workers").says("ada, bob");
    here.omac("init --engine multica --workspace nowhere").exits(5).says("--workspace");
    here.omac("init --engine multica --workers ada --reviewers ada").exits(5).says("its own work");
    here.omac("init --engine multica --workers ada --reviewers zed").exits(5).says("no agent of");
    assert!(!here.repo.join(CONFIG).exists());

    here.omac("init --engine multica --workspace lab --workers ada --reviewers bob").exits(0);
    assert_eq!(here.omac("config get project").stdout.trim(), scene.lab.project);
    here.omac("init --check").exits(0).says("Project in Lab").says("ada: Claude");
    scene.dag("run").exits(0);
}

#[test]
fn init_creates_a_project_and_agents_once() {
    let Some(Scene { lab, scratch: here }) = &unconfigured() else { return };
    let line =
        "init --engine multica --new-project Site --new-agents backend-eng,eye=reviewer,architect";
    here.omac(line).exits(5).says("--runtime");
    here.omac(&format!("{line},wizard")).exits(5).says("the templates are planner");
    assert_eq!(lab.api.get("/api/projects")["total"], 1);

    let line = format!("{line} --runtime {}", lab.runtime(1)["id"]);
    here.omac(&line)
        .exits(0)
        .says("created the agent omac-backend")
        .says(&format!("added {}", lab.remote));
    let config = here.read(CONFIG);
    assert!(!here.omac(&line).exits(0).stdout.contains("On Multica"));
    assert_eq!(here.read(CONFIG), config);
    let roles = here.omac("config get roles --output json").stdout;
    assert!(
        ["omac-backend", "eye", "omac-architect"].iter().all(|it| roles.contains(it)),
        "{roles}"
    );

    let agents = lab.api.list("/api/agents");
    let eye = agents.iter().find(|it| it["name"] == "eye").unwrap();
    let guide = here.omac("guide role reviewer").stdout;
    assert!(eye["instructions"].as_str().unwrap().contains(guide.trim()), "{eye:#}");
    assert_eq!((agents.len(), &lab.api.get("/api/projects")["total"]), (7, &json!(2)));
}

#[test]
fn doctor_tells_a_bad_login_from_a_dead_server_and_a_bad_config() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let Scene { lab, scratch: here } = &scene;
    lab.stop_daemon(0);
    here.omac("doctor").exits(0).says("offline");
    for line in ["doctor", "init --check", "init --engine multica --force"] {
        let said =
            here.call(line).env("MULTICA_TOKEN", "mul_wrong").run().exits(3).says("multica login");
        assert!(!format!("{said:?}").contains("mul_wrong"));
    }
    here.call("doctor").env("OMAC_PROJECT_ID", "Other").run().exits(5).says("no project `Other`");
    let config = here.read(CONFIG);
    here.config(&config.replace("[ada", "[zed"));
    here.omac("init --check").exits(5).says("no agent `zed`");
    here.config(&format!("{config}landing: {{remote: upstream}}"));
    here.omac("init --check").exits(5).says("no remote `upstream`");
    here.config(&config);
    lab.kill_server();
    here.omac("init --check").exits(2).says("cannot reach Multica");
}
