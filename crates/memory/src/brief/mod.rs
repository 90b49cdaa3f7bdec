//! A brief: the files and the records that bear on a task, within a budget of tokens.

mod recall;
mod tokens;

use std::fmt;

use serde::Serialize;

pub use self::recall::recall;
pub use self::tokens::tokens;
use crate::code::{Relevant, skip};
use crate::{Kind, Record};

/// The most characters of a record, after its title.
const LONGEST_TEXT: usize = 500;

/// What someone who begins a task should know. As text it is within its budget.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Brief {
    /// The [`tokens`] of its text.
    pub tokens: usize,
    /// The files to read, best first.
    pub files: Vec<Relevant>,
    /// What has been learned, best first.
    pub records: Vec<Known>,
}

/// A record, as a brief gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Known {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: Kind,
    /// Its title.
    pub title: String,
    /// The start of what it says besides, if there was room.
    pub text: String,
    /// Where to read more.
    pub source: String,
}

/// Something that goes into a brief if there is room, by its place among the files or records.
#[derive(Clone, Copy)]
enum Part {
    Path(usize),
    Symbol(usize, usize),
    Tests(usize),
    Title(usize),
    Text(usize),
}

impl Brief {
    /// As much of `files` and `records` as fits in `most_tokens`, the best of each first.
    pub fn of(files: &[Relevant], records: &[Record], most_tokens: usize) -> Self {
        // The lower the number, the sooner it gets room.
        let mut parts = Vec::new();
        for (at, file) in files.iter().enumerate() {
            parts.push((if at < 5 { at * 2 } else { at * 8 }, Part::Path(at)));
            parts.push((11 + at * 8, Part::Tests(at)));
            parts.extend(
                (0..file.symbols.len()).map(|nth| (9 + at * 4 + nth * 12, Part::Symbol(at, nth))),
            );
        }
        for at in 0..records.len() {
            parts.extend([(1 + at * 6, Part::Title(at)), (10 + at * 8, Part::Text(at))]);
        }
        parts.sort_by_key(|(urgency, _)| *urgency);

        let mut brief = Self::default();
        for (_, part) in parts {
            let mut larger = brief.clone();
            if larger.add(part, files, records).is_some() {
                larger.tokens = tokens(&larger.to_string());
                if larger.tokens <= most_tokens {
                    brief = larger;
                }
            }
        }
        brief
    }

    /// Gives `None` if what `part` comes after found no room.
    fn add(&mut self, part: Part, files: &[Relevant], records: &[Record]) -> Option<()> {
        match part {
            Part::Path(at) => {
                let path = (self.files.len() == at).then(|| files[at].path.clone())?;
                self.files.push(Relevant { path, ..Relevant::default() });
            }
            Part::Symbol(at, nth) => {
                self.files.get_mut(at)?.symbols.push(files[at].symbols[nth].clone())
            }
            Part::Tests(at) => self.files.get_mut(at)?.tests.clone_from(&files[at].tests),
            Part::Title(at) => {
                let Record { id, kind, title, source, .. } = &records[at];
                let [id, title] = [id, title].map(|it| one_line(it, Record::TITLE));
                let source = match source.kind.as_str() {
                    "git" if !source.reference.contains(':') => {
                        format!("commit {:.10}", source.reference)
                    }
                    "doc" => source.reference.split('#').next().unwrap_or_default().into(),
                    _ => id.clone(),
                };
                let source = one_line(&source, 200);
                let known = Known { id, kind: *kind, title, text: String::new(), source };
                (self.records.len() == at).then(|| self.records.push(known))?;
            }
            Part::Text(at) => {
                let Record { summary, details, .. } = &records[at];
                let text = if summary.is_empty() { details } else { summary };
                self.records.get_mut(at)?.text = one_line(text, LONGEST_TEXT);
            }
        }
        Some(())
    }

    /// Whether nothing is relevant, or nothing fits.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.records.is_empty()
    }
}

impl fmt::Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.files.is_empty() {
            writeln!(f, "Files:")?;
        }
        for file in &self.files {
            write!(f, "- {}", file.path)?;
            for (nth, symbol) in file.symbols.iter().enumerate() {
                write!(f, "{} {}:{}", if nth == 0 { ":" } else { "," }, symbol.name, symbol.line)?;
            }
            if !file.tests.is_empty() {
                write!(f, " (tests: {})", file.tests.join(", "))?;
            }
            writeln!(f)?;
        }
        for title in ["Dead ends", "Decisions and rules", "Also known"] {
            let records = self.records.iter().filter(|it| heading(it.kind) == title);
            for (nth, known) in records.enumerate() {
                if nth == 0 {
                    writeln!(f, "{title}:")?;
                }
                let Known { title, text, source, .. } = known;
                match text.as_str() {
                    "" => writeln!(f, "- {title} [{source}]")?,
                    // A title may be no more than the start of the text.
                    _ if text.starts_with(title.trim_end_matches('…')) => {
                        writeln!(f, "- {text} [{source}]")?
                    }
                    _ => writeln!(f, "- {title}: {text} [{source}]")?,
                }
            }
        }
        Ok(())
    }
}

fn heading(kind: Kind) -> &'static str {
    match kind {
        Kind::FailedApproach => "Dead ends",
        Kind::Decision | Kind::Invariant | Kind::ValidationRule | Kind::DesignConflict => {
            "Decisions and rules"
        }
        _ => "Also known",
    }
}

/// `text` on one line, so that it cannot pass for another part of the brief.
fn one_line(text: &str, most_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || skip::is_unprintable(c));
    let mut chars =
        words.filter(|it| !it.is_empty()).flat_map(|it| [" ", it]).skip(1).flat_map(str::chars);
    let mut line: String = chars.by_ref().take(most_chars).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}
