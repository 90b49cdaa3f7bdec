//! The format's tasks and skills. Their files are kept whole, and what they teach is searchable.

use serde_json::Value;

use super::import::{Checked, time};
use crate::{Cite, Kind, Origin, Record, Result, Source, Store};

/// The field of [`Record::extra`] that says that the record is part of a file that is kept whole.
pub(super) const PART: &str = "part";

/// A task's lists, and the field that holds the id of each item.
pub(super) const LISTS: [(&str, &str); 2] =
    [("attempts", "attempt_id"), ("artifacts", "memory_id")];

/// A task's rejected attempts, and its artifacts.
pub(super) fn of_task(file: &Value) -> Checked<Vec<Record>> {
    let task =
        format!("{}: {}", needed(&file["task"], "task_id")?, needed(&file["task"], "title")?);
    let items = |list: &str| match &file[list] {
        Value::Null => Ok(&[][..]),
        other => other.as_array().map(Vec::as_slice).ok_or(format!("`{list}` is not a list")),
    };
    let mut records = Vec::new();
    for attempt in items("attempts")?.iter().filter(|it| it["status"] == "rejected") {
        let details = ["reasoning_summary", "evidence_against"];
        let fields = ["attempt_id", "summary", "summary", "files_touched"];
        records.push(part(attempt, Kind::FailedApproach, fields, &details)?);
    }
    for artifact in items("artifacts")? {
        let kind = match needed(artifact, "type")? {
            "did_not_work" => Kind::FailedApproach,
            "validation" => Kind::ValidationRule,
            other => other.parse().map_err(|_| format!("`{other}` is no `type` of artifact"))?,
        };
        let details = ["why_it_matters", "apply_when", "avoid_when", "evidence"];
        records.push(part(
            artifact,
            kind,
            ["memory_id", "title", "summary", "related_files"],
            &details,
        )?);
    }
    records.iter_mut().for_each(|record| record.source = Source::new("task", &task));
    Ok(records)
}

pub(super) fn of_skill(file: &Value) -> Checked<Record> {
    let record =
        part(&file["skill"], Kind::DocFact, ["id", "name", "trigger", "files"], &["body"])?;
    Ok(Record { source: Source::new("skill", ""), ..record })
}

/// Takes out of a kept file what a person has forgotten, and says whether anything is left.
pub(super) fn forget_in(file: &mut Value, store: &Store) -> Result<bool> {
    let is_forgotten = |id: &Value| store.is_forgotten(id.as_str().unwrap_or_default());
    for (list, id) in LISTS {
        let Some(items) = file.get_mut(list).and_then(Value::as_array_mut) else { continue };
        for item in std::mem::take(items) {
            items.extend((!is_forgotten(&item[id])?).then_some(item));
        }
    }
    Ok(!is_forgotten(&file["skill"]["id"])?)
}

fn part(
    item: &Value,
    kind: Kind,
    [id, title, summary, files]: [&str; 4],
    details: &[&str],
) -> Checked<Record> {
    let at = item["created_at"].as_str().and_then(time).unwrap_or_default();
    let paths = item[files].as_array().into_iter().flatten().filter_map(Value::as_str);
    let title = Record::title_of(needed(item, title)?);
    Ok(Record {
        id: needed(item, id)?.into(),
        summary: item[summary].as_str().filter(|it| *it != title).unwrap_or_default().into(),
        title,
        details: details.iter().filter_map(|key| item[key].as_str()).collect::<Vec<_>>().join("\n"),
        files: paths.map(|path| Cite::any(path.trim_end_matches('/'))).collect(),
        created_at: at,
        updated_at: at,
        extra: [(PART.into(), true.into())].into_iter().collect(),
        ..Record::blank(kind, Origin::Import)
    })
}

fn needed<'a>(item: &'a Value, key: &str) -> Checked<&'a str> {
    item[key].as_str().ok_or(format!("`{key}` is missing, or is not text"))
}
