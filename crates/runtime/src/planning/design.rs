//! Reading a design that a person wrote: one file, or a folder of them.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::goal::MOST_GOAL_BYTES;
use crate::{Error, Result};

/// The most entries that a folder may have, at any depth.
const MOST_ENTRIES: usize = 10_000;
/// Files that are meant as text, so that one in another encoding is not passed over like a picture.
const TEXT_ENDINGS: [&str; 8] = ["md", "markdown", "txt", "rst", "adoc", "yaml", "yml", "json"];
const NOT_TEXT: &str = "save it as UTF-8 text";

fn unusable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::Request(format!("cannot take {} as a document: {why}", path.display()))
}

fn too_long(path: &Path) -> Error {
    unusable(path, format_args!("it has over {} MiB of text; shorten it", MOST_GOAL_BYTES >> 20))
}

/// The text of a file, or that of each text file in a folder under its name.
pub(crate) fn read(path: &Path) -> Result<String> {
    let mut all = String::new();
    if !path.is_dir() {
        all = text(path)?.ok_or_else(|| unusable(path, NOT_TEXT))?;
    }
    for file in if path.is_dir() { files(path)? } else { Vec::new() } {
        let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
        let text = text(&file)?;
        if text.is_none() && TEXT_ENDINGS.iter().any(|it| ending == *it) {
            return Err(unusable(&file, NOT_TEXT));
        }
        if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
            let name = file.strip_prefix(path).unwrap_or(&file).display();
            all += &format!("<!-- {name} -->\n\n{}\n\n", text.trim_end());
        }
        if all.len() > MOST_GOAL_BYTES {
            return Err(too_long(path));
        }
    }
    if all.trim().is_empty() { Err(unusable(path, "it holds no text")) } else { Ok(all) }
}

/// The files under `path`, in order. Hidden ones and links are left out.
fn files(path: &Path) -> Result<Vec<PathBuf>> {
    let (mut open, mut found, mut seen) = (vec![path.to_owned()], Vec::new(), 0);
    while let Some(folder) = open.pop() {
        for entry in fs::read_dir(&folder).map_err(|error| unusable(&folder, error))?.flatten() {
            seen += 1;
            match entry.file_type() {
                _ if seen > MOST_ENTRIES => {
                    return Err(unusable(path, format_args!("it has over {MOST_ENTRIES} files")));
                }
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                Ok(kind) if kind.is_dir() => open.push(entry.path()),
                Ok(kind) if kind.is_file() => found.push(entry.path()),
                _ => {}
            }
        }
    }
    found.sort();
    Ok(found)
}

/// A file's text without what depends on how it was saved, or `None` if it is not text.
fn text(path: &Path) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_GOAL_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| unusable(path, error))?;
    if bytes.contains(&0) {
        return Ok(None);
    }
    if bytes.len() > MOST_GOAL_BYTES {
        return Err(too_long(path));
    }
    let text = String::from_utf8(bytes).ok();
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
}
