//! Collects what is wrong with one file and finds the place of each finding.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;
use std::fmt::{Display, Write};
use std::path::Path;

use super::{Id, Tree, View};
use crate::diagnostic::{cut, quote};
use crate::{Diagnostic, Diagnostics, Severity};

/// One step of a path from the root of a document.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> From<&'a str> for Step<'a> {
    fn from(key: &'a str) -> Self {
        Self::Key(key)
    }
}

impl From<usize> for Step<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A path: `at!["nodes", 3, "id"]`, or `at![base; "id"]` to go on from another.
macro_rules! at {
    ($base:expr; $($step:expr),*) => { &[&$base[..], $crate::yaml::at![$($step),*]].concat() };
    ($($step:expr),*) => { &[$($crate::yaml::Step::from($step)),*] };
}
pub(crate) use at;

pub(crate) struct Finding {
    diagnostic: Diagnostic,
    /// The item to underline.
    item: Id,
}

impl Finding {
    pub fn help(&mut self, help: impl AsRef<str>) {
        self.diagnostic = self.diagnostic.clone().with_help(help);
    }
}

pub(crate) struct Report<'t> {
    pub tree: &'t Tree<'t>,
    file: &'t Path,
    findings: Vec<Finding>,
    /// How many nodes come before those of the file. Paths count them, and they get no findings.
    pub existing: usize,
    /// What was found in the files that this one names.
    pub elsewhere: Diagnostics,
    /// Items that could not be read. The stand-in values they got must not cause more errors.
    pub(super) unread: HashSet<Id>,
    /// Where a suppressed finding goes, so that callers can add help regardless.
    dropped: Option<Finding>,
    lines: OnceCell<Lines<'t>>,
}

impl<'t> Report<'t> {
    pub fn new(tree: &'t Tree<'t>, file: &'t Path) -> Self {
        let (findings, existing, elsewhere, unread, lines) = Default::default();
        let mut report =
            Self { tree, file, findings, existing, elsewhere, unread, dropped: None, lines };
        for &[first, second] in &tree.duplicates {
            let message = format!("duplicate key {}", quote(tree.text(second)));
            let help = format!("it is also on line {}; keep one", report.line_of(first));
            report.add(second, &[], message).help(help);
        }
        report
    }

    /// Records that what is at `path` "is missing", "must be a list" or the like.
    pub fn error(&mut self, path: &[Step<'_>], predicate: impl Display) -> &mut Finding {
        let Some(path) = self.in_file(path) else { return self.suppressed() };
        match self.locate(&path) {
            (_, true) => self.suppressed(),
            (item, false) => self.add(item, &path, sentence(&path, predicate)),
        }
    }

    /// Like [`Self::error`], for a key that may have been reported as unknown already.
    pub fn error_unless_unknown(&mut self, path: &[Step<'_>], predicate: &str) -> &mut Finding {
        let entry =
            path.split_last().and_then(|(&key, map)| self.tree.entry(self.tree.find(map)?, key));
        if entry.is_some_and(|[key, _]| self.unread.contains(&key)) {
            return self.suppressed();
        }
        self.error(path, predicate)
    }

    fn suppressed(&mut self) -> &mut Finding {
        self.dropped.insert(Finding { diagnostic: Diagnostic::error(self.file, ""), item: 0 })
    }

    /// `path` as the file has it, unless it leads into an existing node.
    fn in_file<'p, 's>(&self, path: &'p [Step<'s>]) -> Option<Cow<'p, [Step<'s>]>> {
        match *path {
            [Step::Key("nodes"), Step::Index(index), ref rest @ ..] if self.existing > 0 => {
                Some([at!["nodes", index.checked_sub(self.existing)?], rest].concat().into())
            }
            _ => Some(path.into()),
        }
    }

