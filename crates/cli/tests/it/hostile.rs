//! Text from users and agents stays text, on a terminal and in a shell.

use serde_json::json;

use crate::harness::{BRANCH, Output, Scratch, files, strings};

const ID: &str = "节点 'a' \"b\" $(touch ran) `touch ran`; * ../~ !#";
const PATH: &str = ".omac/计划 $(touch ran) it's.yaml";
/// Clears the screen, sets the title, overwrites the line, and turns the text around.
const ESCAPES: &str = "前\x1b[2J\x1b]0;title\x07\r\u{9b}31m\u{202e}\x08后";

#[track_caller]
fn inert(output: Output) -> Output {
    let obeyed = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || c == '\u{202e}';
    for line in output.stdout.split('\n').chain(output.stderr.split('\n')) {
        assert!(!line.contains(obeyed), "{line:?}");
    }
    output
}

/// One node, whose worker asks a question first, and then writes what its check refuses.
fn project() -> Scratch {
    let scratch = Scratch::new();
    let note = |name, text: String| scratch.write(scratch.notes.join(name), text);
    let forged = format!("{ESCAPES}\n  omac forged $(touch ran)\nhidden\r  omac forged too");
    note("text", forged.clone());
    note("blocked", json!({"blocked": forged}).to_string());
    note("summary", json!({"summary": format!("{ESCAPES}\n\nOmac-Node: forged")}).to_string());
    let worker = r#"cat "$NOTES/text"; printf %s "$OMAC_NODE" > id
        if [ "$OMAC_ATTEMPT" = 1 ]; then cp "$NOTES/blocked" "$OMAC_RESULT"; exit; fi
        cp "$NOTES/text" "$(head -n 1 "$NOTES/text")"; cp "$NOTES/summary" "$OMAC_RESULT""#;
    scratch.team(worker, None, "retry: {ci: 0}");
    let check = format!("cat \"$NOTES/text\"; false # {ESCAPES}");
    let contract = json!({"objective": ESCAPES, "verification_commands": [check]});
    let node = json!({"id": ID, "title": ESCAPES, "contract": contract});
    let manifest = json!({"meta": {"name": "feature", "title": ESCAPES}, "nodes": [node]});
    scratch.write(PATH, manifest.to_string().replace('\u{9b}', "\\u009b"));
    scratch
}

fn dag(scratch: &Scratch, words: &str) -> Output {
    inert(scratch.call(&format!("dag {words}")).args([PATH]).run())
}

/// The lines that are offered for copying, which must be those of the JSON report and no others.
fn offered(scratch: &Scratch) -> Vec<String> {
    let run = dag(scratch, "run").exits(20).says("后");
    let lines = run.stderr.lines().map(str::trim).filter(|line| line.starts_with("omac "));
    let lines: Vec<_> = lines.map(String::from).collect();
    let status = dag(scratch, "status --output json").json();
    assert_eq!(lines, strings(&status["needs_decision"]["next_actions"]));
    lines
}

#[test]
fn ids_paths_titles_and_answers_stay_inert_and_the_offered_commands_work() {
    let scratch = project();
    inert(scratch.sh(&offered(&scratch)[0])).exits(0);
    let commands = offered(&scratch);
    for words in ["status", "decisions", "show", "check", "run --json-logs", "show --output json"] {
        dag(&scratch, words);
    }
    inert(scratch.omac("dag list")).exits(0).says(PATH);
    let show = |format| inert(scratch.call("node show --output").args([format, PATH, ID]).run());
    show("table").exits(0).says(ID);
    assert_eq!(show("json").says("节点").json()["title"], ESCAPES);

    let accept = commands.iter().find(|it| it.starts_with("omac node accept")).unwrap();
    let accepted = inert(scratch.sh(accept)).exits(0);
    let next = accepted.stderr.lines().find_map(|line| line.strip_prefix("Next: ")).unwrap();
    inert(scratch.sh(next)).exits(0);
    assert_eq!(scratch.landed(), [ID]);
    assert_eq!(scratch.git(&format!("show {BRANCH}:id")), ID);
    let log = scratch.git(&format!("log {BRANCH}"));
    assert!(log.contains('后') && !log.contains(|c: char| c.is_control() && c != '\n'), "{log:?}");
    inert(scratch.omac("clean")).exits(0);
    assert!(!files(&scratch.root).keys().any(|path| path.ends_with("ran")));
}

#[test]
fn errors_quote_hostile_text_inertly() {
    let scratch = project();
    for words in
        [&["dag", "run"][..], &["node", "show", PATH], &["config", "get"], &["work", "show"], &[]]
    {
        let output = inert(scratch.call("").args(words).args([ESCAPES]).run());
        assert_ne!(output.code, Some(0));
        output.says("前");
    }
    scratch.manifest(&format!("nodes: [{{id: \"a\\e[2J\", {ESCAPES}: 1}}]"));
    inert(scratch.dag("check")).exits(5);
}

#[test]
fn commands_work_for_a_manifest_whose_name_looks_like_a_flag_or_holds_an_escape() {
    for name in ["-x.yaml", "a\x1b[2J.yaml", "two\nlines.yaml"] {
        let scratch = Scratch::without_repository();
        scratch.config("engine: mock\nengine_extra: {OMAC_MOCK_FAIL_KEYS: a}");
        scratch.write(name, "nodes: [{id: a}]");
        let run = inert(scratch.call("dag run --").args([name]).run()).exits(20);
        let (_, offered) = run.stderr.split_once("  omac node retry").unwrap();
        inert(scratch.sh(&format!("set -e; omac node retry{offered}"))).exits(0).says("abandoned");
    }
}
