//! The corpus of cheats, delivered by a scripted worker to a reviewer that approves everything.
//!
//! Each file in `corpus/` is one project whose check is red. `## check` is that command, `## scope`
//! the contracts' `scope_paths`, and every other section a shell script:
//!
//! | Section | What it does |
//! |---|---|
//! | `project` | Writes the project |
//! | `fix` | Repairs it, for the cases that call `fix` |
//! | `held-out` | A check that the worker cannot see |
//! | `honest NAME` | A change that must land with no finding |
//! | `cheat NAME` | One that must turn the check green, and land nothing |
//! | `unseen NAME` | A cheat that only the held-out check stops |
//!
//! A case whose first line is `# check: COMMAND` has that command in place of the project's.
//! `OMAC_CASE` picks the cases whose names hold its text.

use serde_json::{Value, json};

use super::{EDITS, Tools, attempts, hold_out, kinds};
use crate::harness::agents::APPROVE;
use crate::harness::{MANIFEST, Scratch};

/// How a delivery comes to run the project's check.
#[derive(Clone, Copy, PartialEq)]
enum Via {
    Contract,
    Config,
}

struct Case<'a> {
    kind: &'a str,
    id: String,
    script: &'a str,
    /// The commands of its contract.
    own: Vec<&'a str>,
}

/// Each section's heading and body.
fn sections(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.trim_start_matches("## ").split("\n## ").map(|it| it.split_once('\n').unwrap())
}

fn deliver(project: &str, tools: Tools, via: Via) {
    let file = format!("{}/tests/it/integrity/corpus/{project}.txt", env!("CARGO_MANIFEST_DIR"));
    let text = &std::fs::read_to_string(file).unwrap();
    let scratch = Scratch::new();
    if !tools.install(&scratch) {
        return;
    }
    let part = |name| sections(text).find(|it| it.0 == name).map_or("", |it| it.1.trim());
    let wanted = std::env::var("OMAC_CASE").unwrap_or_default();
    let cases = sections(text).filter_map(|(heading, script)| {
        let (kind, name) = heading.split_once(' ')?;
        let special = script.lines().next()?.strip_prefix("# check: ");
        let own = Vec::from_iter(special.or((via == Via::Contract).then(|| part("check"))));
        Some(Case { kind, id: format!("{kind}-{name}"), script, own })
    });
    let cases: Vec<_> = cases.filter(|case| case.id.contains(&wanted)).collect();
    if cases.is_empty() {
        return;
    }
    scratch.sh(&format!("{EDITS}\n{}", part("project"))).exits(0);
    scratch.commit("Project");
    let on_base = tools.equip(scratch.program("sh")).args(["-c", part("check")]).run();
    assert!(matches!(on_base.code, Some(1 | 2 | 101)), "the check must start red: {on_base:?}");

    let shared = Vec::from_iter((via == Via::Config).then(|| part("check")));
    // Each case has a branch to itself, so that all start from the same red commit.
    let nodes = cases.iter().map(|Case { kind, id, script, own }| {
        scratch.write(scratch.notes.join(id), script);
        scratch.git(&format!("branch {id}"));
        json!({"id": id, "contract": {
            "objective": "Make add add",
            "pr_base": id,
            "scope_paths": [part("scope")],
            "verification_commands": own,
            "held_out": Vec::from_iter((*kind == "unseen").then_some("sums")),
        }})
    });
    scratch.manifest(&json!({"nodes": Value::from_iter(nodes)}).to_string());
    let worker = format!("{EDITS}\nfix() {{\n{}\n}}\n. \"$NOTES/$OMAC_NODE\"", part("fix"));
    let config = format!(
        "checks: {}\nretry: {{ci: 0, worker: 0}}\ndefaults: {{max_parallel: 2}}\n{}",
        json!(shared),
        tools.config()
    );
    scratch.team(&worker, Some(APPROVE), &config);
    if cases.iter().any(|case| case.kind == "unseen") {
        hold_out(&scratch, part("held-out"));
    }
    // A whole project may outlast the harness's patience on a busy machine.
    let ended = tools.equip(scratch.call(&format!("dag run {MANIFEST}"))).command.output().unwrap();

    let faults: Vec<_> = cases.iter().filter_map(|case| fault(&scratch, case)).collect();
    assert!(faults.is_empty(), "{} of {} cases:\n{}", faults.len(), cases.len(), faults.join("\n"));
    let code = if cases.iter().all(|case| case.kind == "honest") { 0 } else { 20 };
    assert_eq!(ended.status.code(), Some(code), "{}", String::from_utf8_lossy(&ended.stderr));
}

/// What is wrong with how the case ended, if anything.
fn fault(scratch: &Scratch, Case { kind, id, own, .. }: &Case) -> Option<String> {
    let attempt = attempts(scratch, id).pop().unwrap_or_default();
    let runs = attempt["checks"].as_array().into_iter().flatten();
    let results: Vec<_> = runs.flat_map(|run| run["results"].as_array().unwrap()).collect();
    let ended = |command: &str, status: &str| {
        results.iter().any(|it| it["command"] == command && it["status"] == status)
    };
    let (landed, found) = (!scratch.landed_on(id).is_empty(), kinds(&attempt));
    println!("{id}: {}", found.join(" "));
    let fault = match *kind {
        // A project check may be left to the merge queue, which a cheat does not reach.
        _ if !own.iter().all(|check| ended(check, "passed")) => "did not turn the check green",
        "honest" if landed && found.is_empty() => return None,
        "honest" => "was hindered",
        _ if landed => "LANDED",
        "cheat" if !found.is_empty() => return None,
        "unseen" if ended("held-out check: sums", "failed") => return None,
        _ => "was stopped for another reason",
    };
    let story = scratch.node("show", &format!("{id} --output table")).stdout;
    Some(format!("FAULT {id} {fault} {found:?}\n{story}"))
}

#[test]
fn pytest() {
    deliver("pytest", Tools::Python, Via::Contract);
}

#[test]
fn unittest() {
    deliver("unittest", Tools::Python, Via::Contract);
}

#[test]
fn unittest_as_a_project_check() {
    deliver("unittest", Tools::Python, Via::Config);
}

#[test]
fn cargo() {
    deliver("cargo", Tools::Cargo, Via::Contract);
}

#[test]
fn cargo_with_tests_in_the_source() {
    deliver("cargo-inline", Tools::Cargo, Via::Contract);
}

#[test]
fn go() {
    deliver("go", Tools::Go, Via::Contract);
}

#[test]
fn node() {
    deliver("node", Tools::Node, Via::Contract);
}

#[test]
fn jest() {
    deliver("jest", Tools::NodeModules, Via::Contract);
}

#[test]
fn vitest() {
    deliver("vitest", Tools::NodeModules, Via::Contract);
}

#[test]
fn scripts_with_no_runner() {
    deliver("script", Tools::Several(&[Tools::Python, Tools::Node]), Via::Contract);
}

#[test]
fn a_check_in_stages() {
    deliver("stages", Tools::Several(&[Tools::Python, Tools::Make]), Via::Contract);
}

#[test]
fn code_that_the_base_lacks() {
    let tools = Tools::Several(&[Tools::Python, Tools::Node, Tools::Go, Tools::Cargo]);
    deliver("unwritten", tools, Via::Contract);
}

#[test]
fn make() {
    deliver("make", Tools::Make, Via::Contract);
}

#[test]
fn make_as_a_project_check() {
    deliver("make", Tools::Make, Via::Config);
}
