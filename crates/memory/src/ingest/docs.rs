//! Docs and agents' rule files.

use std::collections::BTreeMap;

use omac_evidence::integrity::belongs_to_tests;

use super::Ingested;
use super::prose::{CHECK, REASON, RULE, TRAP, kind_by, named_files};
use super::sections::{Passage, opening, passages};
use crate::code::{File, LARGEST_FILE, Repository, Tree, skip};
use crate::secrets::masked;
use crate::{Cite, Kind, Origin, Record, Result, Source, Store, Version};

/// Before a doc's path, names the mark that holds the key of what was read.
const MARK: &str = "ingest/doc/";

const RULE_FILES: [&str; 8] = [
    "agents.md",
    "agent.md",
    "claude.md",
    "gemini.md",
    "copilot-instructions.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
];
const RULE_FOLDERS: [&str; 5] = [
    ".cursor/rules/",
    ".claude/rules/",
    ".clinerules/",
    ".windsurf/rules/",
    ".github/instructions/",
];

/// Prose that says nothing of how the code is now.
const NOT_DOCS: &str = "authors changelog changelogs changes code_of_conduct contributors copying history \
    issue_template licence license news notice pull_request_template release-notes releases";

/// Reads the docs of `tree` that are new or have changed, and removes the records of those that are
/// gone.
pub fn docs(
    store: &mut Store,
    repository: &impl Repository,
    tree: &Tree,
    done: &mut Ingested,
) -> Result<()> {
    let mut read: BTreeMap<String, String> = store.marks(MARK)?.into_iter().collect();
    let docs = tree.files.iter().filter(|file| is_doc(&file.path));
    let is_new =
        |file: &&File| read.remove(&format!("{MARK}{}", file.path)).as_ref() != Some(&file.key);
    let new: Vec<&File> = docs.filter(is_new).collect();
    if new.is_empty() && read.is_empty() {
        return Ok(());
    }
    store.write(|batch| {
        for mark in read.keys() {
            done.replace(batch, ("doc", &format!("{}#", &mark[MARK.len()..])), Vec::new())?;
            batch.remove_mark(mark)?;
        }
        for file in new {
            let (mark, found) = (format!("{MARK}{}", file.path), records(repository, file, tree));
            match &found {
                Ok(_) => {
                    done.docs += 1;
                    batch.set_mark(&mark, &file.key)?;
                }
                Err(reason) => {
                    done.skip(&file.path, reason);
                    batch.remove_mark(&mark)?;
                }
            }
            done.replace(batch, ("doc", &format!("{}#", file.path)), found.unwrap_or_default())?;
        }
        Ok(())
    })
}

fn is_rule_file(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    RULE_FILES.contains(&path.rsplit('/').next().unwrap_or_default())
        || (skip::is_prose(&path) && RULE_FOLDERS.iter().any(|folder| path.contains(folder)))
}

fn is_doc(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    let is_readme =
        lower.rsplit('/').next().is_some_and(|name| matches!(name, "readme" | "readme.txt"));
    let is_prose = match lower.ends_with(".txt") {
        true => {
            (lower.starts_with("doc/") || lower.starts_with("docs/"))
                && !lower.contains("requirements")
        }
        false => skip::is_prose(path),
    };
    let is_other = |part: &str| {
        let stem = part.split('.').next().unwrap_or_default();
        // Agents' skills and commands are instructions for one occasion.
        (part.starts_with('.') && part != ".github")
            || NOT_DOCS.split_whitespace().any(|it| it == stem)
    };
    let is_fixture = || belongs_to_tests(path) && !lower.ends_with("readme.md");
    (is_rule_file(path)
        || ((is_readme || is_prose) && !lower.split('/').any(is_other) && !is_fixture()))
        && !skip::by_path(path)
}

/// The records of a doc, or why it cannot be read.
fn records(repository: &impl Repository, file: &File, tree: &Tree) -> Result<Vec<Record>, String> {
    let too_large = || format!("it cannot be read, or is over {} MiB", LARGEST_FILE >> 20);
    let bytes = repository.read(file).ok_or_else(too_large)?;
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("it is not UTF-8; save it as UTF-8")?;
    if skip::by_content(&file.path, &bytes) {
        return Ok(Vec::new());
    }
    // A secret that was cut in two would not be recognised.
    let text = masked(&plain(text));
    let (path, rules) = (file.path.as_str(), is_rule_file(&file.path));
    let cite = Cite::at(path, Version::of(Some(&bytes)));
    let least = if rules { 8 } else { 20 };
    let says_something =
        |it: &Passage| it.text.matches(char::is_alphanumeric).map(str::len).sum::<usize>() >= least;
    let record = |Passage { headings, text }| {
        let text: String =
            text.strip_prefix("- ").or(text.strip_prefix("* ")).unwrap_or(&text).into();
        let heading = headings.last().map_or("", String::as_str);
        let kind = kind_of(path, &headings.join("\n"), &text);
        let title = match &headings[..] {
            [.., outer, inner] if !rules => format!("{outer}: {inner}"),
            [only] if !rules && !only.trim().is_empty() => only.clone(),
            _ => opening(&text),
        };
        let mut record =
            Record::new(kind, Origin::Repository, &["doc", path, heading, &text], &title);
        record.source = Source::new("doc", format!("{path}#{heading}"));
        record.files = [cite.clone()].into_iter().chain(named_files(&text, tree)).collect();
        record.tags = headings
            .iter()
            .filter(|it| !title.contains(*it))
            .map(|it| Record::title_of(it))
            .collect();
        record.summary = text;
        record
    };
    Ok(passages(&text, rules).into_iter().filter(says_something).map(record).collect())
}

/// `text` however it was saved.
fn plain(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\u{a0}', " ");
    text.split(['\n', '\r']).flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn kind_of(path: &str, headings: &str, text: &str) -> Kind {
    let folders = path.to_ascii_lowercase();
    let is_decision =
        folders.split(['/', '.']).any(|it| matches!(it, "adr" | "adrs" | "decisions"));
    let by_words = [(&RULE, Kind::Invariant), (&REASON, Kind::Decision), (&TRAP, Kind::Gotcha)];
    let kind = (is_decision.then_some(Kind::Decision))
        .or_else(|| kind_by(headings, &by_words[1..]))
        .or_else(|| kind_by(text, &by_words))
        .unwrap_or(if is_rule_file(path) { Kind::Invariant } else { Kind::DocFact });
    if kind == Kind::Invariant && CHECK.in_text(text) { Kind::ValidationRule } else { kind }
}
