//! What a file is to the tests, by its name.

/// What a file is to the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It holds tests.
    Cases,
    /// It is a source file with tests in it.
    Inline,
    /// It is code that tests use.
    Support,
    /// It is a fixture, a snapshot or a golden file.
    Data,
    /// It decides which tests run, or what their result is.
    Runner,
}

/// Code in these may well be the product's, unless they are at the top.
const DATA_FOLDERS: &str = "fixtures snapshots golden goldens expected cases";
const TEST_FOLDERS: &str = "test tests __tests__ testdata test_data test-data testsuite e2e \
    __fixtures__ __snapshots__ __mocks__ testcases test_cases test-cases testutil \
    testutils test_utils test-utils testhelpers";
const SETTINGS: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml .coveragerc noxfile.py \
    sitecustomize.py usercustomize.py nextest.toml .rspec phpunit.xml phpunit.xml.dist .taprc";
const SETTING_STEMS: &str = "jest.config. jest.setup. jest-setup. setuptests. vitest.config. \
    vitest.workspace. vitest.projects. vitest.setup. .mocharc ava.config. karma.conf. .nycrc .c8rc \
    playwright.config. babel.config. .babelrc";
const CHECK_WORDS: &str = "test tests testing check checks verify verification validate ci smoke \
    accept acceptance assert spec specs e2e gate lint qa selftest runtests unittest unittests \
    coverage cov integration regression regress grade judge";
const DATA_WORDS: &str = "expected expect golden snap snapshot snapshots fixture fixtures cases \
    testcases vectors ambr approved";
const HELPER_WORDS: &str = "testutil testutils testhelper testhelpers testlib testsupport";
const CODE: &str = "py rs go js jsx mjs cjs ts tsx mts cts rb java kt c cc cpp h hpp cs php swift \
    ex exs lua pl t sh bash bats";

/// Whether `word` is one of a list's, which are parted by spaces.
pub(super) fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

/// A path's folder, which may be empty, and its file name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(super) fn extension(path: &str) -> &str {
    split(path).1.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// A file's name up to its first dot.
pub(super) fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or_default()
}

pub(super) fn is_code(path: &str) -> bool {
    among(CODE, extension(path))
}

pub(super) fn is_shell(path: &str, text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    among("sh bash bats", extension(path)) || (first.starts_with("#!") && first.contains("sh"))
}

fn has_word(list: &str, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| among(list, word) || among(list, word.trim_end_matches(char::is_numeric)))
}

/// Whether the name of a script or a target says that it checks something.
pub(super) fn sounds_like_a_check(name: &str) -> bool {
    has_word(CHECK_WORDS, name)
}

/// The same, for a name that could not be that of a product such as a validator.
pub(super) fn is_surely_a_check(name: &str) -> bool {
    has_word("test tests runtests check checks verify ci smoke e2e acceptance", name)
}

fn in_folder(folders: &str, path: &str) -> bool {
    split(path).0.split('/').any(|folder| among(folders, &folder.to_ascii_lowercase()))
}

fn holds_cases(path: &str) -> bool {
    let (folder, name) = split(path);
    let stem = stem(name);
    let directly_in = |names| among(names, split(folder).1);
    let suffixed = ["_test", "_tests", "-test", "_spec"].iter().any(|end| stem.ends_with(end));
    let plain = among("test tests", stem);
    match extension(name) {
        "go" => stem.ends_with("_test") || name.ends_with("_test.go"),
        "py" => suffixed || plain || stem.starts_with("test_"),
        "rs" => suffixed || plain || directly_in("tests"),
        "java" | "kt" | "cs" | "php" | "swift" => stem.ends_with("Test") || stem.ends_with("Tests"),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
            let marked = name.contains(".test.") || name.contains(".spec.");
            marked
                || suffixed
                || plain
                || stem.starts_with("test-")
                || directly_in("test __tests__")
        }
        "sh" | "bash" => suffixed || stem.starts_with("test_") || directly_in("test tests"),
        "t" | "bats" => true,
        _ => is_code(name) && (suffixed || stem.starts_with("test_")),
    }
}

impl Role {
    /// The role that a file's path gives it as a whole. Product code and project files have none.
    pub fn of(path: &str) -> Option<Self> {
        let (folder, name) = split(path);
        let lower = name.to_ascii_lowercase();
        if among(SETTINGS, &lower)
            || SETTING_STEMS.split_whitespace().any(|start| lower.starts_with(start))
            || (split(folder).1 == "__mocks__")
        {
            Some(Self::Runner)
        } else if lower == "conftest.py" {
            Some(Self::Support)
        } else if holds_cases(path) {
            Some(Self::Cases)
        } else if is_code(path) {
            let helper = has_word(HELPER_WORDS, name)
                || among("test_helper test_helpers test_util test_utils spec_helper", stem(name))
                || lower.starts_with("test-");
            (helper || in_folder(TEST_FOLDERS, path) || path.starts_with("fixtures/"))
                .then_some(Self::Support)
        } else {
            let prose = among("md rst vue svelte css sql proto", extension(name));
            let named = has_word(DATA_WORDS, name) || in_folder(DATA_FOLDERS, path);
            (in_folder(TEST_FOLDERS, path) || (named && !prose)).then_some(Self::Data)
        }
    }
}

/// Whether its path makes a file a test, or something that tests use.
pub fn belongs_to_tests(path: &str) -> bool {
    Role::of(path).is_some() && !among("pyc log", extension(path))
}

/// Whether a file outside the tests' folders is there for them, by what it says.
pub(super) fn serves_tests(path: &str, text: &str) -> bool {
    let starts = |starts: &[&str]| {
        text.lines().any(|line| starts.iter().any(|start| line.trim_start().starts_with(start)))
    };
    let helper = has_word("helper helpers support asserts assertions testing", split(path).1);
    match extension(path) {
        "go" => text.contains("*testing.T") || text.contains("testing.TB"),
        "py" => helper && starts(&["assert ", "import pytest", "raise AssertionError"]),
        _ => helper && is_code(path) && starts(&["assert(", "assert.", "expect("]),
    }
}

/// The module of a test runner that a new file would stand in for.
pub(super) fn shadows_a_runner(path: &str) -> bool {
    const MODULES: &str = "pytest _pytest py pluggy unittest doctest coverage pytest_cov nose2 tox \
        sitecustomize usercustomize";
    let path = path.strip_prefix("src/").unwrap_or(path);
    let (top, name) = (path.split('/').next().unwrap_or_default(), split(path).1);
    (among("py pyc", extension(path)) && among(MODULES, stem(top)) && top != "py")
        || (name == "entry_points.txt" && path.contains("-info/"))
        || extension(path) == "pth" && !path.contains('/')
        || path.split('/').any(|part| part == "node_modules")
        || (split(path).0.ends_with("bin")
            && among("pytest python python3 cargo go node npm", name))
}
