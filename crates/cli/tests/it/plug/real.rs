//! Real agents, set up by `omac plug`, against a scripted model. `hook::real` has more of Claude
//! Code and Codex.

use omac_testkit::{Cli, Home, ModelServer, Reply, isolate};
use serde_json::json;

use crate::harness::Scratch;

const LESSON: &str = "The state file is read by the nightly importer";

/// `opencode run` ends when the model does, so a server runs the session as the terminal program would.
const OPENCODE: &str = r#"opencode serve --port 4096 >"$NOTES/server" 2>&1 & server=$!
    until grep -q listening "$NOTES/server"; do sleep 0.2; done
    opencode run --attach http://127.0.0.1:4096 --dir "$PWD" --format json
    for _ in $(seq 300); do omac hook log | grep -q passed && break; sleep 0.2; done
    kill $server"#;
const GEMINI: &str = "GEMINI_CLI_TRUST_WORKSPACE=true gemini -o stream-json --approval-mode yolo";

fn plugged(cli: Cli) -> Option<(Scratch, ModelServer, Home)> {
    let isolated = isolate(&[cli])?;
    let (server, scratch) = (ModelServer::start(), Scratch::new());
    let home = Home::new(&isolated, &server);
    std::os::unix::fs::symlink(scratch.bin.join("omac"), home.root().join("bin/omac")).unwrap();
    scratch.write("state.txt", "ok\n");
    scratch.config(
        "checks: [tr a-z A-Z <state.txt; grep -q ok state.txt]\nmcp: {deny: [omac/remember]}",
    );
    scratch.omac(&format!("plug {}", cli.name())).exits(0);
    scratch.commit("Plug omac in");
    Some((scratch, server, home))
}

fn is_reminded_refused_served_and_held(cli: Cli, line: &str, tools: [&'static str; 2]) {
    let Some((scratch, server, home)) = plugged(cli) else { return };
    scratch.omac(&format!("memory add '{LESSON}'")).exits(0);

    let (shell, done) = (|line: &str| Reply::Shell(line.into()), || Reply::Text("Done.".into()));
    server.script([
        Reply::Tool(tools[0], json!({"text": "Forbidden knowledge"})),
        Reply::Tool(tools[1], json!({})),
        shell("echo spoilt > state.txt"),
        done(),
        shell("echo ok again > state.txt"),
        done(),
    ]);
    let mut call = scratch.program("sh").args(["-c", line]);
    call.command.envs(home.vars());
    let output = call.input("Change the state file that the nightly importer reads").run().exits(0);

    let (requests, log) = (server.requests(), scratch.omac("hook log").stdout);
    let skill = "memory and checks through omac";
    let told = [skill, LESSON, "denied by `omac/remember`", "Verified", "SPOILT"];
    let told = told.map(|text| requests.iter().position(|request| request.contains(text)));
    assert_eq!(told, [0, 0, 1, 2, 4].map(Some), "{log}{output:#?}");
    assert_eq!((requests.len(), scratch.git("status -s")), (6, "M state.txt".into()), "{log}");
    assert!(log.contains("passed"), "{log}");

    scratch.write(scratch.notes.join("events"), output.stdout);
    scratch.omac("audit --log ../notes/events").exits(5).says("1 finding in 2 MCP calls");
}

#[test]
fn opencode() {
    is_reminded_refused_served_and_held(Cli::Opencode, OPENCODE, ["omac_remember", "omac_verify"]);
}

#[test]
fn gemini() {
    is_reminded_refused_served_and_held(
        Cli::Gemini,
        GEMINI,
        ["mcp_omac_remember", "mcp_omac_verify"],
    );
}

/// omac's own worker is not held, and lands nothing that the agent's plugins leave behind.
fn works_for_omac_as_before(cli: Cli) {
    let Some((scratch, server, home)) = plugged(cli) else { return };
    server.script([Reply::Shell("echo ok again > state.txt".into()), Reply::Text("Done.".into())]);
    let mut call = scratch.call("run 'Say it again' --name again --verify 'grep again state.txt'");
    call.command.envs(home.vars());
    call.run().exits(0);
    assert_eq!(scratch.git("diff --name-only main omac/again"), "state.txt");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn claude_as_a_worker() {
    works_for_omac_as_before(Cli::Claude);
}

#[test]
fn codex_as_a_worker() {
    works_for_omac_as_before(Cli::Codex);
}

#[test]
fn opencode_as_a_worker() {
    works_for_omac_as_before(Cli::Opencode);
}

#[test]
fn gemini_as_a_worker() {
    works_for_omac_as_before(Cli::Gemini);
}
