//! What `omac plug` changed.

use omac_runtime::plug::{Action, Plugged};

use super::indent;

pub fn page(plugged: &Plugged) -> String {
    let mut text = String::new();
    for change in &plugged.changes {
        let (done, planned) = match change.action {
            Action::Create => ("Created", "Would create"),
            Action::Delete => ("Deleted", "Would delete"),
            _ => ("Updated", "Would update"),
        };
        text += &match plugged.dry_run {
            true => format!("{planned} {}\n{}\n", change.path, indent("  ", &change.diff)),
            false => format!("{done} {}\n", change.path),
        };
    }
    if plugged.changes.is_empty() {
        text += if plugged.remove {
            "There is nothing to remove.\n"
        } else {
            "There is nothing to add.\n"
        };
    }
    for kept in &plugged.kept {
        text += &format!("Kept {}: {}.\n", kept.path, kept.reason);
    }
    if !plugged.next.is_empty() {
        text = format!("{}\n\nNext:\n{}", text.trim_end(), indent("- ", &plugged.next.join("\n")));
    }
    text
}
