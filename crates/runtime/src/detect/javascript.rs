//! Projects with a `package.json`.

use serde_json::Value;

use super::{Checkout, Files};

/// Each package manager's lockfiles, and the command that installs exactly what they list.
const LOCKFILES: [(&str, &str, &str); 6] = [
    ("pnpm", "pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn", "yarn.lock", "yarn install --frozen-lockfile"),
    ("bun", "bun.lock", "bun install --frozen-lockfile"),
    ("bun", "bun.lockb", "bun install --frozen-lockfile"),
    ("npm", "package-lock.json", "npm ci"),
    ("npm", "npm-shrinkwrap.json", "npm ci"),
];

fn package(files: &dyn Files) -> Option<Value> {
    serde_json::from_str(files.read("package.json")?.trim_start_matches('\u{feff}')).ok()
}

/// The one that `packageManager` names, or else the one whose lockfile is there.
fn manager(files: &dyn Files, package: &Value) -> &'static str {
    let named = package["packageManager"].as_str().and_then(|it| it.split('@').next());
    let named = LOCKFILES.iter().find(|it| Some(it.0) == named);
    named.or_else(|| LOCKFILES.iter().find(|it| files.has(it.1))).map_or("npm", |it| it.0)
}

pub(super) fn test_command(files: &dyn Files) -> Option<String> {
    let package = package(files)?;
    let script = package["scripts"]["test"].as_str()?;
    // `npm init` writes a script that only says this, and fails.
    if script.trim().is_empty() || script.contains("no test specified") {
        return None;
    }
    Some(match manager(files, &package) {
        // `bun test` is bun's own runner, and not the script.
        "bun" => "bun run test".into(),
        manager => format!("{manager} test"),
    })
}

pub(super) fn prepare(files: &dyn Files, checkout: &mut Checkout) {
    let Some(package) = package(files) else { return };
    let manager = manager(files, &package);
    let needs = |key| package[key].as_object().is_some_and(|it| !it.is_empty());
    let install = match LOCKFILES.iter().find(|it| it.0 == manager && files.is_committed(it.1)) {
        Some(("yarn", ..)) if files.has(".yarnrc.yml") => "yarn install --immutable".into(),
        Some((.., locked)) => (*locked).into(),
        None if !needs("dependencies") && !needs("devDependencies") => return,
        None if manager == "npm" => "npm install --no-package-lock".into(),
        None => format!("{manager} install"),
    };
    checkout.add(Some(install), Some("**/node_modules"));
}
