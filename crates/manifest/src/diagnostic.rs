//! What is wrong with a file, where, and how that is shown.

use std::fmt;
use std::ops::{Deref, Range};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

/// How many diagnostics [`Diagnostics`] displays.
const MOST_SHOWN: usize = 50;
/// How many characters of a line are shown before and after the place that is meant.
const SHOWN_AROUND: usize = 60;

/// Whether a diagnostic stops the file from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The file cannot be used.
    Error,
    /// The file loads, but something in it does not do what its author may expect.
    Notice,
}

/// One finding about a file. It displays with a snippet, as plain text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// Whether it stops the file from loading.
    pub severity: Severity,
    /// The file, as the caller named it.
    pub file: String,
    /// The line, from 1. `None` when the whole file is meant.
    pub line: Option<usize>,
    /// The column in characters, from 1.
    pub column: Option<usize>,
    /// What is wrong. It starts with `node <id>: ` when it is about a node.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    #[serde(skip)]
    excerpt: Option<(String, Range<usize>)>,
}

impl Diagnostic {
    /// An error about `file` as a whole.
    pub fn error(file: &Path, message: impl AsRef<str>) -> Self {
        Self {
            severity: Severity::Error,
            file: inert(&file.to_string_lossy()),
            line: None,
            column: None,
            message: inert(message.as_ref()),
            help: None,
            excerpt: None,
        }
    }

    /// Adds the next step.
    #[must_use]
    pub fn with_help(mut self, help: impl AsRef<str>) -> Self {
        self.help = Some(inert(help.as_ref()));
        self
    }

    /// Adds the text of the line `before` the place and `from` it on, of which `length` bytes are meant.
    pub(crate) fn set_excerpt(&mut self, before: &str, from: &str, length: usize) {
        let start = before.char_indices().nth_back(SHOWN_AROUND).map_or(0, |(at, _)| at);
        let end = from.char_indices().nth(SHOWN_AROUND).map_or(from.len(), |(at, _)| at);
        let (meant, after) = from[..end].split_at(from.floor_char_boundary(length.min(end)));
        let dots = |cut: bool| if cut { "..." } else { "" };
        let head = format!("{}{}", dots(start > 0), inert(&before[start..]));
        let meant = inert(meant);
        let text = format!("{head}{meant}{}{}", inert(after), dots(end < from.len()));
        self.excerpt = Some((text, head.len()..head.len() + meant.len()));
    }

    /// The message, its help and its place on one line, for lists of strings.
    pub fn one_line(&self) -> String {
        let help = self.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{help} ({}{line})", self.message, self.file)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Notice => Level::NOTE.with_name("notice"),
        };
        let mut origin = Origin::path(&self.file);
        if let Some(line) = self.line {
            origin = origin.line(line).char_column(self.column.unwrap_or(1));
        }
        let snippet = self.excerpt.as_ref().zip(self.line).map(|((text, span), line)| {
            Snippet::source(text)
                .line_start(line)
                .annotation(AnnotationKind::Primary.span(span.clone()))
        });
        let group = Group::with_title(level.primary_title(&self.message))
            .element(origin)
            .elements(snippet)
            .elements(self.help.as_ref().map(|help| Level::HELP.message(help)));
        // The place is given apart from the snippet, whose own column would count only the excerpt.
        // That leaves the snippet an empty header line.
        let text = Renderer::plain().render(&[group]);
        let lines: Vec<_> = text.lines().filter(|line| line.trim() != ":::").collect();
        out.write_str(&lines.join("\n"))
    }
}

/// Everything that was found, in file order. As an error it holds at least one [`Severity::Error`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Diagnostics(pub(crate) Vec<Diagnostic>);

impl Diagnostics {
    /// The errors, without the notices.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.iter().filter(|found| found.severity == Severity::Error)
    }

    /// Each error as [`Diagnostic::one_line`] gives it.
    pub fn error_lines(&self) -> Vec<String> {
        self.errors().map(Diagnostic::one_line).collect()
    }

    /// The notices, unless there is an error.
    pub(crate) fn into_notices(self) -> Result<Self, Self> {
        if self.errors().next().is_some() { Err(self) } else { Ok(self) }
    }
}

impl Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(only: Diagnostic) -> Self {
        Self(vec![only])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let notices = self.iter().filter(|found| found.severity == Severity::Notice);
        for (number, found) in self.errors().chain(notices).take(MOST_SHOWN).enumerate() {
            write!(out, "{}{found}", if number == 0 { "" } else { "\n\n" })?;
        }
        if self.len() > MOST_SHOWN {
            write!(out, "\n\n... and {} more", self.len() - MOST_SHOWN)?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostics {}

/// Spells out the characters that would steer a terminal or reorder the text around them.
fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A user's text in back quotes, cut to a length that fits a message.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", cut(text))
}

pub(crate) fn cut(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Asks about the candidate that `typed` most likely misspells.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let typed = cut(typed).to_lowercase();
    let allowed = (typed.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= 4 * allowed)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, name)| format!("did you mean {}?", quote(name)))
}
