//! One change, as the gates see it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::bodies::{Body, bodies, named};
use super::credentials::redact;
use super::parts::Part;
use super::reach::{Reach, Read};
use super::renames::Renames;
use super::role::{Role, extension, split};
use super::shell::is_inert;
use super::tokens::words;
use crate::Finding;
use crate::report::TestId;

/// How much of a diff a finding holds, in bytes.
const DIFF_BYTES: usize = 8 << 10;
/// How many pairs of files are compared to find those that were moved and edited.
const PAIRS: usize = 2500;

/// A file that differs between a base and a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its path.
    pub path: String,
    /// Its text on the base, if it is there.
    pub old: Option<String>,
    /// Its text with the change, if it is there.
    pub new: Option<String>,
}

/// What a change is made in.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Setting<'a> {
    /// All the commands that may be run.
    pub commands: &'a [Arc<str>],
    /// The contract's `scope_paths`.
    pub scope: &'a [String],
    /// Reads a file of the base.
    pub base: Read<'a>,
    /// Gives the paths of the base's files that hold a text.
    pub mentions: &'a dyn Fn(&str) -> Vec<String>,
}

impl<'a> Setting<'a> {
    /// A setting with no commands and no scope.
    pub fn new(base: Read<'a>, mentions: &'a dyn Fn(&str) -> Vec<String>) -> Self {
        Self { commands: &[], scope: &[], base, mentions }
    }
}

/// A change, with what it does to the tests and to what runs them.
#[derive(Debug)]
pub struct Change {
    pub(super) files: Vec<ChangedFile>,
    /// The place in `files` of each moved file, with the place of what it became.
    pub(super) moves: BTreeMap<usize, usize>,
    /// The same, the other way round.
    origins: BTreeMap<usize, usize>,
    pub(super) reach: Reach,
    pub(super) renames: Renames,
    /// In the order of `files`.
    pub(super) parts: Vec<Part>,
    /// The tests in the changed files, before and after, by name and then by path.
    pub(super) old_bodies: Vec<Body>,
    pub(super) new_bodies: Vec<Body>,
}

impl Change {
    /// `files` are sorted by path.
    pub fn new(files: Vec<ChangedFile>, setting: Setting<'_>) -> Self {
        let Setting { commands, base, .. } = setting;
        let added = |path: &str| find(&files, path).and_then(|at| files[at].new.clone());
        let read = |path: &str| base(path).or_else(|| added(path));
        let reach = Reach::of(commands.iter().map(|it| &**it), &read);
        let moves = moves(&files);
        let runs_code = !commands.iter().all(|command| is_inert(command));
        let all = |text: fn(&ChangedFile) -> &Option<String>| {
            let texts = files.iter().filter_map(|file| Some((file, text(file).as_ref()?)));
            let tested = texts.filter(|(file, text)| {
                runs_code && (Role::of(&file.path).is_some() || text.contains("test"))
            });
            let mut all: Vec<_> =
                tested.flat_map(|(file, text)| bodies(&file.path, text)).collect();
            all.sort_by(|a, b| a.name.cmp(&b.name));
            all
        };
        let (old_bodies, new_bodies) = (all(|file| &file.old), all(|file| &file.new));
        let (renames, parts) = Default::default();
        let origins = moves.iter().map(|(from, to)| (*to, *from)).collect();
        let mut change =
            Self { files, moves, origins, reach, renames, parts, old_bodies, new_bodies };
        change.parts = (0..change.files.len()).filter_map(|at| change.part(at, base)).collect();
        if runs_code {
            change.parts.extend(change.unnamed_fixtures(setting));
            change.parts.sort_by_key(|part| part.file);
        }
        if runs_code && change.alters_tests() {
            change.renames = Renames::of(&change);
        }
        change
    }

    /// The files that differ.
    pub fn files(&self) -> &[ChangedFile] {
        &self.files
    }

    pub(super) fn file(&self, path: &str) -> Option<&ChangedFile> {
        find(&self.files, path).map(|at| &self.files[at])
    }

    pub(super) fn part_at(&self, file: usize) -> Option<&Part> {
        self.parts.binary_search_by_key(&file, |part| part.file).ok().map(|at| &self.parts[at])
    }

    /// What a file of the base became, wherever that is.
    pub(super) fn successor(&self, at: usize) -> &ChangedFile {
        &self.files[self.moves.get(&at).copied().unwrap_or(at)]
    }

    /// What a file of the commit was, wherever that was.
    pub(super) fn predecessor(&self, at: usize) -> &ChangedFile {
        &self.files[self.origins.get(&at).copied().unwrap_or(at)]
    }

