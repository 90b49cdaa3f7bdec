//! Records of memory.

use omac_memory::{Freshness, Origin, Put};
use omac_runtime::memory::{Added, RecordView, Results};
use omac_runtime::text::quoted;

use super::indent;

/// How many lines of a record's summary, and of its details, are shown.
const LINES: usize = 8;

/// `text` on one line.
pub fn line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn results(found: &Results) -> String {
    if found.results.is_empty() {
        return "Nothing relevant is remembered.".into();
    }
    found.results.iter().map(record).collect::<Vec<_>>().join("\n")
}

pub fn added(added: &Added) -> String {
    let RecordView { id, title, approved, .. } = &added.record;
    let verb = match added.outcome {
        Put::Added => "Added",
        Put::Updated => "Updated",
        _ => "Already had",
    };
    let mut text = format!("{verb} {id}: {}\n", line(title));
    if !approved {
        text += "An agent wrote it, so it enters no prompt until a person runs ";
        text += &format!("`omac memory approve {}`.", quoted(id));
    }
    text
}

fn record(record: &RecordView) -> String {
    let unapproved = (!record.approved).then_some(match record.origin {
        Origin::Import => "imported, not approved",
        _ => "by an agent, not approved",
    });
    let stale = match record.staleness {
        Freshness::Stale => Some("stale: its code has changed"),
        Freshness::Orphaned => Some("stale: its code is gone"),
        _ => None,
    };
    let marks: String = unapproved.into_iter().chain(stale).map(|it| format!(" [{it}]")).collect();
    let mut text = format!("{}: {}{marks}\n", record.kind, line(&record.title));
    let details = Some(&record.details).filter(|details| **details != record.summary);
    for part in [&record.summary].into_iter().chain(details) {
        let lines: Vec<_> = part.lines().filter(|line| !line.trim().is_empty()).collect();
        text += &indent("  | ", &lines[..lines.len().min(LINES)].join("\n"));
        if let Some(more @ 1..) = lines.len().checked_sub(LINES) {
            text += &format!("  | ({more} more in `--output json`)\n");
        }
    }
    if !record.files.is_empty() {
        text += &format!("  files   {}\n", line(&record.files.join(", ")));
    }
    let day = record.updated_at.split('T').next().unwrap_or_default();
    let source = line(&format!("{} {}", record.source.kind, record.source.reference));
    text + &format!("  source  {source}, {day}\n  id      {}\n", line(&record.id))
}
