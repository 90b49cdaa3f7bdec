//! A manifest's graph, for Mermaid and for Graphviz. Ids are labels, so any id is safe.

use std::collections::HashMap;
use std::fmt::Write;

use omac_core::Status;
use omac_runtime::view::Summary;

/// A fill for each status but `todo`, on which black text can be read.
fn fill(status: Status) -> Option<&'static str> {
    match status {
        Status::Todo => None,
        Status::Done => Some("#c6efce"),
        Status::Blocked => Some("#ffc7ce"),
        Status::Abandoned => Some("#d9d9d9"),
        _ => Some("#cfe2ff"),
    }
}

/// Each edge, by the places of its nodes.
fn edges(summary: &Summary) -> impl Iterator<Item = (usize, usize)> {
    let keys = summary.statuses.iter().map(|(key, _)| key);
    let places: HashMap<_, _> = keys.zip(0..).collect();
    let edges = summary.topology.edges.iter();
    edges.filter_map(move |(from, to)| Some((*places.get(from)?, *places.get(to)?)))
}

pub fn mermaid(summary: &Summary) -> String {
    let escape = |c: char| match c.is_alphanumeric() || " ._-/".contains(c) {
        true => c.to_string(),
        false => format!("#{};", u32::from(c)),
    };
    let mut text = String::from("flowchart LR\n");
    for (place, (key, status)) in summary.statuses.iter().enumerate() {
        let class = fill(*status).map(|_| format!(":::{}", status.as_str())).unwrap_or_default();
        let _ =
            writeln!(text, "  n{place}[\"{}\"]{class}", String::from_iter(key.chars().map(escape)));
    }
    text.extend(edges(summary).map(|(from, to)| format!("  n{from} --> n{to}\n")));
    for status in summary.nodes.by_status.keys() {
        let class = |fill| format!("  classDef {} fill:{fill},color:#000\n", status.as_str());
        text.extend(fill(*status).map(class));
    }
    text
}

pub fn dot(summary: &Summary) -> String {
    let mut text = String::from("digraph omac {\n  rankdir=LR;\n  node [shape=box];\n");
    for (place, (key, status)) in summary.statuses.iter().enumerate() {
        let label = key.replace('&', "&amp;").replace('\\', "\\\\").replace('"', "\\\"");
        let fill = fill(*status).map(|fill| format!(", style=filled, fillcolor=\"{fill}\""));
        let _ = writeln!(text, "  n{place} [label=\"{label}\"{}];", fill.unwrap_or_default());
    }
    text.extend(edges(summary).map(|(from, to)| format!("  n{from} -> n{to};\n")));
    text + "}\n"
}
