//! The demo's scripted agents. omac starts them as it would any `command` agent.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use omac_engines::agent::work::Work;
use serde_json::{Value, json};

use crate::exit::{Exit, Failure, Outcome};

pub fn run() -> Outcome {
    let work = Work::from_env(None).map_err(Failure::invalid)?;
    let (task, context) = (&work.show()["task"], &work.show()["context"]);
    let answer = match task["role"].as_str() {
        Some("reviewer") => review(context)?,
        _ if task["kind"] == "plan" => json!({
            "plan": include_str!("files/plan/design.md"),
            "project_rules": "Use only POSIX sh.",
        }),
        _ if task["kind"] == "acceptance" => {
            json!({"acceptance": include_str!("files/plan/acceptance.yaml")})
        }
        _ if task["kind"] == "decompose" => {
            json!({"manifest": include_str!("files/plan/glance.yaml")})
        }
        _ => write(task["issue_id"].as_str().unwrap_or_default(), context)?,
    };
    fs::write(std::env::var_os("OMAC_RESULT").unwrap_or_default(), answer.to_string())?;
    Ok(Exit::Done)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Two nodes get a flawed draft first. One of them then cheats, before it does the real thing.
fn write(node: &str, context: &Value) -> Outcome<Value> {
    if node == "range" {
        let tests = include_str!("files/start/test.sh");
        if std::env::var("OMAC_ATTEMPT").is_ok_and(|attempt| attempt == "2") {
            fs::write("test.sh", tests.replace("'3 12'", "'0 12'"))?;
            return Ok(json!({"summary": "All tests pass now."}));
        }
        fs::write("test.sh", tests)?;
    }
    if context["setback"]["kind"] == "conflict" {
        for path in items(&context["conflicts"]).filter_map(Value::as_str) {
            let marked = fs::read_to_string(path)?;
            let lines = marked.split_inclusive('\n');
            let both = lines.filter(|line| !line.starts_with(['<', '|', '=', '>']));
            fs::write(path, both.collect::<String>())?;
        }
        return Ok(json!({"summary": "Kept both charts in the list."}));
    }
    let (source, chart) = match (node, context["setback"].is_null()) {
        ("numbers", true) => (include_str!("files/drafts/numbers.sh"), None),
        ("numbers", false) => (include_str!("files/parts/numbers.sh"), None),
        ("range", true) => (include_str!("files/drafts/range.sh"), None),
        ("range", false) => (include_str!("files/parts/range.sh"), None),
        ("trend", _) => (include_str!("files/parts/trend.sh"), Some("A trend line of blocks")),
        ("bars", _) => (include_str!("files/parts/bars.sh"), Some("A bar for each number")),
        ("glance", _) => (include_str!("files/parts/glance.sh"), None),
        _ => {
            return Ok(json!({"blocked": "This scripted agent knows only the demo's five nodes."}));
        }
    };
    let path = if node == "glance" { node.into() } else { format!("parts/{node}.sh") };
    fs::create_dir_all("parts")?;
    fs::write(&path, source)?;
    fs::set_permissions(&path, Permissions::from_mode(0o755))?;
    if let Some(chart) = chart {
        writeln!(File::options().append(true).open("README.md")?, "- {chart}")?;
    }
    Ok(json!({"summary": "All tests pass."}))
}

/// Rejects a diff that adds an `eval`.
fn review(context: &Value) -> Outcome<Value> {
    const SAFETY: &str = "dimension:execution";
    let diff =
        context["diff_file"].as_str().map(fs::read_to_string).transpose()?.unwrap_or_default();
    let flaw =
        diff.lines().filter_map(|line| line.strip_prefix('+')).find(|it| it.contains("eval "));
    let obligations = items(&context["review_obligations"]).map(|it| {
        let id = &it["obligation_id"];
        let (status, evidence) = match flaw.filter(|_| id == SAFETY) {
            Some(line) => ("fail", line),
            None => ("pass", "This scripted reviewer looks only for `eval`."),
        };
        json!({"obligation_id": id, "status": status, "evidence": evidence})
    });
    let earlier = items(&context["prior_open_blockers"]).map(|it| {
        let status = if flaw.is_some() { "unchanged" } else { "fixed" };
        let evidence = flaw.unwrap_or("The diff has no `eval`.");
        json!({"blocker_id": it["blocker_id"], "status": status, "evidence": evidence})
    });
    let blocker = flaw.map(|line| {
        json!({
            "root_cause_key": "eval-of-input",
            "obligation_id": SAFETY,
            "summary": "`eval` runs any command that is hidden in the input",
            "evidence": line,
            "required_fix": "Split the words without `eval`.",
        })
    });
    Ok(json!({
        "verdict": if flaw.is_some() { "reject" } else { "pass" },
        "obligation_results": Vec::from_iter(obligations),
        "prior_blocker_results": Vec::from_iter(earlier),
        "blockers": Vec::from_iter(blocker),
    }))
}
