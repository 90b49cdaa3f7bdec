//! Which paths a contract's `scope_paths` cover.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

/// The `paths` that no entry of `scope` covers. An entry covers what it names or matches, and
/// everything under that. An empty scope covers everything.
pub fn outside_scope<'a>(scope: &[String], paths: &'a [String]) -> Vec<&'a str> {
    if scope.is_empty() {
        return Vec::new();
    }
    let entries = || scope.iter().map(|entry| tidy(entry));
    // Names come first: they need no compiling, and a folder may really be called `[id]`.
    let named = |path: &str| entries().any(|entry| Path::new(path).starts_with(entry));
    let mut outside: Vec<_> = paths.iter().map(String::as_str).filter(|p| !named(p)).collect();
    if outside.is_empty() {
        return outside;
    }
    let globs = entries()
        .filter(|entry| entry.contains(['*', '?', '[', '{']))
        .filter_map(|entry| GlobBuilder::new(entry).literal_separator(true).build().ok());
    // A pattern that does not compile covers nothing, so the reviewer is asked about more.
    if let Ok(globs) = GlobSet::new(globs) {
        outside.retain(|path| !Path::new(path).ancestors().any(|part| globs.is_match(part)));
    }
    outside
}

/// Drops what does not change an entry's meaning: `./src/**` is `src`, and `.` is empty.
fn tidy(entry: &str) -> &str {
    let entry = entry.trim_start_matches("./").trim_matches('/');
    match entry.strip_suffix("/**").unwrap_or(entry) {
        "." | "**" => "",
        entry => entry,
    }
}
