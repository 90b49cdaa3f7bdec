//! A file as a bag of terms. Only their hashes are kept, so the index holds none of its text.

use std::collections::HashMap;

use crate::words::terms;

/// The hash of a term.
pub(super) type Term = u32;

/// A longer run of ASCII letters and digits is data.
const LONGEST_RUN: usize = 96;

/// The bytes of an entry: a term, then its count in seven bits and [`DEFINED`].
const ENTRY: usize = 5;
const DEFINED: u8 = 0x80;

/// FNV-1a, which no release of Rust can change.
fn wide_hash(bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

pub(super) fn hash(bytes: &[u8]) -> u32 {
    let wide = wide_hash(bytes);
    (wide ^ (wide >> 32)) as u32
}

/// Splits text into terms, and each distinct word only once.
#[derive(Debug, Default)]
pub(super) struct Splitter(HashMap<u64, Box<[Term]>>);

impl Splitter {
    /// Adds the terms of `text` to `all`.
    pub fn split(&mut self, text: &[u8], all: &mut Vec<Term>) {
        for run in text.split(|byte| !is_in_word(*byte)).filter(|run| run.len() > 1) {
            let split =
                || terms(&String::from_utf8_lossy(run)).into_iter().map(|it| hash(it.as_bytes()));
            if run.len() <= LONGEST_RUN {
                all.extend(&*self.0.entry(wide_hash(run)).or_insert_with(|| split().collect()));
            } else if !run.is_ascii() {
                all.extend(split());
            }
        }
    }

    /// The terms of `text`, sorted, each once.
    pub fn distinct(&mut self, text: &str) -> Vec<Term> {
        let mut all = Vec::new();
        self.split(text.as_bytes(), &mut all);
        all.sort_unstable();
        all.dedup();
        all
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..)
}

/// How many terms a file has, then its sorted entries. It is empty for a file that is skipped.
#[derive(Debug, Default)]
pub(super) struct Content(Vec<u8>);

/// How a file has a term.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub times: u8,
    /// It is in the name of something that the file defines.
    pub defined: bool,
}

impl Content {
    pub fn of(text: &[u8], splitter: &mut Splitter) -> Self {
        let (mut all, mut defined) = (Vec::new(), Vec::new());
        splitter.split(text, &mut all);
        for name in text.split(|byte| *byte == b'\n').filter_map(defined_by) {
            splitter.split(name, &mut defined);
        }
        all.sort_unstable();
        defined.sort_unstable();
        let mut data = Vec::from((all.len() as u32).to_be_bytes());
        for same in all.chunk_by(Term::eq) {
            let flag = if defined.binary_search(&same[0]).is_ok() { DEFINED } else { 0 };
            data.extend(same[0].to_be_bytes());
            data.push(same.len().min(usize::from(!DEFINED)) as u8 | flag);
        }
        Self(data)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_text(&self) -> bool {
        !self.0.is_empty()
    }

    /// How many terms it has, with repeats.
    pub fn length(&self) -> f32 {
        self.0.first_chunk().map_or(0, |length| u32::from_be_bytes(*length)) as f32
    }

    pub fn find(&self, term: Term) -> Option<Use> {
        let (entries, _) = self.0.get(4..)?.as_chunks::<ENTRY>();
        let term_of = |[a, b, c, d, _]: &[u8; ENTRY]| Term::from_be_bytes([*a, *b, *c, *d]);
        let last = entries[entries.binary_search_by_key(&term, term_of).ok()?][ENTRY - 1];
        Some(Use { times: last & !DEFINED, defined: last & DEFINED != 0 })
    }
}

impl From<Vec<u8>> for Content {
    fn from(data: Vec<u8>) -> Self {
        Self(data)
    }
}

/// The name that a line defines, by its first words. Parsing every file would take ten times as
/// long, and this serves languages that there is no parser for.
fn defined_by(line: &[u8]) -> Option<&[u8]> {
    let (mut rest, mut is_member) = (line.trim_ascii_start(), false);
    loop {
        let word = first_word(rest);
        let after = rest[word.len()..].trim_ascii_start();
        let past =
            |end: u8| Some(after[after.iter().position(|it| *it == end)? + 1..].trim_ascii());
        rest = match word {
            // Go's receivers and Rust's `pub(crate)`.
            b"func" if after.starts_with(b"(") => return past(b')').map(first_word),
            b"pub" if after.starts_with(b"(") => past(b')')?,
            b"const" if line.starts_with(b"export") => return Some(first_word(after)),
            b"fn" | b"def" | b"func" | b"fun" | b"function" | b"class" | b"struct" | b"enum"
            | b"trait" | b"interface" | b"type" | b"record" => return Some(first_word(after)),
            b"pub" | b"export" | b"default" | b"async" | b"unsafe" | b"abstract" | b"static"
            | b"final" | b"declare" | b"const" => after,
            b"public" | b"private" | b"protected" => {
                is_member = true;
                after
            }
            _ => {
                let head =
                    is_member.then(|| rest.split(|byte| matches!(byte, b'(' | b'=')).next())??;
                return head.trim_ascii_end().rsplit(|byte| *byte == b' ').next();
            }
        };
    }
}

fn first_word(text: &[u8]) -> &[u8] {
    text.split(|byte| !is_in_word(*byte)).next().unwrap_or_default()
}
