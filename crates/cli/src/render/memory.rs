//! Records of memory.

use omac_memory::eval::Report;
use omac_memory::exchange::{Exported, Format, Imported};
use omac_memory::{Freshness, Origin, Put, Record};
use omac_runtime::memory::{Added, RecordView, Results};
use omac_runtime::text::quoted;

use super::{count, facts, indent};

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

pub fn imported(imported: &Imported) -> String {
    let Imported { added, updated, unchanged, forgotten, protected, .. } = imported;
    let mut text = format!(
        "Imported {}: {added} new, {updated} changed, {unchanged} unchanged.\n",
        count(added + updated + unchanged, "record")
    );
    if *forgotten > 0 {
        text += &format!("Left out, since they were forgotten here: {forgotten}.\n");
    }
    if !protected.is_empty() {
        text += &format!(
            "Left out, since they would replace approved records: {}.\n",
            line(&protected.join(", "))
        );
    }
    if added + updated > 0 {
        text += "They can be searched, and enter no prompt until they are approved. `omac memory search --unapproved` lists them.";
    }
    text
}

pub fn exported(exported: &Exported) -> String {
    let Exported { format, folder, records, written, removed, .. } = exported;
    let note = if *format == Format::Skills {
        " Skills hold only records that are approved and not stale."
    } else {
        ""
    };
    format!(
        "Exported {} to {}: {} written, {removed} removed.{note}",
        count(*records, "record"),
        folder.display(),
        count(*written, "file")
    )
}

pub fn evaluated(report: &Report) -> String {
    let mut text = String::new();
    for case in report.cases.iter().filter(|case| !case.passed) {
        let listed = |names: &[String]| {
            if names.is_empty() { "nothing".into() } else { line(&names.join(", ")) }
        };
        let (query, expected, found) =
            (Record::title_of(&case.query), listed(&case.expect), listed(&case.found));
        text += &format!("Failed: {query}\n  expected {expected}\n  found {found}\n\n");
    }
    let passed = report.cases.iter().filter(|case| case.passed).count();
    let shown = |value: Option<f64>| value.map(|it| format!("{it:.3}")).unwrap_or_default();
    text + &facts([
        ("Passed", format!("{passed} of {} ({:.1}%)", report.cases.len(), report.score)),
        ("MRR@10", shown(report.mrr_at_10)),
        ("R@5", shown(report.recall_at_5)),
        ("Silent", shown(report.silent)),
    ])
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
