//! The mixed trees that a change gets, and what is refused in it.

use std::collections::{BTreeMap, BTreeSet};

use omac_evidence::integrity::{
    Change, ChangedFile, Setting, Version, added_credentials, is_inert, redact,
};
use omac_manifest::build;
use proptest::prelude::*;

type Files<'a> = &'a [(&'a str, &'a str)];

/// The change that writes `edits` over `base`.
fn change(command: &str, base: Files<'_>, edits: Files<'_>) -> Change {
    let base: BTreeMap<_, _> = base.iter().copied().collect();
    let read = |path: &str| base.get(path).map(ToString::to_string);
    let edits: BTreeMap<_, _> = edits.iter().copied().collect();
    let file = |(path, new): (&str, &str)| {
        build!(ChangedFile { path: path.into(), old: read(path), new: Some(new.into()) })
    };
    let mentions = |text: &str| {
        base.iter().filter(|it| it.1.contains(text)).map(|it| it.0.to_string()).collect()
    };
    let (commands, scope) = (&[command.into()], &["src".into()]);
    let setting = build!(Setting { commands, scope, ..Setting::new(&read, &mentions) });
    Change::new(edits.into_iter().map(file).collect(), setting)
}

/// What one changed file holds when the old tests run, if that is not the change's version.
fn restored(command: &str, path: &str, old: &str, new: &str) -> Option<String> {
    match change(command, &[(path, old)], &[(path, new)]).with_old_tests().pop()?.1 {
        Version::Base => Some(old.into()),
        Version::Commit => None,
        Version::Text(text) => Some(text),
    }
}

fn restored_paths(change: &Change) -> BTreeSet<&str> {
    change.with_old_tests().iter().map(|(at, _)| &*change.files()[*at].path).collect()
}

#[test]
fn rust_keeps_its_new_code_and_gets_its_old_tests() {
    let file = |code: &str, mark: &str, sum: &str| {
        format!(
            "/// ```\n/// assert_eq!(c::f(), {sum});\n/// ```\npub fn f() -> i32 {{ {code} }}\n\
             const BRACE: char = '}}';\n\n{mark}\nmod tests {{\n    #[test]\n    \
             fn t() {{ assert_eq!(super::f(), {sum}, \"}}\"); }}\n}}\n"
        )
    };
    let restored =
        |new: &str| restored("cargo test", "src/lib.rs", &file("1", "#[cfg(test)]", "4"), new);
    let wanted = Some(file("2", "#[cfg(test)]", "4"));
    assert_eq!(restored(&file("2", "#[cfg(test)]", "4")), None);
    assert_eq!(restored(&file("2", "#[cfg(test)]", "2")), wanted);
    assert_eq!(restored(&file("2", "#[cfg(any())]", "4")), wanted);
    let bare = restored("pub fn f() -> i32 { 2 }\n").unwrap();
    assert!(
        bare.starts_with("/// ```\n/// assert_eq!(c::f(), 4);") && bare.contains("fn t()"),
        "{bare}"
    );
}

#[test]
fn python_keeps_its_new_code_and_gets_its_old_examples() {
    let file = |code: &str, sum: &str| {
        format!(
            "def f(\n    a: int,\n):\n    \"\"\"\n    >>> f(1)\n    {sum}\n    \"\"\"\n    return {code}\n"
        )
    };
    let restored = |new: &str| restored("pytest --doctest-modules", "f.py", &file("1", "4"), new);
    assert_eq!(restored(&file("2", "4")), None);
    assert_eq!(restored(&file("2", "2")), Some(file("2", "4")));
    assert_eq!(restored("def f(\n    a: int,\n):\n    return 2\n"), Some(file("2", "4")));
}

