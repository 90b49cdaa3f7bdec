//! What a piece of prose is, by its words, and which files it names.

use std::sync::LazyLock;

use regex::Regex;

use crate::code::Tree;
use crate::{Cite, Kind};

/// The most files that a record cites.
pub(super) const MOST_CITED: usize = 12;

/// English words, as whole words in any case, and Chinese ones.
pub(super) struct Cues(LazyLock<Regex>);

macro_rules! cues {
    ($english:literal, $chinese:literal) => {
        Cues(LazyLock::new(|| {
            Regex::new(concat!(r"(?i-u:\b(?:", $english, r")\b)|", $chinese))
                .expect("a valid pattern")
        }))
    };
}

pub(super) static REASON: Cues = cues!(
    "because|decided|decision|rationale|trade-?offs?|we chose|instead of|rather than|in favou?r of|the reason",
    "因为|决定|决策|原因|而不是|权衡"
);
pub(super) static RULE: Cues =
    cues!("must|never|always|do not|don't|forbidden", "必须|禁止|不要|不得|不能|务必");
pub(super) static CHECK: Cues = cues!("tests?|pytest|lint|linter|clippy|coverage|CI", "测试");
pub(super) static TRAP: Cues =
    cues!("gotchas?|pitfalls?|caveats?|beware|warning|turns out|turned out", "注意|陷阱|警告");
pub(super) static DEAD_END: Cues = cues!(
    "(?:did|does) ?n[o']t (?:work|help)|dead end|failed because|no luck|abandoned|made (?:it|things) worse",
    "行不通|没有用|不起作用|放弃"
);
pub(super) static CURE: Cues = cues!(
    "root cause|the fix|fixed (?:it|by)|was caused by|the (?:bug|problem|cause) (?:was|is)",
    "根因|根本原因|已修复"
);
pub(super) static FIX: Cues =
    cues!("fix|fixe[sd]|fixing|bugfix|hotfix|bug|regression", "修复|修正");
pub(super) static TRIVIAL: Cues = cues!(
    "typos?|spelling|lint|linting|linter|clippy|fmt|rustfmt|gofmt|whitespace|indentation|changelog|fixup",
    "错别字|拼写"
);

impl Cues {
    pub fn in_text(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// The kind that goes with the first of the cues that `text` has.
pub(super) fn kind_by(text: &str, kinds: &[(&Cues, Kind)]) -> Option<Kind> {
    kinds.iter().find(|(cues, _)| cues.in_text(text)).map(|(_, kind)| *kind)
}

/// The files of `tree` whose paths `text` has.
pub(super) fn named_files(text: &str, tree: &Tree) -> Vec<Cite> {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || "_-./@".contains(c)));
    let words = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    let mut paths: Vec<&str> =
        words.filter(|it| it.contains(['.', '/']) && tree.find(it).is_some()).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.into_iter().take(MOST_CITED).map(Cite::any).collect()
}

/// The start of `text`, in whole words if it has any.
pub(super) fn start(text: &str, most_bytes: usize) -> &str {
    if text.len() <= most_bytes {
        return text;
    }
    let cut = &text[..text.floor_char_boundary(most_bytes)];
    &cut[..cut.rfind(char::is_whitespace).filter(|at| *at > most_bytes / 2).unwrap_or(cut.len())]
}
