//! Keeping a checkout's agent configuration from a reviewer or planner.
//!
//! What the change did not touch goes too: a hook may run, and instructions may import, a file
//! that it did touch. The checkout is thrown away, and git still has every file.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use omac_core::AgentJob;

use crate::git::files;

/// Files and folders that coding agents load by themselves, in any letter case.
const CONFIGURATION: &str = ".agents .claude .codex .cursor .cursorrules .gemini .geminiignore \
    .goosehints .mcp.json .opencode .qwen AGENTS.md AGENTS.override.md CLAUDE.local.md CLAUDE.md \
    CONTEXT.md GEMINI.md QWEN.md opencode.json opencode.jsonc";

fn is_configuration(name: &OsStr) -> bool {
    CONFIGURATION.split_whitespace().any(|known| name.eq_ignore_ascii_case(known))
}

/// Removes the configuration that the change has made or edited. For a program that is known to
/// load it, `is_loaded`, that in the checkout's root goes too.
pub(super) fn remove_configuration(
    job: &AgentJob,
    checkout: &Path,
    is_loaded: bool,
) -> io::Result<()> {
    let mut found = Vec::<PathBuf>::new();
    for entry in is_loaded.then(|| fs::read_dir(checkout)).transpose()?.into_iter().flatten() {
        // With no change under review, the project's rules are those that people have let stand.
        let goes = |name: &OsString| {
            is_configuration(name) && (job.brief.is_none() || name != "AGENTS.md")
        };
        found.extend(Some(entry?.file_name()).filter(goes).map(Into::into));
    }
    for path in job.candidate.iter().flat_map(|change| &change.paths).map(Path::new) {
        // Tests may need a `.env` that the worker did not write.
        let named = |it: &&Path| it.file_name().is_some_and(is_configuration) || *it == ".env";
        found.extend(path.ancestors().filter(named).last().map(Into::into));
    }
    for path in found {
        if files::has_no_link_above(checkout, &path).map_err(io::Error::other)? {
            files::remove(&checkout.join(path)).map_err(io::Error::other)?;
        }
    }
    Ok(())
}
