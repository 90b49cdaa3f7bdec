//! Reading the `.agent-memory/` format, version 1.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::folder::{MOST_BYTES, content, held, list};
use super::{CARRIED, SOURCES, UNPROMOTED, tasks};
use crate::mention::Mention;
use crate::{
    Batch, Cite, Error, Files, Kind, Millis, Origin, Put, Record, Result, Source, Store, secrets,
};

/// How many bad files are named.
const NAMED: usize = 10;

/// What an import did, in records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// New ones.
    pub added: usize,
    /// Those that replaced an earlier text.
    pub updated: usize,
    /// Those that the store had.
    pub unchanged: usize,
    /// Those that were left out, since a person has forgotten them.
    pub forgotten: usize,
    /// The ids of those that were left out, since they would have replaced an approved record.
    pub protected: Vec<String>,
}

/// The fields that every memory must have.
#[derive(Deserialize)]
struct Memory {
    id: String,
    kind: Kind,
    title: String,
    summary: String,
    details: String,
    tags: Vec<String>,
    source_type: String,
    source_ref: String,
    confidence: f64,
    #[serde(rename = "feedback_score")]
    _feedback_score: f64,
    created_at: String,
    updated_at: String,
    staleness: Option<String>,
    omac: Option<Ours>,
}

/// What omac's own export adds.
#[derive(Deserialize)]
struct Ours {
    kind: Kind,
    source_type: String,
    files: Vec<Cite>,
}

/// One file, read.
#[derive(Default)]
struct Parsed {
    records: Vec<Record>,
    /// What is kept of it to be written back, if that is not its one record.
    carried: Option<String>,
}

/// Says what is wrong with a file.
pub(super) type Checked<T> = std::result::Result<T, String>;

impl Store {
    /// Takes in the export in `folder`, or in its `.agent-memory`: all of it, or nothing if a file
    /// is not valid. Whatever it says of itself, no record is approved.
    pub fn import(&mut self, folder: &Path, files: &dyn Files) -> Result<Imported> {
        let places = [folder.join(".agent-memory"), folder.into()];
        let root =
            places.into_iter().find(|it| it.join("manifest.json").exists()).ok_or_else(|| {
                let what = if folder.exists() { "has no manifest.json" } else { "does not exist" };
                Error::Invalid(format!(
                    "{} {what}; name an `.agent-memory` folder",
                    folder.display()
                ))
            })?;
        let (mut read, mut faults, mut ids) = (Vec::new(), Vec::new(), HashMap::new());
        for path in paths(&root)? {
            let name = path.strip_prefix(&root).unwrap_or(&path).to_string_lossy().into_owned();
            let bytes = content(&path)?;
            let bytes =
                bytes.ok_or(format!("it is not a plain file of at most {} MiB", MOST_BYTES >> 20));
            let parsed = bytes.and_then(|bytes| Ok((parse(&name, &bytes, files)?, held(&bytes))));
            let parsed = parsed.and_then(|(parsed, held)| {
                for record in &parsed.records {
                    record.check().map_err(|error| error.to_string())?;
                    let first = name
                        .starts_with("memories")
                        .then(|| ids.insert(record.id.clone(), name.clone()));
                    if let Some(first) = first.flatten() {
                        return Err(format!("the id `{}` is also that of {first}", record.id));
                    }
                }
                Ok((parsed, held))
            });
            match parsed {
                Ok((parsed, held)) => read.push((name, parsed, held)),
                Err(why) => {
                    faults.push(format!("{}: {why}", path.display()));
                    // The other files of an unknown version mean nothing.
                    if name == "manifest.json" {
                        break;
                    }
                }
            }
        }
        if !faults.is_empty() {
            let more = Some(faults.len().saturating_sub(NAMED)).filter(|more| *more > 0);
            faults.truncate(NAMED);
            faults.extend(more.map(|more| format!("and {more} more")));
            let faults = faults.join("\n  ");
            return Err(Error::Invalid(format!(
                "nothing was imported; mend or remove these files:\n  {faults}"
            )));
        }
        self.write(|batch| {
            let mut imported = Imported::default();
            for (name, Parsed { records, carried }, held) in read {
                let protected = imported.protected.len();
                records.into_iter().try_for_each(|record| imported.put(batch, record))?;
                carried
                    .map_or(Ok(()), |text| batch.set_mark(&format!("{CARRIED}{name}"), &text))?;
                if imported.protected.len() == protected {
                    batch.set_mark(&held, "")?;
                }
            }
            Ok(imported)
        })
    }
}

impl Imported {
    fn put(&mut self, batch: &mut Batch<'_>, mut record: Record) -> Result<()> {
        // Importing it again is no sign that it is still true.
        if let Some(old) = batch.get(&record.id)?.filter(|old| old.reads_like(&record))
            && record.updated_at <= old.updated_at
        {
            record.files = old.files;
        }
        let id = record.id.clone();
        match batch.put(record)? {
            Put::Added => self.added += 1,
            Put::Updated => self.updated += 1,
            Put::Unchanged => self.unchanged += 1,
            Put::Forgotten => self.forgotten += 1,
            Put::Protected => self.protected.push(id),
        }
        Ok(())
    }
}

