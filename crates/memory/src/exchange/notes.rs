//! Records as linked notes, which Obsidian opens as a vault.

use std::collections::BTreeMap;
use std::fmt::Write;

use omac_evidence::report::plain;

use super::folder::{Names, Tree};
use super::markdown::{GENERATED, escaped, line, quoted};
use crate::{Freshness, Kind, Record, timestamp};

const HOME: &str = "Repository memory";

pub(super) fn tree(records: &[(Freshness, Record)]) -> Tree {
    let mut tree =
        Tree { folders: &["records", "files", "kinds"], records: records.len(), ..Tree::default() };
    // A link holds only a note's name, so no two notes share one.
    let mut names = Names::default();
    for name in Kind::ALL.map(Kind::as_str).into_iter().chain([HOME]) {
        names.unique(name.into(), name);
    }
    let mut kinds = BTreeMap::<Kind, Vec<String>>::new();
    let mut files = BTreeMap::<&str, (String, Vec<String>)>::new();
    for (freshness, record) in records {
        let name = names.unique(name_of(&record.title), &record.id);
        kinds.entry(record.kind).or_default().push(name.clone());
        let about = record.paths().map(|path| {
            let note = || (names.unique(name_of(&format!("about {path}")), path), Vec::new());
            let (file, records) = files.entry(path).or_insert_with(note);
            records.push(name.clone());
            file.clone()
        });
        let about: Vec<_> = about.collect();
        tree.files.insert(format!("records/{name}.md"), note(record, *freshness, &about));
    }
    for (path, (name, records)) in &files {
        tree.files.insert(format!("files/{name}.md"), index(path, &links(records)));
    }
    let mut home = String::new();
    for (kind, records) in &kinds {
        tree.files.insert(format!("kinds/{kind}.md"), index(kind.as_str(), &links(records)));
        let _ = writeln!(home, "- [[{kind}]]: {}", records.len());
    }
    if !files.is_empty() {
        let names: Vec<_> = files.into_values().map(|(name, _)| name).collect();
        let _ = write!(home, "\n## Files\n\n{}", links(&names));
    }
    tree.files.insert(format!("{HOME}.md"), index(HOME, &home));
    tree
}

/// What any file system and a link can hold of `title`. It has no dot, which would begin an extension.
fn name_of(title: &str) -> String {
    let name = line(&title.replace(|c: char| !(c.is_alphanumeric() || c == '-' || c == '_'), " "));
    name[..name.floor_char_boundary(100)].trim().into()
}

fn links(names: &[String]) -> String {
    let mut lines: Vec<_> = names.iter().map(|name| format!("- [[{name}]]\n")).collect();
    lines.sort();
    lines.dedup();
    lines.concat()
}

fn index(title: &str, list: &str) -> String {
    format!("---\nnote: {GENERATED}\n---\n\n# {}\n\n{list}", escaped(title))
}

fn note(record: &Record, freshness: Freshness, about: &[String]) -> String {
    let Record { id, kind, title, summary, details, source, .. } = record;
    let tags =
        record.tags.iter().map(|tag| name_of(tag).replace(' ', "-")).filter(|tag| !tag.is_empty());
    let mut text = format!(
        "---\nnote: {GENERATED}\nid: {}\nkind: {kind}\napproved: {}\nstale: {}\nupdated: {}\ntags: [{}]\n---\n\n# {}\n\n",
        quoted(id),
        record.is_trusted(),
        freshness.is_stale(),
        timestamp(record.updated_at),
        tags.map(|tag| quoted(&tag)).collect::<Vec<_>>().join(", "),
        escaped(title),
    );
    if !record.is_trusted() {
        text += "> An agent or an import wrote this, and no person has approved it.\n\n";
    }
    if freshness.is_stale() {
        text += "> Stale: the code that this cites has changed.\n\n";
    }
    for paragraph in summary.lines().map(escaped).filter(|it| !it.is_empty()) {
        let _ = write!(text, "{paragraph}\n\n");
    }
    if details != summary && !details.trim().is_empty() {
        // An indented block has no end that the text could forge.
        text.extend(plain(details).lines().map(|line| format!("    {line}\n")));
        text += "\n";
    }
    let source = escaped(&format!("{} {}", source.kind, source.reference));
    let _ = write!(text, "Kind: [[{kind}]]. Source: {source}\n\n{}", links(about));
    text.trim_end().to_owned() + "\n"
}
