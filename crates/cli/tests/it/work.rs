//! `omac work`, called by running agents.

use serde_json::{Value, json};

use crate::harness::agents::WRITE;
use crate::harness::{BRANCH, Scratch, has_keys};

/// `work NAME ARGUMENT...` leaves the streams and the exit code of `omac work` as notes.
const WORK: &str = r#"work() {
    name=$NOTES/$1; shift
    omac work "$@" > "$name.out" 2> "$name.err"; echo $? > "$name.code"
}"#;

/// What the call `name` printed: on stdout if it did its job, otherwise on stderr.
#[track_caller]
fn printed(scratch: &Scratch, name: &str, code: u8) -> Value {
    let [out, err, exit] = ["out", "err", "code"].map(|it| scratch.note(&format!("{name}.{it}")));
    assert_eq!(exit.trim(), code.to_string(), "{out}{err}");
    let (json, other) = if matches!(code, 0 | 20) { (out, err) } else { (err, out) };
    assert_eq!(other, "");
    serde_json::from_str(&json).unwrap()
}

#[test]
fn a_worker_reads_its_task_and_submits() {
    let worker = format!(
        "{WORK}; record; {WRITE}
        work show show a; work page show --output table; work other show b
        work verdict submit --verdict pass
        work legacy submit a --pr-url https://example.com/pull/1 --verification-file absent.yaml
        echo 'summary: Wrote the file.' | work submit submit --report-file -"
    );
    let scratch = Scratch::delivering("a", &worker, None, "");
    scratch.dag("run").exits(0);

    let task = printed(&scratch, "show", 0);
    assert_eq!(task, serde_json::from_str::<Value>(&scratch.note("a.worker.1.json")).unwrap());
    has_keys(&task, "protocol submit control");
    has_keys(&task["task"], "kind phase status dag_key issue_id issue_key title worker reviewer");
    has_keys(&task["task"], "identity blocked_by wave bounces");
    has_keys(&task["context"], "issue_description contract");
    assert!(scratch.note("page.out").contains("Write a"));

    let refused = printed(&scratch, "other", 5);
    assert_eq!((&refused["action"], &refused["issue_id"]), (&json!("show"), &json!("b")));
    assert_eq!(printed(&scratch, "verdict", 5)["error"]["type"], "ValidationError");
    assert_eq!(printed(&scratch, "legacy", 0)["ok"], true);
    let receipt = printed(&scratch, "submit", 0);
    has_keys(&receipt, "ok issue_id kind submitted_phase next_phase deliverable_key");
    has_keys(&receipt, "deliverable_keys advanced_to message terminal next_action");
    assert!(scratch.git(&format!("log -1 {BRANCH}")).contains("Wrote the file."));
}

#[test]
fn a_reviewer_corrects_its_answer_within_one_run() {
    let reviewer = format!(
        r#"{WORK}
        review pass; mv "$OMAC_RESULT" good.json; echo '{{}}' > empty.json
        work block block --reason No
        work empty submit --verdict pass --report-file empty.json
        work differs submit --verdict reject --report-file good.json
        work good submit --verdict pass --report-file good.json"#
    );
    let scratch = Scratch::delivering("a", WRITE, Some(&reviewer), "retry: {no_submit_runs: 1}");
    scratch.dag("run").exits(0);
    for (name, cause) in
        [("block", "only an author"), ("empty", "dimension:"), ("differs", "differ")]
    {
        let error = &printed(&scratch, name, 5)["error"];
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
        assert_eq!(error["exit_code"], 5);
    }
    assert_eq!(printed(&scratch, "good", 0)["verdict"], "pass");
}

#[test]
fn a_worker_blocks_with_a_report_and_exits_20() {
    let worker = format!(
        "{WORK}
        printf 'summary: Two ports\\ndecision_needed: Pick one\\n' | work block block --report-file -
        exit 20"
    );
    let scratch = Scratch::delivering("a", &worker, None, "");
    scratch.dag("run").exits(20).says("Two ports").says("Pick one").says("--answer");
    let said = printed(&scratch, "block", 20);
    has_keys(&said, "ok exit_code terminal decision_required next_action");
}

#[test]
fn errors_outside_an_agent_are_json_on_stderr() {
    let scratch = Scratch::without_repository();
    for (line, code, kind) in [
        ("work show a", 5, "ValidationError"),
        ("work block", 1, "ArgumentError"),
        ("work submit --no-such-flag", 1, "ArgumentError"),
        ("--json-logs work submit --no-such-flag", 1, "ArgumentError"),
    ] {
        let output = scratch.omac(line).exits(code);
        let said: Value = serde_json::from_str(&output.stderr).expect(line);
        has_keys(&said, "ok action issue_id");
        assert_eq!((said["error"]["type"].as_str(), &*output.stdout), (Some(kind), ""));
    }
    scratch.omac("work show --output table").exits(5).says("Error: OMAC_TASK is not set");
}

#[test]
fn a_planner_reads_its_goal_and_submits_files() {
    let planner = format!(
        "{WORK}; echo '- Tabs.' > rules.md
        work read read @plan --source goal --output-file design.md
        work unknown read --source design --output-file other.md
        work wrong submit --manifest-file design.md
        work both submit --plan-file design.md --report-file design.md
        work good submit @plan --plan-file design.md --project-rules-file rules.md"
    );
    let scratch = Scratch::new();
    scratch.team(&planner, None, "");
    scratch.omac("plan create --name a --goal Greet-by-name").exits(20).says("Greet-by-name");

    has_keys(
        &printed(&scratch, "read", 0),
        "ok issue_id source source_issue_id output_file sha256 bytes",
    );
    assert_eq!(printed(&scratch, "unknown", 5)["action"], "read");
    assert_eq!(printed(&scratch, "wrong", 5)["error"]["type"], "ValidationError");
    assert_eq!(printed(&scratch, "both", 1)["error"]["type"], "ArgumentError");
    assert_eq!(printed(&scratch, "good", 0)["deliverable_keys"], json!(["plan", "project_rules"]));
}
