//! Reading the files that an agent hands in. `-` is standard input.

use std::fs::File;
use std::io;
use std::path::Path;

use omac_evidence::answer::{self, Form};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::WorkError;
use crate::agent::answer::read_limited;

/// A flow's result, read so that an id such as `010` stays as it was typed.
#[derive(Deserialize, Serialize)]
struct Typed {
    id: String,
    status: Value,
    notes: Option<String>,
}

/// An answer in JSON or YAML.
pub(super) fn read_answer(file: &Path, most: usize) -> Result<Value, WorkError> {
    structure(&bytes(file, most)?, most)
}

/// The value of `key` in an answer: a document's text, or the flows' results.
pub(super) fn read_part(key: &str, file: &Path, most: usize) -> Result<Value, WorkError> {
    let (bytes, name) = (bytes(file, most)?, file.display());
    if bytes.len() > most {
        return Err(WorkError::invalid(format!("{name} is larger than {most} bytes: shorten it")));
    }
    if key == Form::Results.key() {
        return match yaml::<Vec<Typed>>(&bytes, most) {
            Ok(list) => Ok(json!(list)),
            Err(_) => structure(&bytes, most).map(|it| it.get(key).cloned().unwrap_or(it)),
        };
    }
    match str::from_utf8(&bytes) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(_) => Err(WorkError::invalid(format!("{name} is not in UTF-8: save it as that"))),
    }
}

fn bytes(file: &Path, most: usize) -> Result<Vec<u8>, WorkError> {
    let bytes = if file == "-" {
        read_limited(io::stdin(), most)
    } else {
        File::open(file).and_then(|file| read_limited(file, most))
    };
    bytes.map_err(|source| WorkError::Read { path: file.into(), source })
}

fn structure(bytes: &[u8], most: usize) -> Result<Value, WorkError> {
    match answer::parse_up_to(bytes, most) {
        Err(_) if bytes.len() <= most => yaml(bytes, most),
        json => json.map_err(WorkError::invalid),
    }
}

fn yaml<T: DeserializeOwned>(bytes: &[u8], most: usize) -> Result<T, WorkError> {
    let budget = serde_saphyr::budget! { max_events: 200_000, max_total_scalar_bytes: most };
    let options =
        serde_saphyr::options! { budget: budget, strict_booleans: true, with_snippet: false };
    serde_saphyr::from_slice_with_options(bytes, options)
        .map_err(|error| WorkError::invalid(format!("the file is neither JSON nor YAML: {error}")))
}
