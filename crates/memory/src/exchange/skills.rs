//! Records as Agent Skills: one `SKILL.md` for each part of the repository.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::folder::{Names, Tree};
use super::markdown::{GENERATED, cut, escaped, line, quoted};
use crate::{Freshness, Kind, Origin, Record};

/// The most characters in a skill's description, by the specification.
const DESCRIPTION: usize = 1024;
/// About how many bytes of records an agent loads with a skill. The rest are in a file beside it.
const LOADED: usize = 16_000;

pub(super) fn tree(records: &[(Freshness, Record)]) -> Tree {
    let mut tree = Tree { folders: &["omac-lessons"], ..Tree::default() };
    let mut areas = BTreeMap::<String, Vec<&Record>>::new();
    for (_, record) in
        records.iter().filter(|(freshness, record)| !freshness.is_stale() && teaches(record))
    {
        areas.entry(area(record)).or_default().push(record);
        tree.records += 1;
    }
    let mut names = Names::default();
    for (area, mut records) in areas {
        records.sort_by_key(|record| Reverse(record.updated_at));
        let words = format!("omac lessons {}", cut(&area, 40)).to_ascii_lowercase();
        let name =
            line(&words.replace(|c: char| !c.is_ascii_alphanumeric(), " ")).replace(' ', "-");
        let name = names.unique(name, &area);
        let (mut loaded, mut more) = (String::new(), String::new());
        for record in &records {
            let full = loaded.len() >= LOADED || loaded.lines().count() > 400;
            *(if full { &mut more } else { &mut loaded }) += &entry(record);
        }
        if !more.is_empty() {
            loaded += "\nOlder ones are in [references/more.md](references/more.md).\n";
            tree.files.insert(
                format!("{name}/references/more.md"),
                format!("<!-- {GENERATED} -->\n{more}"),
            );
        }
        let (subject, when) = match area.as_str() {
            "" => ("this repository".into(), "Use it".into()),
            area => (area.to_owned(), "Use it before changing files there, and".to_owned()),
        };
        let titles: Vec<_> = records.iter().take(40).map(|record| line(&record.title)).collect();
        let description = format!(
            "Dead ends, decisions and traps that are known about {}. {when} for tasks that touch on: {}",
            cut(&subject, 200),
            titles.join("; ")
        );
        // Some agents refuse a description with a tag in it, and some end the front matter at any `---`.
        let description = description.replace(['<', '>', '`'], " ").replace("---", "—");
        let skill = format!(
            "---\nname: {name}\nmetadata:\n  note: {GENERATED}\ndescription: {}\n---\n\n# What is known about {}\n{loaded}",
            quoted(cut(&description, DESCRIPTION)),
            escaped(&subject)
        );
        tree.files.insert(format!("{name}/SKILL.md"), skill);
    }
    tree
}

/// An agent loads a skill as a prompt. It can read the docs and the history for itself.
fn teaches(record: &Record) -> bool {
    let plain_to_see =
        matches!(record.kind, Kind::DocFact | Kind::Hotspot | Kind::GitPattern | Kind::Fix);
    record.is_trusted() && !(record.origin == Origin::Repository && plain_to_see)
}

/// The first two folders of the first path that it cites.
fn area(record: &Record) -> String {
    let cited = record.files.first().map(|cite| match Path::new(&cite.path) {
        folder if cite.versions.is_empty() && folder.extension().is_none() => folder,
        file => file.parent().unwrap_or(file),
    });
    cited
        .into_iter()
        .flatten()
        .take(2)
        .map(|part| part.to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}

/// All of it is escaped and none is in a code block, since Claude Code runs what a skill marks as a command.
fn entry(record: &Record) -> String {
    let mut text = format!("\n## {}\n", escaped(&record.title));
    let details = Some(&record.details).filter(|details| **details != record.summary);
    let files = Some(record.paths().collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
    let facts = format!(
        "Kind: {}.{}",
        record.kind,
        files.map(|it| format!(" Files: {it}")).unwrap_or_default()
    );
    for part in [&record.summary].into_iter().chain(details).chain([&facts]) {
        text.extend(
            Some(escaped(cut(part, 2000)))
                .filter(|it| !it.is_empty())
                .map(|it| format!("\n{it}\n")),
        );
    }
    text
}
