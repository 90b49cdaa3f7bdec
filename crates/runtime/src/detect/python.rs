//! Python projects.

use std::sync::Arc;

use super::{Checkout, Files};

/// Each tool's lockfile, and the command that installs it into `.venv`.
const LOCKFILES: [(&str, &str, &str); 4] = [
    ("uv", "uv.lock", "uv sync --frozen --all-extras"),
    ("poetry", "poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
    ("pdm", "pdm.lock", "pdm sync"),
    ("pipenv", "Pipfile.lock", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"),
];

/// The files that would name pytest if the project used it.
const SETTINGS: [&str; 6] = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "Pipfile",
    "requirements.txt",
    "requirements-dev.txt",
];

/// The user's own environment for the project.
fn environment(files: &dyn Files) -> Option<&'static str> {
    [".venv", "venv"].into_iter().find(|name| files.has(&format!("{name}/pyvenv.cfg")))
}

pub(super) fn test_command(files: &dyn Files) -> Option<String> {
    let pytest = || Some("pytest -q".into());
    let names_it = |name: &&str| files.read(name).is_some_and(|text| text.contains("pytest"));
    if SETTINGS.iter().any(names_it)
        || ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|name| files.has(name))
    {
        return pytest();
    }
    let (folder, tests) = ["tests", "test", "."].into_iter().find_map(|folder| {
        let mut names = files.list(folder);
        names.retain(|it| {
            it.ends_with("_test.py") || (it.starts_with("test") && it.ends_with(".py"))
        });
        (!names.is_empty()).then_some((folder, names))
    })?;
    // pytest runs unittest's tests, but unittest would pass over the others in silence.
    let suits_unittest = |name: &String| {
        let text = files.read(&format!("{folder}/{name}")).unwrap_or_default();
        name.starts_with("test") && text.contains("unittest") && !text.contains("\ndef test")
    };
    if !tests.iter().all(suits_unittest) {
        return pytest();
    }
    let is_found = folder == "." || files.has(&format!("{folder}/__init__.py"));
    let start = if is_found { String::new() } else { format!(" -s {folder}") };
    Some(format!("python3 -m unittest discover{start}"))
}

pub(super) fn prepare(files: &dyn Files, checks: &[Arc<str>], checkout: &mut Checkout) {
    // These tools write to the environment that they find, so they must have their own.
    let manages = |word: &str| LOCKFILES.iter().any(|it| it.0 == word);
    let words = || checks.iter().flat_map(|check| check.split([' ', '\t', '\n', ';', '&', '(']));
    if let Some(name) = environment(files).filter(|_| !words().any(manages)) {
        let link = format!("ln -sn \"$OMAC_REPOSITORY/{name}\" {name}");
        checkout.add(Some(link), None);
    } else if let Some((.., install)) = LOCKFILES.iter().find(|it| files.is_committed(it.1)) {
        checkout.add(Some((*install).into()), Some(".venv"));
    }
}
