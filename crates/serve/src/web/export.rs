//! A delivery as one page that needs no server.

use std::path::Path;
use std::time::Duration;

use omac_runtime::text::inert_json;
use omac_runtime::view::Board;
use omac_runtime::{Project, Result};
use serde_json::{Map, Value, json};

use super::{api, page};

/// About how many bytes all diffs get, and all transcripts.
const BUDGET: usize = 16 << 20;
/// The least and the most that one gets.
const EACH: (usize, usize) = (8 << 10, 256 << 10);
/// How many passes of one run of checks are listed. A batch has those of all its nodes.
const PASSES: usize = 12;

/// The page of the delivery of `manifest` as it is now, with every node's details. It holds no
/// token, config or memory, and nothing of another delivery.
pub fn export(project: &Project, manifest: &Path) -> Result<String> {
    let project = project.reopen(Some(manifest))?.confined();
    let live = project.follow(manifest, Duration::MAX)?;
    let snapshot = live.snapshot()?;
    let board = live.board(&snapshot, &project.history());
    let each = (BUDGET / snapshot.state.tasks().len().max(1)).clamp(EACH.0, EACH.1);

    let mut answers = Map::new();
    project.each_node(manifest, each, |node| {
        answers.insert(format!("node/{}", node.node_key), json!(node));
    })?;
    answers.insert("plan".into(), json!(project.documents(manifest)?));
    answers.insert("receipt".into(), api::receipt(&project, manifest)?);
    answers.insert("board".into(), json!(board.since(&Board::default())));
    let mut left = BUDGET;
    for (job, log) in live.transcripts(each as u64) {
        let Some(rest) = left.checked_sub(log.text.len()) else { break };
        left = rest;
        answers.insert(format!("log/{job}"), json!(log));
    }
    let mut answers = Value::Object(answers);
    trim(&mut answers);
    Ok(page::document("'none'", &inert_json(answers.to_string())))
}

/// Leaves out the paths of logs, which mean nothing elsewhere, and long lists of passes.
fn trim(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(trim),
        Value::Object(members) => {
            members.retain(|key, _| key != "log");
            let is_run = members.get("purpose").is_some_and(|it| it != "gate");
            if let Some(Value::Array(results)) = members.get_mut("results").filter(|_| is_run) {
                let mut passes = 0;
                results.retain(|it| {
                    passes += usize::from(it["status"] == "passed");
                    it["status"] != "passed" || passes <= PASSES
                });
                members.insert("more_passed".into(), passes.saturating_sub(PASSES).into());
            }
            members.values_mut().for_each(trim);
        }
        _ => {}
    }
}
