//! What `omac clean` removed and kept.

use omac_runtime::{Cleaned, Tidied};

use crate::output;

pub fn page(cleaned: &Cleaned) -> String {
    let verb = if cleaned.dry_run { "would remove" } else { "removed" };
    let size = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
    let row = |item: &Tidied| {
        let action = item.reason.map_or(verb.into(), |reason| format!("kept: {reason}"));
        [item.kind.into(), item.name.clone(), size(item.bytes), action]
    };
    if cleaned.removed.is_empty() && cleaned.kept.is_empty() {
        return "There is nothing to clean.".into();
    }
    let rows = cleaned.removed.iter().chain(&cleaned.kept).map(row);
    let freed = size(cleaned.removed.iter().map(|item| item.bytes).sum());
    format!("{}\nIn all, {verb} {freed}.", output::table(["KIND", "NAME", "SIZE", "ACTION"], rows))
}
