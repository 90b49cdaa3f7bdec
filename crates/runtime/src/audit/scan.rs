//! Reading each file, and those that it brings in.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::commands::{self, Scene};
use super::files::{self, Kind};
use super::finding::Hit;
use super::{Audit, Level, Rule, config, hidden, programs, prose, secrets};
use crate::settings::{self, Node};

/// How much is read in all.
const MOST_BYTES: usize = 1 << 30;

pub(super) fn project(root: &Path, audit: &mut Audit) {
    let root = &root.canonicalize().unwrap_or(root.into());
    let found = files::find(root);
    let gap = |level, why: String| vec![Rule::Unreadable.at(1, level, why)];
    for (path, why) in found.gaps {
        audit.add_lines(&path, gap(Level::High, why));
    }
    let installed = dependencies(root);
    let (mut queue, mut seen, mut read) = (BTreeSet::from_iter(found.files), HashSet::new(), 0);
    while let Some((kind, path)) = queue.pop_first() {
        let Some(real) = files::inside(root, path.as_ref()) else {
            if root.join(&path).exists() {
                let why = "it is a link out of the project, which is not followed";
                audit.add_lines(
                    &path,
                    gap(
                        if kind == Kind::Settings { Level::High } else { Level::Medium },
                        why.into(),
                    ),
                );
            }
            continue;
        };
        if real.is_dir() || !seen.insert((real.clone(), kind >= Kind::Hook)) {
            continue;
        }
        if read > MOST_BYTES {
            let why = format!("the scan stopped here, after {} MiB", MOST_BYTES >> 20);
            return audit.add_lines(&path, gap(Level::High, why));
        }
        let is_loaded = kind <= Kind::Instructions;
        let bytes = match settings::read(&real) {
            Ok(bytes) if !bytes.iter().take(64).any(|byte| *byte == 0) => bytes,
            failed => {
                let why =
                    failed.map_or_else(|it| it.to_string(), |_| "it is not UTF-8 text".into());
                audit.add_lines(&path, gap(if is_loaded { Level::High } else { Level::Low }, why));
                continue;
            }
        };
        read += bytes.len();
        let text = String::from_utf8_lossy(&bytes);
        let text = text.strip_prefix(settings::BOM).unwrap_or(&text);
        let mut scene = Scene { installed: &installed, scripts: Vec::new(), imports: Vec::new() };
        audit.add(&path, text, judge(kind, &path, text, &mut scene));
        for (kind, names) in [(Kind::Hook, scene.scripts), (Kind::Instructions, scene.imports)] {
            let named =
                BTreeSet::from_iter(names).into_iter().filter_map(|it| resolve(root, &path, &it));
            let is_own = |file: &String| !pattern!(r"(^|/)(node_modules|\.?venv)/").is_match(file);
            queue.extend(named.filter(is_own).map(|file| (kind, file)));
        }
        audit.files.push(omac_evidence::integrity::redact(&path));
    }
}

fn judge(kind: Kind, path: &str, text: &str, scene: &mut Scene<'_>) -> Vec<Hit> {
    let mut hits = secrets::find(text, matches!(kind, Kind::Settings | Kind::Data));
    match kind {
        Kind::Settings => hits.extend(config::judge(path, text, scene)),
        Kind::Instructions => hits.extend(prose::document(path, text, scene)),
        Kind::Hook => hits.extend(programs::judge(path, text, scene)),
        Kind::Script => {
            let found = programs::judge(path, text, &mut scene.apart());
            hits.extend(found.into_iter().filter_map(commands::if_offered));
        }
        Kind::Data => return hits,
    }
    hits.extend(hidden::characters(text));
    hits
}

/// The packages that the project installs itself, at the versions of its lock file.
fn dependencies(root: &Path) -> HashSet<String> {
    let bytes = settings::read(&root.join("package.json")).unwrap_or_default();
    let parsed = Node::parse("package.json", &String::from_utf8_lossy(&bytes));
    let lists = parsed.ok().flatten().unwrap_or_default().children.into_iter();
    let lists = lists.filter(|it| super::among("dependencies devDependencies", &it.key));
    lists.flat_map(|list| list.children).map(|package| package.key).collect()
}

/// The project's file that `from` means by `name`, which may start with a variable for a folder.
fn resolve(root: &Path, from: &str, name: &str) -> Option<String> {
    let name = name.replace('\\', "/");
    let name = pattern!(r"^[$%{][^/]*/").replace(&name, "");
    let folders = Path::new(from).ancestors().skip(1);
    let real =
        folders.filter_map(|it| files::inside(root, &it.join(&*name))).find(|it| it.is_file())?;
    Some(real.strip_prefix(root).ok()?.to_str()?.into())
}
