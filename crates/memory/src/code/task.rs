//! A task, as what to look for.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::content::{Term, hash};
use crate::words::terms;

/// How much of a task is read, and how many of its terms count.
const MOST_BYTES: usize = 16 << 10;
const MOST_TERMS: usize = 128;

/// Words that any task may have, whatever it is about.
const COMMON: &str = "add allow avoid broken bug change chore code correct create ensure feat feature \
    file fix handle implement improve issue let make need new refactor remove support thanks update use \
    want work wrong 修复 添加 增加 实现 支持 问题 修改 更新";

pub(super) struct Task {
    pub terms: Vec<Sought>,
    /// What in it may be a path.
    paths: HashSet<String>,
}

/// A term of a task.
pub(super) struct Sought {
    pub text: String,
    pub term: Term,
    /// Whether having it shows that a file has to do with the task.
    pub tells: bool,
}

impl Task {
    pub fn of(text: &str) -> Self {
        static COMMON_TERMS: LazyLock<Vec<String>> = LazyLock::new(|| terms(COMMON));
        let is_number = |word: &&str| {
            word.trim_start_matches('(').starts_with('#') && !word.contains(char::is_alphabetic)
        };
        let text = &text[..text.floor_char_boundary(MOST_BYTES)];
        let words: Vec<&str> = text.split_whitespace().filter(|word| !is_number(word)).collect();
        let own =
            words.iter().flat_map(|word| terms(word)).map(|it| (!COMMON_TERMS.contains(&it), it));
        // "Rate limiter" finds `RateLimiter`.
        let runs: Vec<&str> =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let joined = runs.windows(2).flat_map(|pair| terms(&pair.concat().to_lowercase()));
        let mut seen = HashSet::new();
        let sought = own.chain(joined.map(|text| (false, text))).filter_map(|(tells, text)| {
            let term = hash(text.as_bytes());
            (text.len() > 1 && seen.insert(term)).then_some(Sought { text, term, tells })
        });

        let is_in_path = |c: char| c.is_alphanumeric() || "_-./@".contains(c);
        let paths = text.split(|c| !is_in_path(c)).map(|it| it.trim_end_matches('.'));
        // A path in a traceback has more folders than the repository knows.
        let endings =
            paths.filter(|it| it.len() < 1000 && it.contains(['.', '/'])).flat_map(endings);
        Self { terms: sought.take(MOST_TERMS).collect(), paths: endings.map(Into::into).collect() }
    }

    /// How many of the last parts of `path` the task spells out.
    pub fn spells(&self, path: &str) -> usize {
        let has_extension = |ending: &&str| ending.contains(['.', '/']);
        endings(path).filter(has_extension).filter(|it| self.paths.contains(*it)).count()
    }
}

/// `a/b/c`, `b/c` and `c`.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1))
}