/// The export's files, its manifest first.
fn paths(root: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = ["memories", "tasks", "skills"].map(|name| root.join(name)).to_vec();
    folders.extend(list(&folders[0])?);
    let mut paths = vec![root.join("manifest.json")];
    for folder in folders {
        // A hidden file is an editor's or the system's.
        let is_json = |name: &str| name.to_lowercase().ends_with(".json") && !name.starts_with('.');
        let found = list(&folder)?.into_iter();
        paths.extend(
            found.filter(|path| is_json(&path.file_name().unwrap_or_default().to_string_lossy())),
        );
    }
    paths.extend(Some(root.join("compiled/latest-brief.md")).filter(|path| path.exists()));
    Ok(paths)
}

fn parse(name: &str, bytes: &[u8], files: &dyn Files) -> Checked<Parsed> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; save it as that")?;
    let text = text.trim_start_matches('\u{feff}');
    if name.starts_with("compiled") {
        return Ok(Parsed { carried: Some(secrets::masked(text)), ..Parsed::default() });
    }
    let mut json: Value =
        serde_json::from_str(text).map_err(|it| format!("it is not JSON: {it}"))?;
    secrets::mask_json(&mut json);
    let records = match name.split('/').next() {
        Some("memories") => {
            return Ok(Parsed { records: vec![memory(json, files)?], carried: None });
        }
        Some("tasks") => tasks::of_task(&json)?,
        Some("skills") => vec![tasks::of_skill(&json)?],
        _ if json["version"] == "1" || json["version"] == 1 => Vec::new(),
        _ => {
            return Err(format!("its `version` is {}, and this omac reads \"1\"", json["version"]));
        }
    };
    Ok(Parsed { records, carried: Some(json.to_string()) })
}

fn memory(mut file: Value, files: &dyn Files) -> Checked<Record> {
    let fields =
        file.get_mut("memory").and_then(Value::as_object_mut).ok_or("it has no `memory` object")?;
    let it = Memory::deserialize(&*fields).map_err(|error| blame(fields, &error))?;
    if !SOURCES.contains(&&*it.source_type) {
        return Err(format!(
            "`source_type` is `{}`, and must be one of {}",
            it.source_type,
            SOURCES.join(", ")
        ));
    }
    if !(0.0..=1.0).contains(&it.confidence) {
        return Err(format!("`confidence` is {}, and must be from 0 to 1", it.confidence));
    }
    let outdated = match it.staleness.as_deref() {
        None | Some("fresh" | "unanchored") => false,
        Some("stale" | "orphaned") => true,
        Some(other) => {
            return Err(format!(
                "`staleness` is `{other}`, and must be fresh, stale, orphaned or unanchored"
            ));
        }
    };
    fields
        .retain(|key, _| !["id", "kind", "title", "summary", "details", "tags"].contains(&&**key));
    let reference = it.source_ref.trim_start_matches(UNPROMOTED);
    let ours = it.omac.unwrap_or_else(|| {
        // What the history shows stays true when the file changes again.
        let cite =
            |path| if it.source_type == "git" { Cite::any(path) } else { Cite::now(path, files) };
        let places = reference.split('|').filter_map(|it| it.split([':', '#']).next());
        let cites = places.map(|it| it.trim().trim_start_matches("./")).map(cite);
        let is_path = |it: &Cite| {
            !it.path.contains(' ') && (it.path.contains('/') || Mention::all(&it.path).count() == 1)
        };
        let files = cites.filter(|it| !it.versions.is_empty() || is_path(it)).collect();
        Ours { kind: it.kind, source_type: it.source_type.clone(), files }
    });
    Ok(Record {
        id: it.id,
        title: it.title,
        summary: it.summary,
        details: it.details,
        tags: it.tags,
        files: ours.files,
        source: Source::new(ours.source_type, reference),
        outdated,
        created_at: time(&it.created_at).ok_or("`created_at` is no time in ISO 8601")?,
        updated_at: time(&it.updated_at).ok_or("`updated_at` is no time in ISO 8601")?,
        extra: serde_json::from_value(file).unwrap_or_default(),
        ..Record::blank(ours.kind, Origin::Import)
    })
}

/// Serde names a field that is missing, but not one that is wrong. That one gives the error alone.
fn blame(fields: &Map<String, Value>, error: &serde_json::Error) -> String {
    let said = error.to_string();
    let culprit = fields.iter().filter(|_| !said.starts_with("missing")).find(|(key, value)| {
        let alone = Map::from_iter([((*key).clone(), (*value).clone())]);
        Memory::deserialize(&alone).is_err_and(|it| it.to_string() == said)
    });
    culprit.map_or(said.clone(), |(key, _)| format!("`{key}`: {said}"))
}

/// A time with no zone is in UTC.
pub(super) fn time(text: &str) -> Option<Millis> {
    let civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let at: jiff::Timestamp = text.parse().ok().or_else(civil)?;
    Some(at.as_millisecond().max(0).cast_unsigned())
}
