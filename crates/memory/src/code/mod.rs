//! The code index: which files a task is about, by their words, their paths and their history.
//!
//! Everything in it is keyed by content or by commit, so any tree can be asked about, and only
//! what is new costs anything.

mod cache;
mod content;
mod history;
mod paths;
mod rank;
pub(crate) mod skip;
mod symbols;
mod task;
mod tests_of;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use foldhash::{HashMap, HashSet};

use self::cache::{Cache, Shelf};
use self::content::{Content, Splitter};
use self::history::History;
use self::paths::Named;
pub use self::symbols::Symbol;
use self::task::Task;
use crate::Millis;

/// The most bytes in a file that is read.
pub const LARGEST_FILE: u64 = 1 << 20;

/// The most files that are named, and the most whose symbols are.
const MOST_FILES: usize = 10;
const MOST_PARSED: usize = 5;

/// A regular file of a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// From the top of the repository, with `/`.
    pub path: String,
    /// The same whenever the content is, such as the id of a blob.
    pub key: String,
}

impl File {
    /// The file at `path`, whose content has this key.
    pub fn new(path: String, key: String) -> Self {
        Self { path, key }
    }
}

/// A commit, less what it changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// The ids of its parents.
    pub parents: Vec<String>,
    /// When it was committed.
    pub at: Millis,
    /// Its whole message.
    pub message: String,
}

/// A repository, as memory reads it. Each thread has a clone.
pub trait Repository: Clone + Send {
    /// The content of `file`, unless it is gone or has more than [`LARGEST_FILE`] bytes.
    fn read(&self, file: &File) -> Option<Vec<u8>>;
    /// The commit with this id, if the repository has it.
    fn commit(&self, id: &str) -> Option<Commit>;
    /// The paths that each of `commits` changed, or why that is not known. A merge and a commit
    /// with no parent here change none.
    fn changed_by(&self, commits: &[String]) -> Result<Vec<Vec<String>>, String>;
}

/// The files to look in.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tree {
    /// Its files, sorted by path.
    pub files: Vec<File>,
    /// The commit whose history is theirs.
    pub head: Option<String>,
}

impl Tree {
    /// The file at `path`.
    pub fn find(&self, path: &str) -> Option<&File> {
        self.files.binary_search_by(|it| it.path.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }
}

/// A file that a task is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Relevant {
    /// From the top of the repository.
    pub path: String,
    /// Its definitions that the task is about, best first.
    pub symbols: Vec<Symbol>,
    /// The files that test it.
    pub tests: Vec<String>,
}

/// What is known about a file that is ranked.
struct Indexed<'a> {
    file: &'a File,
    content: &'a Content,
    named: &'a Named,
}

/// The index. Its file is only a cache: where that cannot be used, the answers are the same.
#[derive(Debug)]
pub struct Index {
    cache: Cache,
    contents: HashMap<String, Content>,
    /// What the paths that have been seen say. One that rules its file out says nothing.
    paths: HashMap<String, Option<Named>>,
    history: History,
    splitter: Splitter,
}

impl Index {
    /// Loads the index that is cached at `path`, or begins one.
    pub fn open(path: &Path) -> Self {
        let mut cache = Cache::open(path);
        let contents = cache.all(Shelf::Contents, |data| Some(Content::from(data.to_vec())));
        let (contents, (paths, splitter)) = (contents.into_iter().collect(), Default::default());
        Self { history: History::load(&mut cache), cache, contents, paths, splitter }
    }

    /// Reads what is new in `tree`, and says how many of its files are indexed.
    pub fn update(&mut self, repository: &impl Repository, tree: &Tree) -> usize {
        let mut files = self.read(repository, tree);
        files.retain(|file| self.contents.get(&file.key).is_some_and(Content::is_text));
        files.len()
    }

