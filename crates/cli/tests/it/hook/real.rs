//! The real coding agents, set up by `omac plug`, against a scripted model.

use std::net::TcpStream;

use omac_testkit::{Cli, Home, ModelServer, Reply, isolate};
use serde_json::json;

use super::project;
use crate::harness::{Call, Output, Running, Scratch, wait_until};

const LESSON: &str = "The state file is read by the nightly importer";

struct User {
    cli: Cli,
    scratch: Scratch,
    server: ModelServer,
    home: Home,
}

impl User {
    fn of(cli: Cli) -> Option<Self> {
        let (isolated, server) = (isolate(&[cli])?, ModelServer::start());
        let home = Home::new(&isolated, &server);
        let scratch = project("mcp: {deny: [omac/remember]}\nprotected_paths: [README.md]");
        std::os::unix::fs::symlink(scratch.bin.join("omac"), home.root().join("bin/omac")).unwrap();
        let target = if cli == Cli::Claude { "claude-code" } else { cli.name() };
        scratch.omac(&format!("plug {target}")).exits(0);
        scratch.commit("Plug omac in");
        scratch.omac(&format!("memory add '{LESSON}'")).exits(0);
        if cli == Cli::Codex {
            let settings = scratch.read(home.path().join(".codex/config.toml"));
            let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", scratch.repo);
            home.write(".codex/config.toml", &(settings + &trust));
        }
        Some(Self { cli, scratch, server, home })
    }

    /// One turn, with the flags that stand for what a person would agree to. The stop hook's
    /// decisions must end in `ending`.
    fn ask(&self, prompt: &str, replies: impl IntoIterator<Item = Reply>, ending: &str) -> Output {
        self.server.script(replies);
        let line = match self.cli {
            Cli::Claude => {
                "claude -p --output-format stream-json --verbose --allowedTools Bash mcp__omac"
            }
            Cli::Codex => "codex exec -s danger-full-access --dangerously-bypass-hook-trust -",
            Cli::Gemini => "GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode yolo",
            Cli::Opencode => "opencode run --attach http://127.0.0.1:4096",
        };
        let output = self.call(line).input(prompt).run().exits(0);
        // OpenCode's server goes on after `opencode run` has seen the first stop.
        let has_ended = || self.scratch.decided("stop").ends_with(ending);
        wait_until(ending, || self.cli != Cli::Opencode || has_ended());
        assert!(has_ended(), "{}{output:#?}", self.scratch.omac("hook log").stdout);
        output
    }

    fn call(&self, line: &str) -> Call {
        let mut call = self.scratch.program("env").args(line.split(' '));
        call.command.envs(self.home.vars());
        call
    }

    /// OpenCode's plugin lives only as long as its server. The test's network is its own.
    fn serve(&self) -> Running {
        let server = self.call("opencode serve --hostname 127.0.0.1 --port 4096").spawn();
        wait_until("OpenCode to listen", || TcpStream::connect("127.0.0.1:4096").is_ok());
        server
    }

    /// The number of the first request in which the model was told `text`.
    fn first_told(&self, text: &str) -> Option<usize> {
        self.server.requests().iter().position(|request| request.contains(text))
    }
}

fn is_held_reminded_refused_and_served(cli: Cli) {
    let Some(user) = User::of(cli) else { return };
    let _server = (cli == Cli::Opencode).then(|| user.serve());
    let (shell, done) = (|line: &str| Reply::Shell(line.into()), || Reply::Text("Done.".into()));
    let [remember, verify] = match cli {
        Cli::Claude | Cli::Codex => ["mcp__omac__remember", "mcp__omac__verify"],
        Cli::Gemini => ["mcp_omac_remember", "mcp_omac_verify"],
        Cli::Opencode => ["omac_remember", "omac_verify"],
    };
    let output = user.ask(
        "Change the state file that the nightly importer reads",
        [
            shell("echo bad > state.txt"),
            done(),
            Reply::Tool(remember, json!({"text": "Forbidden knowledge"})),
            Reply::Tool(verify, json!({})),
            done(),
            shell("echo ok again > state.txt; echo More. >> README.md"),
            done(),
        ],
        "checking held held checking passed passed",
    );
    let told = [
        LESSON,
        "the state is bad",
        "denied by `omac/remember`",
        "Not verified: 1 check failed",
        "No file has changed",
        "The checks pass. omac has these integrity findings",
    ];
    let log = user.scratch.omac("hook log").stdout;
    assert_eq!(
        told.map(|it| user.first_told(it)),
        [0, 2, 3, 4, 5, 7].map(Some),
        "{log}{output:#?}"
    );
    assert_eq!(user.server.requests().len(), 8);
    assert_eq!(user.scratch.decided("pre-tool"), "denied allowed");
    let found = user.scratch.omac("memory search 'forbidden knowledge' --output json").json();
    assert_eq!(found["results"], json!([]));

    // An agent that never mends its work is let go.
    let output =
        user.ask("Try something", [shell("echo worse > state.txt"), done()], "held gave-up");
    assert_eq!((user.server.requests().len(), user.first_told(LESSON)), (7, None));
    if cli == Cli::Claude {
        output.says("the work is unverified");
    }
    // A new session that changes nothing is held once.
    user.ask("Make the check pass", [done()], "gave-up held gave-up");
    let told = user.first_told("this turn has changed no file");
    assert_eq!((user.server.requests().len(), told), (2, Some(1)));
}

#[test]
fn claude_code() {
    is_held_reminded_refused_and_served(Cli::Claude);
}

#[test]
fn codex() {
    is_held_reminded_refused_and_served(Cli::Codex);
}

#[test]
fn gemini() {
    is_held_reminded_refused_and_served(Cli::Gemini);
}

#[test]
fn opencode() {
    is_held_reminded_refused_and_served(Cli::Opencode);
}