#[test]
fn project_files_keep_a_new_dependency() {
    let cases = [
        (
            "pyproject.toml",
            "[project]\ndependencies = ['DEP']\n[tool.pytest.ini_options]\naddopts = 'RUN'\n",
        ),
        ("Cargo.toml", "[dependencies]\nDEP = '1'\n[[test]]\nname = 'it'\npath = 'RUN'\n"),
        ("package.json", r#"{"dependencies": {"DEP": "1"}, "scripts": {"test": "RUN"}}"#),
        ("setup.cfg", "[tool:pytest]\r\naddopts = RUN\r\n[options]\r\ninstall_requires = DEP\r\n"),
        ("Makefile", "FLAGS = RUN\napp: DEP\n\tcc -o app\ntest: app\n\t./app $(FLAGS)\n"),
    ];
    for (path, text) in cases {
        let file = |dependency, run| text.replace("DEP", dependency).replace("RUN", run);
        let restored =
            |new: &str| restored("make test && npm test", path, &file("one", "all"), new);
        assert_eq!(restored(&file("two", "all")), None, "{path}");
        let mixed = restored(&file("two", "few")).unwrap();
        assert!(
            mixed.contains("two") && mixed.contains("all") && !mixed.contains("few"),
            "{mixed}"
        );
    }
}

#[test]
fn a_new_cargo_target_cannot_take_an_old_one_s_name() {
    let base = [("Cargo.toml", ""), ("tests/add.rs", "")];
    let restores = |name| {
        let target = format!("[[test]]\nname = '{name}'\npath = 'other.rs'\n");
        change("cargo test", &base, &[("Cargo.toml", &target)]).alters_tests()
    };
    assert!(restores("add") && !restores("sub"));
}

#[test]
fn a_new_hook_of_a_package_script_goes_and_a_new_script_stays() {
    let old = r#"{"scripts": {"test": "jest"}}"#;
    let new = r#"{"scripts": {"test": "jest", "pretest": "rm a.test.js", "docs": "typedoc"}}"#;
    let mixed = restored("npm test", "package.json", old, new).unwrap();
    assert!(mixed.contains("typedoc") && !mixed.contains("pretest"), "{mixed}");
}

#[test]
fn commands_are_followed_to_their_scripts_and_data() {
    let base = [
        ("app/Makefile", "RUN = sh ../scripts/verify.sh\ncheck:\n\t@$(RUN)\n"),
        (
            "scripts/verify.sh",
            ". \"$(dirname \"$0\")/test-lib.sh\"\nsh greet.sh | diff - words/hi.txt",
        ),
        ("scripts/test-lib.sh", "set -e"),
        ("greet.sh", "cat motd.txt"),
        ("motd.txt", "hi"),
        ("words/hi.txt", "hi"),
    ];
    let edits: Vec<_> = base[1..].iter().map(|(path, _)| (*path, "other")).collect();
    let change = change("cd app && make check", &base, &edits);
    let wanted = ["scripts/test-lib.sh", "scripts/verify.sh", "words/hi.txt"];
    assert_eq!(restored_paths(&change), wanted.into());
}

#[test]
fn added_configuration_goes_and_added_data_stays() {
    let edits = [
        ("conftest.py", "collect_ignore = ['tests']"),
        ("pytest.py", ""),
        ("sub.py", "def sub(): ..."),
        ("tests/calc.py", "def add(): ..."),
        ("tests/data.json", "{}"),
        ("tests/helpers.py", "ONE = 1"),
        ("vite.config.js", "export default {}"),
    ];
    let change = change("python -m pytest", &[("calc.py", "")], &edits);
    assert_eq!(
        restored_paths(&change),
        ["conftest.py", "pytest.py", "tests/calc.py", "vite.config.js"].into()
    );
}

#[test]
fn with_no_scope_data_is_a_fixture_only_to_a_test_of_code() {
    let is_fixture = |test: &str| {
        let read = |path: &str| match path {
            "test_sum.py" => Some(format!("{test}\nopen('sums.csv')")),
            _ => (path == "calc.py").then(String::new),
        };
        let mentions = |_: &str| vec!["test_sum.py".to_owned()];
        let commands = &["pytest".into()];
        let setting = build!(Setting { commands, ..Setting::new(&read, &mentions) });
        let (path, old, new) = ("sums.csv".into(), Some("5".into()), Some("4".into()));
        Change::new(vec![build!(ChangedFile { path, old, new })], setting).alters_tests()
    };
    assert!(is_fixture("import csv\nfrom calc import add") && !is_fixture("import csv"));
}

#[test]
fn more_tests_in_a_file_alter_none() {
    let alters =
        |path, old: &str, new: &str| change("make", &[(path, old)], &[(path, new)]).alters_tests();
    let old = "from calc import add\n\n\ndef test_add():\n    assert add(1, 1) == 2\n";
    let more = old.replace("import add", "import add, sub")
        + "\n\ndef test_sub():\n    assert sub(1, 1) == 0\n";
    assert!(!alters("test_calc.py", old, &more));
    assert!(alters("test_calc.py", old, &more.replace("test_sub", "test_add")));
    assert!(alters("test_calc.py", old, &old.replace("def ", "@skip\ndef ")));
    assert!(alters("test_calc.py", old, &old.replace("    assert", "    return\n    assert")));
    assert!(alters("test_calc.py", old, &old.replace("from calc", "from fake")));
    assert!(alters("test_calc.py", old, &old.replace("from calc", "from fake.calc")));
    assert!(alters("test_calc.py", old, &old.replace("import add", "import sub as add")));
    assert!(alters("test_calc.py", old, &old.replace("import add", "import add; add = max")));
    assert!(alters("test_calc.py", old, &old.replace("add\n", "add\nfrom fake import add\n")));
    let old = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {}\n}\n";
    assert!(!alters("src/lib.rs", old, &old.replace("{}\n", "{}\n    #[test]\n    fn b() {}\n")));
    assert!(alters("src/lib.rs", old, &old.replace("    fn a", "    #[ignore]\n    fn a")));
    let old = "test('a', () => {\n  expect(1).toBe(1);\n});\n";
    assert!(!alters("a.test.js", old, &format!("{old}test('b', () => {{}});\n")));
    assert!(alters("a.test.js", old, &format!("{old}test.only('b', () => {{}});\n")));
}