    /// Brings the index up to `tree`, and gives those of its files that their paths do not rule out.
    fn read<'a>(&mut self, repository: &impl Repository, tree: &'a Tree) -> Vec<&'a File> {
        let is_wanted = |File { path, .. }: &&File| match self.paths.get(path) {
            Some(named) => named.is_some(),
            None => {
                let named = (!skip::by_path(path)).then(|| Named::of(path, &mut self.splitter));
                self.paths.entry(path.clone()).or_insert(named).is_some()
            }
        };
        let wanted: Vec<&File> = tree.files.iter().filter(is_wanted).collect();
        let (mut new, mut seen) = (wanted.clone(), HashSet::default());
        new.retain(|file| !self.contents.contains_key(&file.key) && seen.insert(&file.key));
        let read =
            in_parallel(repository, &new, 64, |repository, splitter: &mut Splitter, file| {
                let text = repository.read(file).filter(|text| !skip::by_content(&file.path, text));
                text.map_or_else(Content::default, |text| Content::of(&text, splitter))
            });
        let entries = new.iter().zip(&read).map(|(file, it)| (file.key.as_str(), it.as_bytes()));
        self.cache.put(Shelf::Contents, entries);
        self.contents.extend(new.iter().map(|file| file.key.clone()).zip(read));

        // Other branches' files are worth keeping, up to a point.
        if self.contents.len() > 2 * tree.files.len() + 1000 {
            let used: HashSet<&str> = wanted.iter().map(|file| file.key.as_str()).collect();
            self.contents.retain(|key, _| used.contains(key.as_str()));
            self.cache.keep(Shelf::Contents, |key| used.contains(key));
            self.cache.keep(Shelf::Symbols, |_| false);
        }
        self.history.follow(repository, tree.head.as_deref(), &mut self.cache, &mut self.splitter);
        wanted
    }

    /// The files of `tree` that `task` is about, best first. There may be none.
    pub fn find(&mut self, repository: &impl Repository, tree: &Tree, task: &str) -> Vec<Relevant> {
        let task = Task::of(task);
        if task.terms.is_empty() {
            return Vec::new();
        }
        let indexed = self.read(repository, tree).into_iter().filter_map(|file| {
            let content = self.contents.get(&file.key).filter(|it| it.is_text())?;
            Some(Indexed { file, content, named: self.paths.get(&file.path)?.as_ref()? })
        });
        let indexed: Vec<Indexed<'_>> = indexed.collect();
        let changes = self.history.changes(&indexed);
        let ranking = rank::rank(&task, &indexed, &changes);
        let best: Vec<usize> = ranking.files.iter().copied().take(MOST_FILES).collect();

        let parsed: Vec<&File> =
            best.iter().take(MOST_PARSED).map(|at| indexed[*at].file).collect();
        let mut symbols = symbols::about(&ranking.words, &parsed, repository, &mut self.cache);
        symbols.resize(best.len(), Vec::new());
        let tests = tests_of::Tests::among(&indexed, &changes);
        let relevant = best.iter().zip(symbols).map(|(at, symbols)| Relevant {
            path: indexed[*at].file.path.clone(),
            symbols,
            tests: tests.of(*at),
        });
        relevant.collect()
    }
}

/// `work` on each of `items`, in their order. A thread is started for every `worth` of them, as
/// far as there are cores, and each has a state of its own.
fn in_parallel<R: Repository, T: Sync, S: Default, U: Send>(
    repository: &R,
    items: &[T],
    worth: usize,
    work: impl Fn(&R, &mut S, &T) -> U + Sync,
) -> Vec<U> {
    let next = AtomicUsize::new(0);
    let share = |repository: &R| {
        let mut state = S::default();
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = turns.map_while(|at| Some((at, work(repository, &mut state, items.get(at)?))));
        done.collect::<Vec<_>>()
    };
    let threads = match items.len() / worth {
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, usize::from).min(most).min(8),
    };
    let mut done = thread::scope(|scope| {
        let start =
            |repository| thread::Builder::new().spawn_scoped(scope, move || share(&repository));
        // What a thread that cannot be started would have done is done here.
        let others: Vec<_> = (1..threads).flat_map(|_| start(repository.clone())).collect();
        let mut done = share(repository);
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, made)| made).collect()
}