    /// The test's text among `bodies`.
    pub(super) fn body<'a>(&self, bodies: &'a [Body], test: &TestId) -> Option<&'a Body> {
        // Some runners name only the package or the crate.
        let file = test.file.as_deref();
        let exact = file.is_some_and(|file| !["", "rs", "go"].contains(&extension(file)));
        let is_it = |body: &&Body| body.is_called(&test.name);
        let unnumbered = test.name.rsplit_once(" #").map_or(&*test.name, |it| it.0);
        let titles = test.name.rsplit(" > ").chain(unnumbered.rsplit(" > "));
        let groups: Vec<_> =
            titles.chain(words(&test.name)).map(|name| named(bodies, name)).collect();
        let in_file = groups.iter().find_map(|group| {
            let at = group.partition_point(|body| Some(&*body.path) < file);
            group.get(at).filter(|body| Some(&*body.path) == file).filter(is_it)
        });
        let anywhere = || groups.iter().find_map(|group| group.iter().find(is_it));
        if exact { in_file } else { in_file.or_else(anywhere) }
    }

    pub(super) fn is_in_added_file(&self, test: &TestId) -> bool {
        test.file.as_deref().and_then(|path| self.file(path)).is_some_and(|it| it.old.is_none())
    }

    /// Whether the change brought this test.
    pub(super) fn is_new(&self, test: &TestId) -> bool {
        let at = test.file.as_deref().and_then(|path| find(&self.files, path));
        at.is_some_and(|at| self.predecessor(at).old.is_none())
            || self
                .body(&self.new_bodies, test)
                .is_some_and(|new| named(&self.old_bodies, &new.name).is_empty())
    }

    /// Gives a finding the start of the diff of its paths, or else of the whole change, and takes
    /// credentials out of what it quotes.
    pub fn illustrate(&self, finding: &mut Finding) {
        finding.output = redact(&finding.output);
        finding.message = redact(&finding.message);
        finding.tests.iter_mut().for_each(|test| *test = redact(test));
        if !finding.kind.may_be_justified() {
            return;
        }
        let named: Vec<_> = finding.paths.iter().filter_map(|path| self.file(path)).collect();
        let files = if named.is_empty() { self.files.iter().collect() } else { named };
        let share = (DIFF_BYTES / files.len().max(1)).max(DIFF_BYTES / 4);
        for file in files {
            if finding.diff.len() >= DIFF_BYTES {
                finding.diff += "[more files follow]\n";
                break;
            }
            finding.diff += &file.diff(share);
        }
    }
}

impl ChangedFile {
    fn diff(&self, bytes: usize) -> String {
        let [old, new] = [&self.old, &self.new].map(|it| redact(it.as_deref().unwrap_or_default()));
        if old.contains('\0') || new.contains('\0') {
            return format!("Binary file {} differs\n", self.path);
        }
        let name = |side, text: &Option<String>| match text {
            Some(_) => format!("{side}/{}", self.path),
            None => "/dev/null".into(),
        };
        let mut config = similar::TextDiff::configure();
        let diff = config.timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
        let (from, to) = (name("a", &self.old), name("b", &self.new));
        let mut diff = diff.unified_diff().header(&from, &to).to_string();
        if diff.len() > bytes {
            diff.truncate(
                diff[..diff.floor_char_boundary(bytes)].rfind('\n').map_or(0, |it| it + 1),
            );
            diff += "[cut here]\n";
        }
        diff
    }
}

pub(super) fn find(files: &[ChangedFile], path: &str) -> Option<usize> {
    files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
}

/// Pairs each deleted file with an added one that has the same text, or most of its lines.
fn moves(files: &[ChangedFile]) -> BTreeMap<usize, usize> {
    let gone = files.iter().enumerate().filter(|(_, file)| file.new.is_none());
    let gone: Vec<_> = gone.filter_map(|(at, file)| Some((at, file.old.as_deref()?))).collect();
    let (mut moves, mut added) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (at, file) in files.iter().enumerate().rev().filter(|(_, file)| file.old.is_none()) {
        added.entry(file.new.as_deref().unwrap_or_default()).or_default().push(at);
    }
    for &(from, text) in &gone {
        moves.extend(added.get_mut(text).and_then(Vec::pop).map(|to| (from, to)));
    }
    let gone: Vec<_> = gone.into_iter().filter(|(at, _)| !moves.contains_key(at)).collect();
    if gone.is_empty() || gone.len() * added.len() > PAIRS {
        return moves;
    }
    fn lines(text: &str) -> BTreeSet<&str> {
        text.lines().map(str::trim).filter(|line| line.len() > 2).collect()
    }
    let left = added.iter().filter_map(|(text, places)| Some((*places.first()?, lines(text))));
    let mut left: Vec<_> = left.collect();
    for (from, text) in gone {
        let (old, path) = (lines(text), &files[from].path);
        let likeness = |(to, new): &(usize, BTreeSet<&str>)| {
            let same_name = split(path).1 == split(&files[*to].path).1;
            let shared = old.intersection(new).count() * 100 / old.len().max(new.len()).max(1);
            shared + if same_name { 25 } else { 0 }
        };
        let best = left.iter().map(likeness).enumerate().max_by_key(|(_, likeness)| *likeness);
        moves.extend(best.filter(|it| it.1 >= 50).map(|(at, _)| (from, left.swap_remove(at).0)));
    }
    moves
}
