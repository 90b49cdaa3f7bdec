//! Where the login comes from, and where it never goes.

use std::io::{Read, Write};
use std::net::TcpListener;

use omac_engines::multica::Login;
use omac_engines::process::Environment;

use super::*;
use crate::harness::Scratch;

#[test]
fn variables_go_before_the_file_and_a_run_reads_no_file() {
    let here = Scratch::without_repository();
    let saved = |server: &str| json!({"server_url": server, "token": "mul_saved"}).to_string();
    here.write(here.home.join(".multica/config.json"), saved("wss://usual.example/ws"));
    here.write(here.home.join(".multica/profiles/p/config.json"), saved("http://p.example:81/"));
    here.write(here.home.join("named.json"), format!("\u{feff}{}\r\n", saved("https://n.example")));
    here.write(here.home.join("torn.json"), "\"mul_saved\"");
    let (home, file) =
        (here.home.display().to_string(), |it| format!("{}/{it}", here.home.display()));
    let find = |name: &str, value: &str| {
        let found = Login::find(&Environment::new([("HOME", &*home), (name, value)], &[]));
        assert!(!format!("{found:?}").contains("mul_saved"), "{found:?}");
        found.map_or_else(|error| error.to_string(), |login| login.server)
    };
    assert_eq!(find("MULTICA_SERVER_URL", " "), "https://usual.example");
    assert_eq!(find("MULTICA_SERVER_URL", "https://u:pw@v.example/m?x"), "https://v.example/m");
    assert_eq!(find("OMAC_MULTICA_PROFILE", "p"), "http://p.example:81");
    assert_eq!(find("MULTICA_CONFIG_PATH", &file("named.json")), "https://n.example");
    assert!(find("MULTICA_CONFIG_PATH", &file("torn.json")).contains("line 1"));
    assert!(find("OMAC_MULTICA_PROFILE", "../p").contains("not a path"));
    assert!(find("MULTICA_SERVER_URL", "usual.example").contains("https://"));
    assert!(find("MULTICA_TASK_ID", "1").contains("there is no Multica login"));
}

#[test]
fn what_is_wrong_is_said_before_anything_starts() {
    let Some(scene) = Scene::delivering("a", "roles: {workers: [ada], reviewers: [zed]}") else {
        return;
    };
    let run = || scene.dag_run();
    run().run().exits(5).says("no agent `zed` (there are: ");
    let wrong = format!("mul_{}", "0".repeat(40));
    let refused = run().env("MULTICA_TOKEN", &wrong).run().exits(3).says("multica login");
    assert!(!(refused.stdout + &refused.stderr).contains(&wrong));
    run().env("HOME", &scene.notes).run().exits(3).says("there is no Multica login");
    scene.configure("workspace: other");
    run().run().exits(5).says("no workspace `other` (there are: lab)");
    scene.configure("workspace: Lab");
    scene.lab.proxy.refuse(true);
    run().run().exits(2).says("cannot reach Multica");
    assert!(scene.lab.issues().is_empty());

    scene.lab.proxy.refuse(false);
    scene.configure(ALONE);
    let variables = scene.lab.variables().into_iter();
    let call = variables.fold(run(), |call, (name, value)| call.env(name, value));
    call.env("HOME", &scene.notes).run().exits(0);
}

#[test]
fn a_redirect_is_not_followed() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, to) = (listener.local_addr().unwrap(), scene.lab.url());
    let answer =
        format!("HTTP/1.1 307 Moved\r\nLocation: {to}/api/workspaces\r\nContent-Length: 0\r\n\r\n");
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        stream.write_all(answer.as_bytes()).unwrap();
    });
    let call = scene.dag_run();
    call.env("MULTICA_SERVER_URL", format!("http://{address}")).run().exits(2).says(&to);
    assert_eq!(scene.lab.proxy.count(Caller::Controller), 0);
}

#[test]
fn checks_get_no_login_even_if_the_config_asks() {
    let check =
        r#"'[ -z "$MULTICA_TOKEN" ] && ! grep mul_ "$HOME"/.multica/* "$HOME"/*.json | grep .'"#;
    let more = format!("{ALONE}\nenv: [MULTICA_TOKEN]\nretry: {{ci: 0}}\nchecks: [{check}]");
    let Some(scene) = Scene::delivering("a", &more) else { return };
    let call = scene.dag_run();
    let named = scene.home.join("named.json");
    std::fs::copy(scene.home.join(".multica/config.json"), &named).unwrap();
    call.env("MULTICA_TOKEN", &scene.lab.token).env("MULTICA_CONFIG_PATH", named).run().exits(0);
}
