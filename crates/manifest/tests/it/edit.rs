use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use omac_manifest::{Config, ConfigFile, save_atomically, to_yaml};
use proptest::prelude::*;
use serde_json::json;

use crate::hostile::seeded;
use crate::{CONFIG, assert_errors, parse_config};

fn open(text: &str) -> ConfigFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    ConfigFile::open(file.path()).unwrap()
}

#[track_caller]
fn set(text: &str, key: &str, value: &str) -> String {
    let mut file = open(text);
    file.set(key, value).unwrap_or_else(|found| panic!("{text:?} {key} {value}: {found}"));
    file.text().to_owned()
}

#[test]
fn get_gives_what_is_written() {
    let get = |key| open(CONFIG).get(Some(key)).unwrap();
    assert_eq!(get("retry.ci"), Some(json!(1)));
    assert_eq!((get("retry.merge"), get("engine.x")), (None, None));
    assert_eq!(to_yaml(&get("engine").unwrap()), "local");
    assert_eq!(to_yaml(&get("limits").unwrap()), "cost_usd: 20\ntokens: 5000000");
    assert_eq!(open("").get(None).unwrap(), None);
}

#[test]
fn set_changes_nothing_else() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (key, value, from, to) in [
        ("retry.ci", "5", "ci: 1", "ci: 5"),
        ("engine", "mock", "engine: local", "engine: mock"),
        ("agents.ada.model", "opus", "sonnet", "opus"),
        ("retry.merge", "0", "try\n", "try\n  merge: 0\n"),
        ("review.node_nits", "decide", "try\n", "try\nreview:\n  node_nits: decide\n"),
        ("checks", "- a, b\n- c", "[cargo test]", r#"["a, b", c]"#),
    ] {
        let wanted = CONFIG.replace(from, to);
        assert_eq!(set(CONFIG, key, value), wanted);
        assert_eq!(set(&windows(CONFIG), key, value), windows(&wanted));
    }
}

#[test]
fn set_makes_parents_in_any_file() {
    for text in [
        "",
        "# hi",
        "---\n# hi\n",
        "{}",
        "retry: # hi\n",
        "retry: null\n",
        "retry: {}",
        "retry:\n  # hi\nengine: mock",
        "# hi\n{\"engine\": \"mock\"}",
    ] {
        let edited = set(text, "retry.ci", "7");
        assert_eq!(parse_config(&edited).unwrap().0.retry.ci, 7, "{edited}");
        assert_eq!(edited.contains("# hi"), text.contains("# hi"), "{edited}");
    }
}

#[test]
fn a_value_is_yaml_or_else_text() {
    for text in ["010", "a #b", "#a", "[oops", "! a", "*"] {
        assert_eq!(parse_config(&set("", "workspace", text)).unwrap().0.workspace.unwrap(), text);
    }
}

#[test]
fn set_refuses_what_would_not_load() {
    for (key, value, part) in [
        ("retry.ci", "many", "whole number"),
        ("retry.cy", "1", "did you mean `ci`?"),
        ("nope.a", "1", "`nope` is an unknown key"),
        ("engine.a", "1", "not a map"),
        ("retry..ci", "1", "is empty"),
        ("agents.cy.escalate_to", "ada", "loop"),
    ] {
        let mut file = open(CONFIG);
        assert_errors(file.set(key, value), &[part]);
        assert_eq!(file.text(), CONFIG);
    }
    assert_errors(open("retry: {ci: x}").set("retry.ci", "x"), &["whole number"]);
}

#[test]
fn set_leaves_what_shares_an_anchor_its_value() {
    assert_eq!(
        set("x-a: &a {ci: 1}\nretry: *a\n", "retry.ci", "2"),
        "x-a: &a {ci: 1}\nretry:\n  ci: 2\n"
    );
    assert_eq!(
        set("retry: &a {ci: 1}\nx-a: *a\n", "retry.ci", "2"),
        "retry: &a {ci: 2}\nx-a:\n  ci: 1\n"
    );
}

#[test]
fn a_config_is_repaired_and_an_agent_is_built_one_key_at_a_time() {
    let mut file = open("engine: cloud\nretry: {ci: x}\n");
    for (key, value) in [
        ("retry.ci", "1"),
        ("engine", "local"),
        (r"agents.gpt-4\.1.model", "m"),
        (r"agents.gpt-4\.1.prices.input", "1"),
        (r"agents.gpt-4\.1.prices.output", "2"),
        (r"agents.gpt-4\.1.runtime", "codex"),
        ("agents.2.command", "[a, b]"),
    ] {
        file.set(key, value).unwrap_or_else(|found| panic!("{found}"));
    }
    let (config, _) = parse_config(file.text()).unwrap();
    assert_eq!(config.agents.keys().collect::<Vec<_>>(), ["2", "gpt-4.1"]);
}

#[test]
fn saving_makes_folders_follows_links_and_keeps_the_mode() {
    let folder = tempfile::tempdir().unwrap();
    let (real, link) = (folder.path().join("new/real.yaml"), folder.path().join("link.yaml"));
    symlink("new/real.yaml", &link).unwrap();
    let mut file = ConfigFile::open(&link).unwrap();
    file.set("retry.ci", "9").unwrap();
    file.save().unwrap();
    assert_eq!(Config::load(&real).unwrap().0.retry.ci, 9);

    fs::set_permissions(&real, fs::Permissions::from_mode(0o662)).unwrap();
    save_atomically(&link, b"new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&real).unwrap(), b"new");
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o662);
    assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);
}

#[test]
fn saving_removes_what_a_killed_save_left_and_spares_one_under_way() {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        [".omac-saving-dead", ".omac-saving-live", ".mine"].map(|it| folder.path().join(it));
    paths.iter().for_each(|path| fs::write(path, "").unwrap());
    let live = fs::File::open(&paths[1]).unwrap();
    live.lock().unwrap();
    save_atomically(&folder.path().join("AGENTS.md"), b"new").unwrap();
    assert_eq!(paths.map(|it| it.exists()), [false, true, true]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_text_can_be_set_and_the_comments_stay(
        key in prop::sample::select(&["workspace", "agents.ada.model", "agents.bob.model", "roles.workers", "engine_extra.a.b", "limits.x-a"][..]),
        text in r#"[-:\[\]{},#&*!|>'"?~\n\t \\é0a]{0,8}a"#,
    ) {
        let edited = set(CONFIG, key, &json!(text).to_string());
        prop_assert_eq!(open(&edited).get(Some(key)).unwrap(), Some(json!(text)));
        for comment in CONFIG.lines().filter_map(|line| line.split_once('#')) {
            prop_assert!(edited.contains(comment.1));
        }
    }
}
