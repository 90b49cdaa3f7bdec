//! A query's text as the things that a record may share with it.

use std::collections::{HashMap, HashSet};

use omac_evidence::report::plain;

use super::rarity::{is_filler, weight};
use crate::mention::Mention;
use crate::words::{Word, is_unspaced, words};
use crate::{Result, Store, is_boilerplate};

/// How many bytes count of each end of a long text. Errors are told first or last.
const END: usize = 12 << 10;

/// A term of the query.
pub(super) struct Term {
    pub text: String,
    /// How many records have it.
    pub records: u64,
    pub weight: f64,
}

/// A word, a part of an identifier, a Chinese character or a file.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    /// A record has the unit if it has either of these terms. They may be the same.
    pub terms: [usize; 2],
    pub weight: f64,
    /// For the halves of a name such as `GitHub`, which count as one word, the term for both.
    pub name: Option<usize>,
    is_character: bool,
}

impl Unit {
    fn of(terms: [usize; 2], weight: f64) -> Self {
        Self { terms, weight, name: None, is_character: false }
    }
}

/// A query's text, taken apart.
#[derive(Default)]
pub(super) struct Ask {
    pub terms: Vec<Term>,
    /// Each term's place among those.
    pub places: HashMap<String, usize>,
    /// The units of all of it, each once.
    pub whole: Vec<Unit>,
    /// Those of each line or sentence.
    pub lines: Vec<Vec<Unit>>,
    /// How many records there are.
    pub records: u64,
    /// It is a program's output.
    is_output: bool,
}

impl Ask {
    pub fn new(text: &str, store: &Store) -> Result<Self> {
        let mut ask = Self { records: store.count()?, ..Self::default() };
        let (first, rest) = text.split_at(text.floor_char_boundary(END));
        let cut = rest.ceil_char_boundary(rest.len().saturating_sub(END));
        let text = plain(&[first, if cut > 0 { "\n" } else { "" }, &rest[cut..]].concat());
        let mut seen = HashSet::new();
        let (usual, own): (Vec<_>, Vec<_>) = text.lines().partition(|line| is_boilerplate(line));
        ask.is_output = !usual.is_empty() || text.contains("(most recent call last)");
        let lines = if own.is_empty() { usual } else { own }.into_iter();
        let lines = lines.flat_map(|line| line.split('。')).flat_map(|line| line.split(". "));
        for line in lines.flat_map(|line| line.split("? ")).filter(|line| seen.insert(*line)) {
            let units = distinct(ask.units(line, store)?);
            ask.lines.extend(Some(units).filter(|units| !units.is_empty()));
        }
        ask.whole = distinct(ask.lines.concat());
        ask.widen_lone_character(store)?;
        Ok(ask)
    }

    /// Whether it asks no more than "why is this file so".
    pub fn has_no_subject(&self) -> bool {
        let vague = ["file", "code", "folder", "directori", "modul", "write", "exist", "文件"];
        self.terms.iter().all(|term| is_filler(&term.text) || vague.contains(&&*term.text))
    }

    fn units(&mut self, line: &str, store: &Store) -> Result<Vec<Unit>> {
        // Of a path, the words of the file's name count, and the file itself. Its folders are noise.
        let (mut units, mut text, mut at) = (Vec::new(), String::new(), 0);
        for (place, file) in Mention::all(line) {
            text.extend([&line[at..place.start], file.stem()]);
            at = place.end;
            let [name, tail] = file.terms();
            let tail = self.term(tail, store)?;
            let name = if file.is_conventional() { tail } else { self.term(name, store)? };
            units.push(Unit::of([tail, name], self.terms[tail].weight));
        }
        for Word { parts, whole } in words(&(text + &line[at..])) {
            let chinese = parts.first().is_some_and(|part| part.starts_with(is_unspaced));
            let parts =
                parts.into_iter().map(|part| self.term(part, store)).collect::<Result<Vec<_>>>()?;
            match whole.map(|whole| self.term(whole, store)).transpose()? {
                _ if chinese => units.extend(self.characters(&parts)),
                whole => self.word(&parts, whole, &mut units),
            }
        }
        Ok(units)
    }

