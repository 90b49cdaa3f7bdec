//! What `memory ingest` did, and a past brief beside today's.

use omac_memory::ingest::Ingested;
use omac_runtime::memory::Comparison;

pub fn ingested(done: &Ingested, with_transcripts: bool) -> String {
    let Ingested { docs, commits, transcripts, added, updated, removed, files, .. } = done;
    let transcripts =
        if with_transcripts { format!(", transcripts {transcripts}") } else { String::new() };
    let mut lines = vec![
        format!("Read:     docs {docs}, commits {commits}{transcripts}"),
        format!("Records:  {added} added, {updated} updated, {removed} removed"),
        format!("Indexed:  files {files}"),
    ];
    lines.extend(done.skipped.iter().map(|it| format!("Skipped:  {}: {}", it.path, it.reason)));
    if done.transcripts > 0 {
        lines.push("A transcript's records enter no prompt until `omac memory approve ID`.".into());
    }
    if done.shallow {
        lines.push(
            "This clone is shallow. For the rest, run `git fetch --unshallow` and ingest again."
                .into(),
        );
    }
    lines.join("\n")
}

pub fn comparison(compared: &Comparison) -> String {
    let Comparison { node_key, attempt, then, now, added, dropped, .. } = compared;
    let shown = |text: &str| match text {
        "" => "  nothing\n".into(),
        _ => text.lines().map(|line| format!("  {line}\n")).collect::<String>(),
    };
    let mut page = format!("Attempt {attempt} at {node_key} was given:\n{}\n", shown(&then.text));
    if then.text == now.text {
        return page + "It would be given the same now.";
    }
    page += &format!("It would now be given:\n{}\n", shown(&now.text));
    for (label, items) in [("Added", added), ("Dropped", dropped)] {
        if !items.is_empty() {
            page += &format!("{label}: {}\n", items.join(", "));
        }
    }
    page
}
