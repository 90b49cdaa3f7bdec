//! Sets of paths in a checkout.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Paths or globs from the top of a checkout. Each stands for all that is under it too.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    written: Vec<String>,
    globs: GlobSet,
    exact: std::collections::BTreeSet<PathBuf>,
}

impl Patterns {
    pub(crate) fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let tidy = |text: &String| text.trim_start_matches("./").trim_matches('/').to_owned();
        let written: Vec<String> = patterns.iter().map(tidy).collect();
        let mut globs = GlobSetBuilder::new();
        for pattern in &written {
            globs.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
        // A name such as `[id].env` means itself as well.
        let exact = written.iter().map(PathBuf::from).collect();
        Ok(Self { written, globs: globs.build()?, exact })
    }

    /// These patterns, and `paths` exactly as they are spelled.
    pub(crate) fn and(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut both = self.clone();
        both.exact.extend(paths);
        both
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.exact.is_empty()
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        let mut lineage = path.ancestors().filter(|path| !path.as_os_str().is_empty());
        lineage.any(|path| self.exact.contains(path) || self.globs.is_match(path))
    }

    /// The patterns as lines of an ignore file.
    pub(super) fn ignore_rules(&self) -> String {
        self.written.iter().map(|pattern| format!("\n/{pattern}\n")).collect()
    }
}