    /// A character is shared if either pair that it stands in is. The commoner of those is more
    /// likely to be a word, and gives it half of its weight.
    fn characters(&self, pairs: &[usize]) -> impl Iterator<Item = Unit> {
        // A run of two characters is one pair, and one unit of its full weight.
        let (units, share) = if pairs.len() == 1 { (1, 1.0) } else { (pairs.len() + 1, 0.5) };
        (0..units).map(move |at| {
            let terms = [pairs[at.saturating_sub(1)], pairs[at.min(pairs.len() - 1)]];
            let weight = self.terms[terms[0]].weight.min(self.terms[terms[1]].weight);
            Unit { terms, weight: weight * share, name: None, is_character: true }
        })
    }

    fn word(&self, parts: &[usize], whole: Option<usize>, units: &mut Vec<Unit>) {
        let weights = || parts.iter().map(|part| self.terms[*part].weight);
        // An identifier's parts go together, so they say little more than the rarest of them.
        let sum: f64 = weights().sum();
        let total = sum.min(1.5 * weights().fold(0.0, f64::max));
        for &part in parts {
            let Term { text, records, weight } = &self.terms[part];
            // Numbers, hashes and times differ from run to run, so their absence says nothing.
            let digits = text.bytes().filter(u8::is_ascii_digit).count();
            let noise =
                text.len() == 1 || digits * 2 > text.len() || (digits > 3 && text.len() > 6);
            if !noise || *records > 0 {
                // Nor does sharing one say much, if it is short or a program has counted it.
                let counted = self.is_output && text.starts_with(|c: char| c.is_ascii_digit());
                let by_chance = noise && (text.len() < 3 || counted);
                let weight = weight * total / sum * if by_chance { 0.1 } else { 1.0 };
                let name = whole.filter(|_| parts.len() == 2);
                units.push(Unit { name, ..Unit::of([part, whole.unwrap_or(part)], weight) });
            }
        }
        // All of it may be rarer than its parts, as `ChunkLoadError` is.
        let known =
            whole.filter(|it| self.terms[*it].records > 0 && self.terms[*it].weight > total);
        units.extend(known.map(|it| Unit::of([it; 2], self.terms[it].weight - total)));
    }

    /// The index has pairs of characters, so a query of one character stands for the pairs with it.
    fn widen_lone_character(&mut self, store: &Store) -> Result<()> {
        let [Term { text, .. }] = &self.terms[..] else { return Ok(()) };
        if text.chars().count() == 1 && text.starts_with(is_unspaced) {
            let sql = "SELECT term FROM terms WHERE term >= char(12353) AND instr(term, ?1)
                       ORDER BY records DESC LIMIT 64";
            for pair in store.select(sql, [text.clone()], |row| row.get(0))? {
                self.terms[0].records += store.records_with(String::as_str(&pair))?;
                self.places.insert(pair, 0);
            }
        }
        Ok(())
    }

    fn term(&mut self, text: String, store: &Store) -> Result<usize> {
        if let Some(place) = self.places.get(&text) {
            return Ok(*place);
        }
        let records = if text.is_empty() { 0 } else { store.records_with(&text)? };
        self.places.insert(text.clone(), self.terms.len());
        let weight = weight(&text, records, self.records, self.is_output);
        self.terms.push(Term { text, records, weight });
        Ok(self.terms.len() - 1)
    }
}

/// `units` without repeats. A word that stands alone and in an identifier counts once.
fn distinct(mut units: Vec<Unit>) -> Vec<Unit> {
    let mut seen = HashSet::new();
    units.retain(|unit| seen.insert((unit.terms[0], unit.is_character.then_some(unit.terms[1]))));
    units
}
