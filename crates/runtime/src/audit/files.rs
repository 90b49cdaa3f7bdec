//! Finding the files that coding agents load.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{among, base, extension};

/// How many files and folders are looked at.
const MOST_ENTRIES: usize = 2_000_000;

const AGENT_FOLDERS: &str = ".agents .claude .claude-plugin .codex .codex-plugin .cursor \
    .cursor-plugin .gemini .opencode .zcode .zcode-plugin";
/// Settings wherever they are, and those that are settings only in an agent's folder.
const SETTINGS: &str = ".mcp.json opencode.json opencode.jsonc zcode.json gemini-extension.json";
const OWN_SETTINGS: &str = "settings.json settings.local.json config.json config.toml mcp.json \
    hooks.json cli.json permissions.json environment.json plugin.json marketplace.json";
const RULES: &str = "agents.md agents.override.md claude.md claude.local.md gemini.md skill.md \
    .cursorrules copilot-instructions.md";
const SCRIPTS: &str = "sh bash zsh ps1 cmd bat py js mjs cjs ts mts rb pl";

/// What a file is to an agent. They are scanned in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// JSON or TOML that says what runs and what is allowed.
    Settings,
    /// Text that a model reads.
    Instructions,
    /// A program that runs with nobody asking.
    Hook,
    /// A program that an agent may choose to run.
    Script,
    /// Anything else that could hold a secret.
    Data,
}

pub(super) fn is_script(path: &str) -> bool {
    among(SCRIPTS, extension(path))
}

/// The kind of the file at a path in lower case. `is_owned` says whether it is in an agent's folder,
/// a plugin or a skill.
fn kind(path: &str, is_owned: bool) -> Option<Kind> {
    let (name, extension) = (base(path), extension(path));
    let mut folders = path.rsplit('/').skip(1);
    let (folder, above) = (folders.next().unwrap_or_default(), folders.next().unwrap_or_default());
    let is_settings = among(SETTINGS, name)
        || (among(AGENT_FOLDERS, folder) && among(OWN_SETTINGS, name))
        || [(".vscode", "mcp.json"), ("hooks", "hooks.json")].contains(&(folder, name))
        || (extension == "toml"
            && pattern!(r"\.(codex/agents|gemini/(commands|policies))/").is_match(path));
    let is_hook =
        pattern!(r"\.(claude|codex|cursor|gemini|zcode|agents)/hooks/|\.opencode/plugins?/");
    match extension {
        _ if is_settings => Some(Kind::Settings),
        _ if among(RULES, name) => Some(Kind::Instructions),
        _ if !is_owned => None,
        "md" | "mdc" | "mdx" | "markdown" => Some(Kind::Instructions),
        "rules" if above == ".codex" => Some(Kind::Instructions),
        _ if (is_script(path) || extension.is_empty()) && is_hook.is_match(path) => {
            Some(Kind::Hook)
        }
        _ if is_script(path) => Some(Kind::Script),
        "json" | "jsonc" | "toml" | "yaml" | "yml" | "env" | "txt"
            if among(AGENT_FOLDERS, folder) =>
        {
            Some(Kind::Data)
        }
        _ => None,
    }
}

/// What a walk of the project came upon. Paths are from its root.
#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<(Kind, String)>,
    /// What could not be looked into, and why.
    pub gaps: Vec<(String, String)>,
}

/// Where a path really leads, if that is in the project.
pub(super) fn inside(root: &Path, path: &Path) -> Option<PathBuf> {
    root.join(path).canonicalize().ok().filter(|real| real.starts_with(root))
}

/// Walks the project, less dependencies, caches and other repositories. Files that git ignores are
/// found too, since agents load them all the same.
pub(super) fn find(root: &Path) -> Found {
    let (mut found, mut visited, mut looked_at) = (Found::default(), HashSet::new(), 0);
    let mut folders = vec![(String::new(), root.to_owned(), false)];
    while let Some((folder, real, is_owned)) = folders.pop() {
        let listing = fs::read_dir(&real).and_then(|it| it.take(MOST_ENTRIES + 1).collect());
        let mut entries: Vec<fs::DirEntry> = match listing {
            Ok(entries) => entries,
            Err(error) => {
                found
                    .gaps
                    .extend(is_owned.then(|| (folder, format!("it cannot be listed: {error}"))));
                continue;
            }
        };
        looked_at += entries.len();
        if looked_at > MOST_ENTRIES {
            let why = format!("the search stopped here, after {MOST_ENTRIES} files and folders");
            found.gaps.push((format!("{folder}."), why));
            break;
        }
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        let has = |names| entries.iter().any(|it| among(names, &it.file_name().to_string_lossy()));
        let is_foreign = !is_owned && has(".git CACHEDIR.TAG pyvenv.cfg");
        if is_foreign && !folder.is_empty() {
            continue;
        }
        let (is_skill, is_plugin) = (has("SKILL.md") && !folder.is_empty(), has(".claude-plugin"));
        for entry in &entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            let (path, name) = (format!("{folder}{name}"), name.to_ascii_lowercase());
            let lower = path.to_ascii_lowercase();
            let is_owned = is_owned
                || is_skill
                || among(AGENT_FOLDERS, &name)
                || (is_plugin && among("agents commands hooks skills", &name));
            let is_link = entry.file_type().is_ok_and(|it| it.is_symlink());
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir())
                || (is_link && is_owned && entry.path().is_dir());
            if !is_folder {
                found.files.extend(kind(&lower, is_owned).map(|kind| (kind, path)));
            } else if among(".git .venv node_modules", &name)
                || lower.ends_with(".claude/worktrees")
            {
                continue;
            } else if let Some(target) =
                if is_link { inside(root, &entry.path()) } else { Some(entry.path()) }
            {
                // An agent's folder gives its files their meaning, so it is walked under each name.
                let role = if among(AGENT_FOLDERS, &name) { name } else { String::new() };
                let leads_up = real.starts_with(&target);
                if !is_owned || (!leads_up && visited.insert((target.clone(), role))) {
                    folders.push((path + "/", target, is_owned));
                }
            } else {
                found.files.push((Kind::Data, path));
            }
        }
    }
    found
}
