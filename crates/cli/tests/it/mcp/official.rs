//! The official TypeScript SDK's client, from `OMAC_TEST_NODE_MODULES`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{MANIFEST, Scratch, nodes};
use crate::hook::project;

/// Lists the tools, makes the calls in its first argument, and prints all that came back.
const CLIENT: &str = "
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
(async () => {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: 'omac', args: ['mcp'], env: process.env }));
  const { tools } = await client.listTools(), results = [];
  for (const [name, args] of JSON.parse(process.argv[2])) {
    results.push(await client.callTool({ name, arguments: args }, undefined, { timeout: 120000 }));
  }
  console.log(JSON.stringify({ tools, results }));
  await client.close();
})();
";

/// A shell line that makes `calls` through the client.
fn client(scratch: &Scratch, modules: &std::path::Path, calls: &Value) -> String {
    let script = scratch.notes.join("client.cjs");
    scratch.write(&script, CLIENT);
    format!(
        "NODE_PATH={modules:?} node {script:?} {}",
        shlex::try_quote(&calls.to_string()).unwrap()
    )
}

#[test]
fn lists_and_calls_every_tool() {
    let modules = std::env::var_os("OMAC_TEST_NODE_MODULES").map(PathBuf::from);
    let scratch = project("");
    let has_sdk = |it: &PathBuf| it.join("@modelcontextprotocol/sdk").exists();
    let Some(modules) = modules.filter(|it| has_sdk(it) && scratch.link("node")) else {
        return eprintln!("skipped: OMAC_TEST_NODE_MODULES has no @modelcontextprotocol/sdk");
    };
    scratch.write("upload.py", "def buffer_upload(proxy):\n    return proxy\n");
    scratch.manifest(&nodes("a"));

    // A worker that answers through the server.
    let work = json!([
        ["work_show", {}],
        ["work_submit", {"answer": {"summary": 7}}],
        ["work_submit", {"answer": {"blocked": "Which encoding?"}}],
    ]);
    scratch.team(&format!("{} > $NOTES/work", client(&scratch, &modules, &work)), None, "");
    scratch.dag("run").exits(20).says("Which encoding?");
    let worked = serde_json::from_str::<Value>(&scratch.note("work")).unwrap()["results"].take();
    assert_eq!(worked[0]["structuredContent"]["context"]["contract"]["objective"], "Write a");
    assert_eq!((&worked[1]["isError"], &worked[2]["isError"]), (&json!(true), &json!(false)));

    scratch.git("checkout .omac/config.yaml");
    scratch.write("state.txt", "bad\n");
    let calls = json!([
        ["remember", {"text": "The proxy buffers uploads", "kind": "gotcha", "paths": ["upload.py"]}],
        ["search", {"query": "uploads are buffered by the proxy"}],
        ["verify", {}],
        ["status", {}],
        ["status", {"manifest": MANIFEST, "node": "a"}],
        ["brief", {"task": "Buffer the upload for the proxy", "max_tokens": 300}],
    ]);
    let said = scratch.sh(&client(&scratch, &modules, &calls)).exits(0).json();
    let called = || [&work, &calls].into_iter().flat_map(|it| it.as_array().unwrap());
    for tool in said["tools"].as_array().unwrap() {
        assert!(called().any(|call| call[0] == tool["name"]), "{tool} was not called");
    }
    let got = |at: usize| &said["results"][at]["structuredContent"];
    assert_eq!(
        (&got(0)["approved"], &got(0)["files"]),
        (&json!(false), &json!(["upload.py"])),
        "{said:#}"
    );
    assert_eq!(got(1)["results"][0]["id"], got(0)["id"]);
    assert_eq!(
        (&got(2)["passed"], &got(2)["checks"][0]["tail"]),
        (&json!(false), &json!("the state is bad"))
    );
    assert_eq!(got(3)["manifests"][0]["blocked"], 1, "{said:#}");
    assert!(got(4).to_string().contains("Which encoding?"));
    // The lesson is not approved.
    assert_eq!(
        (&got(5)["files"][0]["path"], &got(5)["records"]),
        (&json!("upload.py"), &json!([]))
    );
}
