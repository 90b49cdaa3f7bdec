//! Real agents as omac's own workers in a plugged project, against a scripted model.

use omac_testkit::{Cli, Home, ModelServer, Reply, isolate};

use crate::harness::Scratch;

/// The worker is not held, and lands nothing that the agent or its plugins leave behind.
fn works_as_before(cli: Cli) {
    let Some(isolated) = isolate(&[cli]) else { return };
    let (server, scratch) = (ModelServer::start(), Scratch::new());
    let home = Home::new(&isolated, &server);
    std::os::unix::fs::symlink(scratch.bin.join("omac"), home.root().join("bin/omac")).unwrap();
    scratch.config("checks: [ls]");
    scratch.omac(&format!("plug {}", cli.name())).exits(0);
    scratch.commit("Plug omac in");

    server.script([Reply::Shell("echo ok > state.txt".into()), Reply::Text("Done.".into())]);
    let mut call = scratch.call("run 'Write the state' --name state --verify 'grep ok state.txt'");
    call.command.envs(home.vars());
    call.run().exits(0);
    assert_eq!(scratch.git("diff --name-only main omac/state"), "state.txt");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn claude() {
    works_as_before(Cli::Claude);
}

#[test]
fn codex() {
    works_as_before(Cli::Codex);
}

#[test]
fn opencode() {
    works_as_before(Cli::Opencode);
}

#[test]
fn gemini() {
    works_as_before(Cli::Gemini);
}