    /// Like [`Self::error`], for something that does not stop the file from loading.
    pub fn notice(&mut self, path: &[Step<'_>], predicate: impl Display) -> &mut Finding {
        let finding = self.error(path, predicate);
        finding.diagnostic.severity = Severity::Notice;
        finding
    }

    /// Records an error at `item`, named after the node that `path` leads into, if any.
    pub(super) fn add(&mut self, item: Id, path: &[Step<'_>], message: String) -> &mut Finding {
        let message = match *path {
            [Step::Key("nodes"), Step::Index(index), ..] => {
                match self.tree.scalar(at!["nodes", index, "id"]) {
                    Some(id) if !id.trim().is_empty() => format!("node {}: {message}", cut(id)),
                    _ => format!("node #{}: {message}", index + 1),
                }
            }
            _ => message,
        };
        let last = self.findings.len();
        self.findings.push(Finding { diagnostic: Diagnostic::error(self.file, message), item });
        &mut self.findings[last]
    }

    /// Reports `text`, which is at `path`, if it is blank.
    pub fn require(&mut self, path: &[Step<'_>], text: &str) {
        if text.trim().is_empty() {
            self.missing(path);
        }
    }

    pub fn missing(&mut self, path: &[Step<'_>]) -> &mut Finding {
        let is_there = self.in_file(path).and_then(|path| self.tree.find(&path)).is_some();
        self.error(path, if is_there { "is empty" } else { "is missing" })
    }

    /// The item to show for `path`, or for as much of it as exists, and whether it is unread.
    fn locate(&self, path: &[Step<'_>]) -> (Id, bool) {
        let (mut shown, mut id) = (self.tree.root, self.tree.root);
        for &step in path {
            match self.tree.entry(id, step) {
                Some([key, value]) if !self.unread.contains(&id) => {
                    let is_scalar = matches!(self.tree.view(value), View::Scalar { .. });
                    (shown, id) = (if is_scalar { value } else { key }, value);
                }
                _ => break,
            }
        }
        (shown, self.unread.contains(&id))
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    pub fn is_unread(&self, path: &[Step<'_>]) -> bool {
        self.locate(path).1
    }

    pub fn line(&self, path: &[Step<'_>]) -> usize {
        self.line_of(self.locate(&self.in_file(path).unwrap_or_default()).0)
    }

    fn line_of(&self, item: Id) -> usize {
        self.lines.get_or_init(|| Lines::new(self.tree.source)).line(self.tree.offset(item))
    }

    /// Everything that was found, in file order.
    pub fn finish(mut self) -> Diagnostics {
        let tree = self.tree;
        if !self.findings.is_empty() {
            self.findings.sort_by_key(|finding| tree.offset(finding.item));
            let places = self.findings.iter_mut().map(|Finding { diagnostic, item }| {
                let quotes = matches!(tree.view(*item), View::Scalar { plain: false, .. });
                let length = tree.text(*item).len() + 2 * usize::from(quotes);
                (diagnostic, tree.offset(*item), length.max(1))
            });
            self.lines.get_or_init(|| Lines::new(tree.source)).place(places);
        }
        let own = self.findings.into_iter().map(|finding| finding.diagnostic);
        Diagnostics(own.chain(self.elsewhere.0).collect())
    }
}

/// Starts `predicate` with the path as people write it, from the node on if it leads into one.
pub(super) fn sentence(path: &[Step<'_>], predicate: impl Display) -> String {
    let steps = match path {
        [] => return format!("the file {predicate}"),
        [Step::Key("nodes"), Step::Index(_)] => return predicate.to_string(),
        [Step::Key("nodes"), Step::Index(_), rest @ ..] => rest,
        _ => path,
    };
    let mut name = String::new();
    for step in steps {
        let _ = match step {
            Step::Key(key) if name.is_empty() => write!(name, "{}", cut(key)),
            Step::Key(key) => write!(name, ".{}", cut(key)),
            Step::Index(index) => write!(name, "[{index}]"),
        };
    }
    format!("`{name}` {predicate}")
}

/// Where the lines of a text start.
pub(super) struct Lines<'t> {
    text: &'t str,
    starts: Vec<u32>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let lone_returns =
            text.match_indices('\r').filter(|(at, _)| !text[at + 1..].starts_with('\n'));
        let ends = text.match_indices('\n').chain(lone_returns).map(|(at, _)| at as u32 + 1);
        let mut starts: Vec<_> = [0].into_iter().chain(ends).collect();
        starts.sort();
        Self { text, starts }
    }

    fn line(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= offset)
    }

    /// Gives diagnostics their line, column and excerpt. They come with an offset, in rising
    /// order, and a length; the order keeps this linear for a file that is one long line.
    pub fn place<'d>(&self, places: impl IntoIterator<Item = (&'d mut Diagnostic, usize, usize)>) {
        let last = self.text.trim_end_matches(['\n', '\r']).len();
        let (mut counted_to, mut column) = (0, 1);
        for (diagnostic, offset, length) in places {
            let offset = self.text.floor_char_boundary(offset.min(last));
            let line = self.line(offset);
            let start = self.starts[line - 1] as usize;
            let end = self.starts.get(line).map_or(self.text.len(), |&next| next as usize);
            if counted_to <= start {
                (counted_to, column) = (start, 1);
            }
            column += self.text[counted_to..offset].chars().count();
            counted_to = offset;
            (diagnostic.line, diagnostic.column) = (Some(line), Some(column));
            let from = self.text[offset..end].trim_end_matches(['\n', '\r']);
            diagnostic.set_excerpt(&self.text[start..offset], from, length);
        }
    }
}
