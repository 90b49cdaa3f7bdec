//! Recognising what tools leave behind in a project that does not ignore it.

use std::path::Path;

/// What only makes a tool faster next time.
const RESIDUE: &[&str] = &[
    ".DS_Store",
    ".eslintcache",
    ".hypothesis",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    "__pycache__",
];

/// What one tool makes and another may read.
const PRODUCTS: &[&str] = &[
    ".coverage",
    ".gradle",
    ".nox",
    ".nyc_output",
    ".parcel-cache",
    ".tox",
    ".turbo",
    "node_modules",
];

/// Files that mark the folder they are in as a cache or a Python environment.
const MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

/// Whether no command's verdict could depend on the untracked file or folder at `path`.
pub(super) fn is_residue(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    RESIDUE.contains(&&*name) || name.ends_with(".pyc")
}

/// Whether the untracked file or folder at `path` is a tool's, and so no part of a change.
pub(in crate::git) fn is_cache(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_residue(path)
        || PRODUCTS.contains(&&*name)
        || name.ends_with(".egg-info")
        // Parallel coverage runs add the host, the process id and a random part.
        || (name.starts_with(".coverage.") && name.contains(|c: char| c.is_ascii_digit()))
        || MARKERS.iter().any(|marker| path.join(marker).is_file())
}
