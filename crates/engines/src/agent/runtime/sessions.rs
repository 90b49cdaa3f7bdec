//! Following the session files in which some programs record usage as they go.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::answer::open_plain;

/// The agent can write the folder, so one look at it is bounded.
const MOST_ENTRIES: usize = 1000;
const MOST_BYTES: u64 = 64 << 20;

/// The `.jsonl` files under one folder, and how much of each has been read.
pub(super) struct Sessions {
    folder: Option<PathBuf>,
    read: HashMap<PathBuf, u64>,
}

impl Sessions {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, read: HashMap::new() }
    }

    /// Gives `take` each record that is new, and says whether there was any.
    pub fn follow(&mut self, mut take: impl FnMut(&Path, &Value)) -> bool {
        let (mut folders, mut entries, mut any) = (Vec::from_iter(self.folder.clone()), 0, false);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                entries += 1;
                let path = entry.path();
                if entries > MOST_ENTRIES {
                    return any;
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(path);
                } else if path.extension().is_some_and(|it| it == "jsonl") {
                    let offset = self.read.entry(path.clone()).or_default();
                    // What cannot be read now is tried again at the next look.
                    let _ = read_on(&path, offset, |record| {
                        any = true;
                        take(&path, record);
                    });
                }
            }
        }
        any
    }
}

fn read_on(path: &Path, offset: &mut u64, mut take: impl FnMut(&Value)) -> io::Result<()> {
    let mut file = open_plain(path)?;
    file.seek(SeekFrom::Start(*offset))?;
    let (mut lines, mut line) = (BufReader::new(file.take(MOST_BYTES)), Vec::new());
    while lines.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        *offset += line.len() as u64;
        serde_json::from_slice(&line).iter().for_each(&mut take);
        line.clear();
    }
    Ok(())
}
