//! `omac mcp`, line by line. `official` has the SDK's client.

mod official;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{MANIFEST, Scratch, nodes, wait_until};
use crate::hook::faults::{hanging, has_ended};
use crate::hook::project;

/// A session with the server. Every line that the server prints must be a message.
struct Client {
    server: Child,
    lines: BufReader<ChildStdout>,
    sent: u32,
}

impl Client {
    fn of(scratch: &Scratch) -> Self {
        let mut call = scratch.call("mcp");
        let mut server = call.command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, lines, sent: 0 };
        let about = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about});
        assert_eq!(client.ask("initialize", hello)["result"]["serverInfo"]["name"], "omac");
        client.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn write(&mut self, line: &impl std::fmt::Display) {
        let line = format!("{line}\n");
        self.server.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u32 {
        self.sent += 1;
        self.write(&json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
        self.sent
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let all = (&mut self.lines).lines();
        let mut all = all.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        all.find(|message| message["id"] == id).expect("an answer")
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": name, "arguments": arguments}))["result"].take()
    }

    #[track_caller]
    fn refusal(&mut self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments);
        assert_eq!(result["isError"], true, "{result:#}");
        result["content"][0]["text"].as_str().unwrap().into()
    }

    fn exit_code(&mut self) -> Option<i32> {
        wait_until("the server to end", || self.server.try_wait().unwrap().is_some());
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
fn bad_arguments_are_tool_errors_that_name_the_next_step() {
    let scratch = project("");
    let mut client = Client::of(&scratch);
    client.write(&"not JSON");
    for (tool, arguments, said) in [
        ("search", json!({}), "call it again as search(query: string, kind?: string"),
        ("search", json!({"query": 7}), "expected a string"),
        ("search", json!({"query": " "}), "is blank"),
        ("search", json!({"query": "x", "limit": 0}), "from 1 to 50"),
        ("search", json!({"query": "x", "kind": "rumour"}), "gotcha"),
        ("brief", json!({"task": "x", "max_tokens": 1_000_000}), "from 1 to 8000"),
        ("remember", json!({"text": ""}), "is blank"),
        ("remember", json!({"text": "x", "approved": true}), "unknown field `approved`"),
        ("verify", json!({"allow": ["."]}), "call it again as verify(base?: string)"),
        ("verify", json!({"base": "--output=x"}), "names no commit"),
        ("status", json!({"node": "a"}), "give both"),
        ("work_show", json!({}), "call `status`"),
        ("work_submit", json!({"answer": {}}), "has no task"),
    ] {
        let refusal = client.refusal(tool, arguments);
        assert!(refusal.contains(said), "{tool}: {refusal}");
    }
    assert!(client.refusal("status", json!({"manifest": "x".repeat(1 << 20)})).len() < 5000);
    let unknown = client.ask("tools/call", json!({"name": "waive"}));
    assert!(unknown["error"]["message"].as_str().unwrap().contains("call one of search"));
    let lenient = client.call("search", json!({"query": "x", "path": null, "kind": ""}));
    assert_eq!(lenient["structuredContent"], json!({"results": []}));

    drop(client.server.stdin.take());
    assert_eq!(client.exit_code(), Some(0));
}

#[test]
fn a_clients_paths_read_nothing_outside_the_project() {
    let scratch = project("");
    let outside = scratch.root.join("outside.yaml");
    scratch.write(&outside, nodes("SECRET"));
    scratch.write(".env", "TOKEN=SECRET\n");
    scratch.sh("ln -s ../outside.yaml link.yaml; ln -s .. up").exits(0);
    let mut client = Client::of(&scratch);
    for path in
        ["../outside.yaml", outside.to_str().unwrap(), "link.yaml", "up/outside.yaml", "../none"]
    {
        let lesson = json!({"text": "A lesson", "paths": [path]});
        for (tool, arguments) in [("status", json!({"manifest": path})), ("remember", lesson)] {
            assert!(client.refusal(tool, arguments).contains("is not in this project"), "{path}");
        }
    }
    assert!(client.refusal("status", json!({"manifest": ".env"})).contains("is not a manifest"));
    assert!(client.refusal("search", json!({"query": "x", "path": "../"})).contains("outside"));
}

#[test]
fn answers_are_the_commands_json_within_a_bound() {
    let scratch = project("agents: {ada: {command: [sh]}}\nroles: {workers: [ada]}");
    scratch.manifest(&nodes("a b:a"));
    let mut client = Client::of(&scratch);
    let manifest = scratch.repo.join(MANIFEST);
    let printed = scratch.omac(&format!("dag status {} --output json", manifest.display())).json();
    assert_eq!(client.call("status", json!({"manifest": MANIFEST}))["structuredContent"], printed);

    let many: Vec<_> = (0..1000).map(|number| format!("n{number}")).collect();
    scratch.manifest(&nodes(&many.join(" ")));
    let result = client.call("status", json!({"manifest": MANIFEST}));
    assert!(result["content"][0]["text"].as_str().unwrap().len() <= 48_000);
    let status = &result["structuredContent"];
    assert_eq!((&status["truncated"], &status["progress"]["total"]), (&json!(true), &json!(1000)));
}

#[test]
fn it_starts_outside_a_repository_and_says_so_when_called() {
    let scratch = Scratch::without_repository();
    assert!(Client::of(&scratch).refusal("verify", json!({})).contains("repository"));
    assert_eq!(scratch.omac("mcp").exits(0).stdout, "");
    scratch.omac("mcp --dir gone").exits(5).says("check the path");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs flock")]
fn a_long_verify_can_be_cancelled_and_leaves_no_process() {
    let scratch = hanging();
    let mut client = Client::of(&scratch);
    let start = |client: &mut Client| {
        let id = client.send("tools/call", json!({"name": "verify"}));
        scratch.await_note("started");
        std::fs::remove_file(scratch.notes.join("started")).unwrap();
        assert!(!has_ended(&scratch));
        id
    };
    let params = json!({"requestId": start(&mut client)});
    assert_eq!(client.call("status", json!({}))["isError"], false);
    client.write(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    wait_until("the check to end", || has_ended(&scratch));

    start(&mut client);
    kill_process(Pid::from_child(&client.server), Signal::TERM).unwrap();
    let input = client.server.stdin.take();
    assert!(client.exit_code() == Some(0) && has_ended(&scratch));
    drop(input);
}
