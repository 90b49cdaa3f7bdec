//! Recognising what tools leave behind in a project that does not ignore it.

use std::path::Path;

const NAMES: &[&str] = &[
    ".DS_Store",
    ".coverage",
    ".eslintcache",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".nox",
    ".nyc_output",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
    "__pycache__",
    "node_modules",
];

const ENDINGS: &[&str] = &[".egg-info", ".pyc"];

/// Files that mark the folder they are in as a cache or a Python environment.
const MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

/// Whether the untracked file or folder at `path` is a tool's cache.
pub(super) fn is_cache(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    NAMES.contains(&&*name)
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        // Parallel coverage runs add the host, the process id and a random part.
        || (name.starts_with(".coverage.") && name.contains(|c: char| c.is_ascii_digit()))
        || MARKERS.iter().any(|marker| path.join(marker).is_file())
}
