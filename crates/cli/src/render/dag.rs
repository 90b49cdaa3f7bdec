//! A whole delivery, for people.

use std::fmt::Write;
use std::path::Path;

use omac_core::Excuse;
use omac_runtime::text::quoted;
use omac_runtime::view::{Followups, Listed, NodeRow, Snapshot, StatusView, Summary};

use super::{acceptance, count, decisions, usage};
use crate::output::table;

fn cell(text: Option<&str>) -> String {
    text.unwrap_or_default().into()
}

fn key(row: &NodeRow<'_>) -> String {
    row.added.map_or_else(|| row.key.into(), |kind| format!("{} ({kind})", row.key))
}

/// Its status, and whether it is held.
pub fn standing(row: &NodeRow<'_>) -> String {
    format!("{}{}", row.status.as_str(), if row.held { " (held)" } else { "" })
}

fn commit(row: &NodeRow<'_>) -> String {
    cell(row.commit.map(|commit| commit.short()))
}

pub fn run(snapshot: &Snapshot) -> String {
    let rows = snapshot
        .state
        .tasks()
        .map(|(id, _)| snapshot.row(id))
        .map(|row| [key(&row), standing(&row), cell(row.worker.as_deref()), commit(&row)]);
    let mut text = table(["KEY", "STATUS", "WORKER", "COMMIT"], rows);
    text.extend(snapshot.acceptance().as_ref().map(acceptance::rounds));
    text
}

pub fn status(snapshot: &Snapshot, view: &StatusView<'_>) -> String {
    let rows = view.nodes.iter().map(|row| {
        let (worker, reviewer) = (cell(row.worker.as_deref()), cell(row.reviewer.as_deref()));
        [key(row), standing(row), worker, reviewer, commit(row)]
    });
    let mut text = format!("{}: {}", view.manifest.display(), snapshot.summary());
    text.extend(view.progress.converged.then_some(", converged"));
    text.extend(usage(view.usage).map(|usage| format!(" ({usage})")));
    text += "\n\n";
    text += &if view.nodes.iter().any(|row| row.pr_url.is_some()) {
        let rows =
            rows.zip(&view.nodes).map(|([a, b, c, d, e], row)| [a, b, c, d, e, cell(row.pr_url)]);
        table(["KEY", "STATUS", "WORKER", "REVIEWER", "COMMIT", "PR_URL"], rows)
    } else {
        table(["KEY", "STATUS", "WORKER", "REVIEWER", "COMMIT"], rows)
    };
    text.extend(view.acceptance.as_ref().map(acceptance::rounds));
    if let Some(report) = &view.needs_decision {
        let _ = write!(text, "\n{}", decisions(&report.decisions));
    }
    text
}

/// How many nodes are named in a line.
const NAMED: usize = 8;

/// The counts, and the first nodes that are on their way.
pub fn in_a_line(snapshot: &Snapshot) -> String {
    let statuses =
        snapshot.state.tasks().map(|(id, task)| (task.key(), snapshot.overview.status(id)));
    let running = statuses.filter(|it| it.1.is_running()).take(NAMED);
    let running = Vec::from_iter(running.map(|(key, status)| format!("{key} {}", status.as_str())));
    format!(
        "{}{}{}",
        snapshot.summary(),
        if running.is_empty() { "" } else { ": " },
        running.join(", ")
    )
}

/// Where a complete delivery is, and how to take it.
pub fn delivered(snapshot: &Snapshot) -> String {
    if snapshot.state.policy().simulated {
        return "The mock delivery is complete. No command was run and nothing landed.".into();
    }
    let mut text = String::new();
    for target in snapshot.targets() {
        let Some(commit) = target.verified_commit else { continue };
        let but = if target.excused.is_empty() { "." } else { ", except:" };
        let branch = Vec::from_iter(target.remote.into_iter().chain([target.branch])).join("/");
        let _ = writeln!(text, "Every check passes on {branch} at {}{but}", commit.short());
        for excused in target.excused {
            let why = match excused.excuse {
                Excuse::CoverageThreshold => "only an earlier node's coverage threshold fails",
                Excuse::Superseded => "superseded",
                Excuse::Waived => "waived",
                _ => "excused",
            };
            let _ = writeln!(text, "  {} ({why})", excused.command);
        }
        if target.delivery_branch || target.remote.is_some() {
            let _ = writeln!(text, "To take it: git merge {}", quoted(&branch));
        }
    }
    text += &match text.is_empty() {
        true => "Every node was abandoned, so nothing landed.\n".into(),
        false => format!("For its receipt: {}\n", super::receipt::hint(snapshot)),
    };
    text.extend(usage(snapshot.state.spent()).map(|usage| format!("The agents used {usage}.")));
    text
}

pub fn summary(summary: &Summary) -> String {
    let name = ["title", "name"].into_iter().find_map(|key| summary.meta.get(key)?.as_str());
    let statuses = summary.nodes.by_status.iter();
    let statuses: Vec<_> = statuses.map(|(status, n)| format!("{n} {}", status.as_str())).collect();
    let waves =
        summary.topology.waves.iter().map(|(wave, nodes)| [wave.to_string(), nodes.join(", ")]);
    let edges = summary.topology.edges.iter().map(|(from, to)| format!("{from} -> {to}\n"));
    format!(
        "{}{} ({})\n\n{}\n{}",
        name.map(|name| format!("{name}: ")).unwrap_or_default(),
        count(summary.nodes.total, "node"),
        statuses.join(", "),
        table(["WAVE", "NODES"], waves),
        edges.collect::<String>(),
    )
}

pub fn followups(view: &Followups) -> String {
    if view.followups.is_empty() {
        return "No node has landed with a nit.".into();
    }
    let rows = view.followups.iter().map(|it| [it.followup_id.clone(), it.nit.replace('\n', " ")]);
    table(["FOLLOWUP", "NIT"], rows)
}

pub fn list(listed: &[Listed], dir: &Path) -> String {
    if listed.is_empty() {
        return format!("There is no manifest in {}.", dir.display());
    }
    let rows = listed.iter().map(|it| {
        let counts = it.progress;
        let done = format!("{}/{}", counts.done, counts.total);
        let converged = if counts.converged { "yes" } else { "no" }.into();
        let (running, blocked) = (counts.running.to_string(), counts.blocked.to_string());
        [it.path.display().to_string(), done, running, blocked, converged]
    });
    table(["MANIFEST", "DONE", "RUNNING", "BLOCKED", "CONVERGED"], rows)
}