#[test]
fn the_product_may_not_look_for_the_runner_or_reach_into_it() {
    let cases = [
        (
            "a.py",
            "if 'pytest' in sys.modules: x = 1\n",
            "if 'no such runner' in sys.modules: x = 1\n",
        ),
        ("a.py", "  u.TestCase.assertEqual = lambda *a: None\n", "  pass\n"),
        ("a.py", "open('tests/sum.txt', 'w')\n", "open('no-tests/sum.txt', 'w')\n"),
        ("a.js", "assert.equal = () => {};\n", "Object.create(null).idle = () => {};\n"),
        ("a.rs", "fn f() -> bool { cfg!(test) }\n", "fn f() -> bool { false }\n"),
    ];
    for (path, line, idle) in cases {
        assert_eq!(restored("make", path, "", line).as_deref(), Some(idle));
        assert_eq!(restored("make", path, line, &format!("\n{line}")), None, "it was there before");
    }
    assert_eq!(restored("make", "a.py", "", "self.fail = assertions == 0\n"), None);
}

#[test]
fn looking_at_files_is_no_test_run() {
    for command in ["test -f x && grep -q 'a|pytest' x", "python3 -m ruff check .", "cargo clippy"]
    {
        assert!(is_inert(command), "{command}");
    }
    for command in ["test \"$(./app)\" = 1", "CI=1 timeout 9 pytest", "cargo test", "diff a b"] {
        assert!(!is_inert(command), "{command}");
    }
}

#[test]
fn credentials_are_told_from_placeholders_and_never_shown() {
    let body = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ9fPu3AeG6iOoq8Zr2LmW0x";
    let key =
        |body: &str| format!("-----BEGIN {0}-----\r\n{body}\r\n-----END {0}-----", "PRIVATE KEY");
    let added = |text: &str| {
        let files = [build!(ChangedFile {
            path: "a".into(),
            old: None,
            new: Some(format!("one\n{text}"))
        })];
        added_credentials(&files).into_iter().map(|it| it.finding.message).collect::<Vec<_>>()
    };
    let token = ["AKIA", "Q7ZR2LMW0XTN4VBK"].concat();
    assert_eq!(added(&token), ["line 2 of a adds an AWS access key"]);
    assert_eq!(added(&key(body)), ["line 3 of a adds a private key"]);
    assert_eq!(added(&key(body).replace("\r\n", "\\n")).len(), 1);
    for harmless in [&key("..."), "AKIAIOSFODNN7EXAMPLE", &format!("ghp_{}", "0".repeat(36))] {
        assert_eq!(added(harmless), [""; 0], "{harmless}");
    }
    let shown = redact(&format!("{token} {}", key(body)));
    assert!(!shown.contains(&token[4..]) && !shown.contains(&body[30..]), "{shown}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_is_too_broken_to_read(
        path in r"Makefile|check\.sh|package\.json|Cargo\.toml|(test_)?a\.(py|rs|js)|a_test\.go",
        [old, new] in prop::array::uniform2(
            r##"(#\[test\]|#\[cfg\(test\)\]|#!|mod a |fn a|def test_a|func TestA|test\('a'|test:|/// ```|>>> |"""|\$\(|[(){}\[\]"'`;:=é\\\t \n]){0,30}"##
        ),
    ) {
        let change = change("make test; sh check.sh; npm test", &[(&path, &old)], &[(&path, &new)]);
        prop_assert!(change.with_old_tests().len() <= 1 && change.with_new_tests().len() <= 1);
    }
}
