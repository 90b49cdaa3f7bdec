//! Writing the `.agent-memory/` format, version 1.

use serde_json::{Value, json};

use super::folder::{Names, Tree};
use super::tasks::{LISTS, PART, forget_in};
use super::{CARRIED, OURS, SOURCES, UNPROMOTED};
use crate::{Freshness, Kind, Record, Result, Store, timestamp};

pub(super) fn tree(store: &Store, records: &[(Freshness, Record)]) -> Result<Tree> {
    let mut tree = Tree { folders: &["memories", "tasks", "skills"], ..Tree::default() };
    let mut names = Names::default();
    let is_part =
        |record: &Record| record.extra.contains_key(PART) && !record.extra.contains_key("memory");
    for (freshness, record) in records.iter().filter(|(_, record)| !is_part(record)) {
        let safe = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let name =
            names.unique(record.id.chars().filter(|c| safe(*c)).take(100).collect(), &record.id);
        let path = format!("memories/{}/{name}.json", kind_in_format(record.kind));
        tree.files.insert(path, pretty(memory(record, *freshness)));
    }
    let mut counts = json!({"memories": tree.files.len(), "tasks": 0, "attempts": 0, "artifacts": 0, "skills": 0});
    let mut count = |key: &str, more: usize| {
        counts[key] = (counts[key].as_u64().unwrap_or(0) + more as u64).into()
    };
    let mut manifest = json!({});
    for (name, text) in store.marks(CARRIED)? {
        let name = &name[CARRIED.len()..];
        let mut file: Value = text.parse().unwrap_or_default();
        match name.split_once('/') {
            None => manifest = file,
            Some(("compiled", _)) => drop(tree.files.insert(name.into(), text)),
            Some((folder, _)) if forget_in(&mut file, store)? => {
                count(folder, 1);
                LISTS
                    .iter()
                    .for_each(|(list, _)| count(list, file[list].as_array().map_or(0, Vec::len)));
                tree.files.insert(name.into(), pretty(file));
            }
            Some(_) => {}
        }
    }
    // The time of the last change, so that exporting the same records changes no file.
    let changed = records.iter().map(|(_, record)| record.updated_at).max().unwrap_or(0);
    let version = env!("CARGO_PKG_VERSION");
    let ours = json!({"version": "1", "repo_root": ".", "exported_at": timestamp(changed), "onmc_version": version, "counts": counts});
    overlay(&mut manifest, ours);
    tree.files.insert("manifest.json".into(), pretty(manifest));
    tree.records = records.len();
    Ok(tree)
}

/// The format has no kinds for what omac learns from its journal.
fn kind_in_format(kind: Kind) -> Kind {
    match kind {
        Kind::Fix => Kind::Decision,
        Kind::ReviewBlocker => Kind::ValidationRule,
        Kind::FlakyCheck => Kind::Gotcha,
        other => other,
    }
}

fn memory(record: &Record, freshness: Freshness) -> Value {
    let Record { id, kind, title, summary, details, tags, files, source, .. } = record;
    let source_type = SOURCES.iter().find(|it| **it == source.kind).unwrap_or(&"code");
    let mut file = json!({"memory": {
        "source_type": source_type, "source_ref": source.reference, "staleness": freshness,
        "confidence": 0.9, "feedback_score": 0.0, "last_verified_at": null,
        "created_at": timestamp(record.created_at), "updated_at": timestamp(record.updated_at),
    }});
    // What was imported is written back as it came, but for what has happened to it here.
    let imported = record.extra.contains_key("memory");
    if imported {
        file = record.extra.clone().into();
    }
    let mut now = json!({"id": id, "kind": kind_in_format(*kind), "title": title, "summary": summary, "details": details, "tags": tags});
    if !imported || file["memory"][OURS].is_object() {
        now[OURS] = json!({"kind": kind, "source_type": source.kind, "files": files});
    }
    let was_stale = matches!(file["memory"]["staleness"].as_str(), Some("stale" | "orphaned"));
    if was_stale != freshness.is_stale() {
        now["staleness"] = json!(freshness);
    }
    if record.is_trusted() {
        now["source_ref"] = source.reference.trim_start_matches(UNPROMOTED).into();
        if file["memory"]["promotion_state"].is_string() {
            now["promotion_state"] = "injectable".into();
        }
    }
    overlay(&mut file, json!({"memory": now, "unpromoted": !record.is_trusted()}));
    file
}

/// Sets the fields of `over` in `under`, at any depth.
fn overlay(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, over)| overlay(under.entry(key).or_insert(Value::Null), over));
        }
        (under, over) => *under = over,
    }
}

fn pretty(mut json: Value) -> String {
    json.sort_all_objects();
    format!("{json:#}\n")
}
