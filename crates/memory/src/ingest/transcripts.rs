//! Claude Code's and Codex's transcripts. Only what was said is read, never a tool's input or
//! output, and all of it waits for a person's approval.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Ingested;
use super::prose::{CURE, DEAD_END, REASON, RULE, TRAP, kind_by, named_files};
use super::sections::{opening, passages};
use crate::code::Tree;
use crate::secrets::masked;
use crate::{Kind, Origin, Record, Result, Source, Store};

/// Before a transcript's path, names the mark that holds how many of its bytes have been read.
const MARK: &str = "ingest/transcript/";

/// A longer line is a tool's output or a picture.
const LONGEST_LINE: u64 = 4 << 20;

/// A session names its folder within so many lines.
const HEAD: usize = 50;

/// Where the transcripts of a repository's sessions are.
#[non_exhaustive]
pub struct Transcripts<'a> {
    /// Claude Code's folder, such as `~/.claude`.
    pub claude: Option<PathBuf>,
    /// Codex's, such as `~/.codex`.
    pub codex: Option<PathBuf>,
    /// The top of the repository. Only sessions that began in it count.
    pub top: &'a Path,
    /// Masks the secrets that only the caller knows.
    pub mask: &'a dyn Fn(&str) -> String,
}

impl<'a> Transcripts<'a> {
    /// With no agent's folder yet.
    pub fn new(top: &'a Path, mask: &'a dyn Fn(&str) -> String) -> Self {
        Self { claude: None, codex: None, top, mask }
    }
}

impl Transcripts<'_> {
    /// Reads what is new in them.
    pub fn ingest(&self, store: &mut Store, tree: &Tree, done: &mut Ingested) -> Result<()> {
        for (agent, path) in self.files() {
            let mark = format!("{MARK}{}", path.display());
            let read = store.mark(&mark)?.and_then(|it| it.parse().ok()).unwrap_or(0);
            match self.read(agent, &path, read, tree) {
                Ok(Some((records, end))) if end != read => store.write(|batch| {
                    done.transcripts += 1;
                    for record in records {
                        // A resumed session repeats what was said, and an approval must last.
                        if batch.get(&record.id)?.is_none() {
                            done.put(batch, record)?;
                        }
                    }
                    batch.set_mark(&mark, &end.to_string())
                })?,
                Ok(_) => {}
                Err(error) => done.skip(path.display().to_string(), error.to_string()),
            }
        }
        Ok(())
    }

    /// The files that may be this repository's.
    fn files(&self) -> Vec<(&'static str, PathBuf)> {
        // Claude Code names a folder after the session's, and shortens a long name.
        let letters =
            |path: &Path| path.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let ours: String = letters(self.top).chars().take(80).collect();
        let is_ours = |folder: &PathBuf| {
            folder.file_name().is_some_and(|it| letters(it.as_ref()).starts_with(&ours))
        };
        let folders =
            self.claude.iter().flat_map(|home| list(&home.join("projects"))).filter(is_ours);
        let claude = folders.flat_map(|folder| list(&folder)).map(|path| ("claude", path));

        let mut codex: Vec<PathBuf> = self.codex.iter().map(|home| home.join("sessions")).collect();
        // A year, a month, a day and a file.
        for _ in 0..4 {
            codex = codex.iter().flat_map(|folder| list(folder)).collect();
        }
        codex.extend(self.codex.iter().flat_map(|home| list(&home.join("archived_sessions"))));
        let all = claude.chain(codex.into_iter().map(|path| ("codex", path)));
        all.filter(|(_, path)| path.extension().is_some_and(|it| it == "jsonl") && path.is_file())
            .collect()
    }

    /// The records after the first `from` bytes, and where the last whole line ends. There is
    /// nothing for another project's session.
    fn read(
        &self,
        agent: &str,
        path: &Path,
        from: u64,
        tree: &Tree,
    ) -> io::Result<Option<(Vec<Record>, u64)>> {
        let mut file = BufReader::new(File::open(path)?);
        let mut head = std::iter::from_fn(|| line(&mut file).ok().flatten()).take(HEAD);
        let folder = head.find_map(|it| {
            Some(PathBuf::from(it["cwd"].as_str().or(it["payload"]["cwd"].as_str())?))
        });
        let is_nested = |folder: &Path| {
            folder.ancestors().take_while(|it| *it != self.top).any(|it| it.join(".git").exists())
        };
        if !folder.is_some_and(|it| it.starts_with(self.top) && !is_nested(&it)) {
            return Ok(None);
        }
        let from = if from <= file.get_ref().metadata()?.len() { from } else { 0 };
        let (mut records, mut end) = (Vec::new(), file.seek(SeekFrom::Start(from))?);
        let session = path.file_stem().unwrap_or_default().to_string_lossy();
        while let Some(entry) = line(&mut file)? {
            end = file.stream_position()?;
            for (by_person, text) in said(&entry) {
                let top = format!("{}/", self.top.display());
                let text = masked(&(self.mask)(text)).replace(&top, "");
                let source = Source::new("transcript", format!("{agent} {session}"));
                records.extend(lessons(&text, by_person, &source, tree));
            }
        }
        Ok(Some((records, end)))
    }
}

fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// The next whole line, which is null if it is too long or no JSON.
fn line(file: &mut impl BufRead) -> io::Result<Option<Value>> {
    let mut bytes = Vec::new();
    let length = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)?;
    if length as u64 == LONGEST_LINE && !bytes.ends_with(b"\n") {
        return file.skip_until(b'\n').map(|_| Some(Value::Null));
    }
    // The agent may be half way through the last line.
    let entry = serde_json::from_slice(&bytes).ok();
    Ok(entry.or(bytes.ends_with(b"\n").then_some(Value::Null)))
}

/// The texts in an entry of either agent's, and whether the person wrote them.
fn said(entry: &Value) -> Vec<(bool, &str)> {
    let is_added = entry["isMeta"] == true || entry["isCompactSummary"] == true;
    let message = match entry["type"].as_str() {
        Some("user" | "assistant") if !is_added => &entry["message"],
        Some("response_item") if entry["payload"]["type"] == "message" => &entry["payload"],
        _ => return Vec::new(),
    };
    let by_person = match message["role"].as_str() {
        Some("user") => true,
        Some("assistant") => false,
        _ => return Vec::new(),
    };
    let parts = message["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|part| part["text"].as_str());
    // Both agents pass their own context and the rule files as the person's words.
    let is_own = |text: &&str| {
        !(by_person && (text.trim_start().starts_with('<') || text.starts_with("# AGENTS.md")))
    };
    message["content"]
        .as_str()
        .into_iter()
        .chain(parts)
        .filter(is_own)
        .map(|text| (by_person, text))
        .collect()
}

fn lessons(text: &str, by_person: bool, source: &Source, tree: &Tree) -> Vec<Record> {
    let kinds = [
        (&DEAD_END, Kind::FailedApproach),
        (&CURE, Kind::Fix),
        (&TRAP, Kind::Gotcha),
        (&REASON, Kind::Decision),
        (&RULE, Kind::Invariant),
    ];
    let kinds = &kinds[..kinds.len() - usize::from(!by_person)];
    let lesson = |text: String| {
        let kind = kind_by(&text, kinds).filter(|_| text.len() >= 30)?;
        let mut record = Record::new(kind, Origin::Agent, &["transcript", &text], &opening(&text));
        (record.source, record.files) = (source.clone(), named_files(&text, tree));
        record.summary = text;
        Some(record)
    };
    passages(text, true).into_iter().filter_map(|passage| lesson(passage.text)).collect()
}
