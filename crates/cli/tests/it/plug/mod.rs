//! `omac plug`: what it writes, and what it refuses.

mod real;
mod removal;
mod workflow;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Scratch, files};

pub const ALL: &str = "claude-code codex opencode gemini cursor zcode github";
const SKILL: &str = ".agents/skills/omac/SKILL.md";

/// Every file and folder of the working tree, with its text.
fn tree(scratch: &Scratch) -> BTreeMap<PathBuf, String> {
    let all = files(&scratch.repo)
        .into_iter()
        .map(|(path, (bytes, _))| (path.strip_prefix(&scratch.repo).unwrap().to_owned(), bytes));
    let outside_git = all.filter(|(path, _)| !path.starts_with(".git"));
    outside_git.map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into())).collect()
}

fn parsed(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&scratch.read(file)).unwrap()
}

#[test]
fn each_target_gets_its_hooks_server_and_skill_and_a_second_run_changes_nothing() {
    let scratch = Scratch::new();
    let said = scratch.omac(&format!("plug {ALL}")).exits(0);
    insta::assert_snapshot!("said", said.snapshot());
    let written = tree(&scratch);
    let settings = written.iter().filter(|(path, _)| {
        path.extension().is_some_and(|extension| extension == "json" || extension == "toml")
    });
    let settings = settings.map(|(path, text)| format!("--- {}\n{text}", path.display()));
    insta::assert_snapshot!("settings", settings.collect::<String>());
    assert_eq!(scratch.read(SKILL), scratch.read(".claude/skills/omac/SKILL.md"));
    assert!(written.values().all(|text| !text.contains(scratch.root.to_str().unwrap())));
    assert!(files(&scratch.home).is_empty());

    let before = files(&scratch.repo);
    let again = scratch.omac(&format!("plug {ALL} --output json")).exits(0).json();
    assert_eq!((&again["changes"], &again["kept"]), (&json!([]), &json!([])));
    assert_eq!(files(&scratch.repo), before);
}

#[test]
fn a_dry_run_shows_the_change_and_none_of_the_users_lines_and_writes_nothing() {
    let scratch = Scratch::new();
    scratch.write(".codex/config.toml", "[mcp_servers.db.env]\nPASSWORD = 'hunter2'\n");
    let before = files(&scratch.repo);
    let shown =
        scratch.omac("plug codex --dry-run").exits(0).says("Would create .codex/hooks.json");
    assert!(!shown.says("+[mcp_servers.omac]").stdout.contains("hunter2"));
    assert_eq!(files(&scratch.repo), before);

    scratch.omac("plug codex").exits(0);
    let before = files(&scratch.repo);
    scratch.omac("plug codex --remove --dry-run").exits(0).says("-[mcp_servers.omac]");
    assert_eq!(files(&scratch.repo), before);
}

#[test]
fn it_merges_in_the_files_own_style_and_keeps_its_mode() {
    let scratch = Scratch::new();
    let lines =
        "\u{feff}// Ours\n{\n\t\"mcp\": {\n\t\t\"db\": {\"type\": \"local\"} // why\n\t},\n}";
    scratch.write("opencode.jsonc", lines.replace('\n', "\r\n"));
    let path = scratch.repo.join("opencode.jsonc");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    scratch.omac("plug opencode").exits(0);
    let text = scratch.read("opencode.jsonc");
    assert!(text.starts_with("\u{feff}// Ours\r\n{") && text.ends_with("\r\n\t\t}\r\n\t},\r\n}"));
    assert!(
        text.contains("}, // why\r\n\t\t\"omac\": {\r\n\t\t\t\"type\": \"local\",\r\n"),
        "{text}"
    );
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!scratch.repo.join("opencode.json").exists());
}

#[test]
fn a_file_that_cannot_be_merged_into_is_named_and_nothing_is_written() {
    let cases: [(&str, &[u8], &str); 7] = [
        (".mcp.json", b"{\n\"a\": 1\n\"b\": 2}", "is not valid JSON"),
        (".codex/config.toml", b"a = 1\nb = \n", "config.toml, line 2, is not valid TOML"),
        (".codex/config.toml", b"mcp_servers = 1\n", "`mcp_servers` in .codex/config.toml must be"),
        (".gemini/settings.json", b"[]", ".gemini/settings.json must be an object"),
        (".cursor/hooks.json", br#"{"hooks": {"stop": {}}}"#, "`hooks.stop` in"),
        ("opencode.json", b"\xff\xfe{\0}\0", "opencode.json is not UTF-8"),
        (".zcode", b"", "a file has the name of one of its folders"),
    ];
    for (file, bytes, cause) in cases {
        let scratch = Scratch::without_repository();
        scratch.write(file, bytes);
        let before = files(&scratch.repo);
        scratch.omac(&format!("plug {ALL}")).exits(5).says(cause).says("Nothing was changed");
        assert_eq!(files(&scratch.repo), before);
    }
}

#[test]
fn it_writes_through_no_link_that_leaves_the_project_and_never_in_the_home_folder() {
    for (link, target) in
        [(".claude", "../notes"), (".mcp.json", "../notes/new"), (".claude", ".git")]
    {
        let scratch = Scratch::new();
        symlink(target, scratch.repo.join(link)).unwrap();
        let before = tree(&scratch);
        scratch.omac("plug claude-code").exits(5).says(&format!("{link} is a symbolic link"));
        assert_eq!((tree(&scratch), files(&scratch.notes).len()), (before, 0));
    }
    let scratch = Scratch::without_repository();
    scratch.call("plug codex").dir(&scratch.home).run().exits(5).says("your home folder");
    assert!(files(&scratch.home).is_empty());
}

#[test]
fn what_the_user_has_under_our_names_stays() {
    let scratch = Scratch::new();
    let hook = json!({"hooks": {"Stop": [{"hooks": [{"command": "/opt/omac hook stop"}]}]}});
    scratch.write(".claude/settings.json", hook.to_string());
    scratch.write(".mcp.json", r#"{"mcpServers": {"omac": {"command": "mine"}}}"#);
    scratch.write(".claude/skills/omac/SKILL.md", "Mine.\n");
    let before = tree(&scratch);
    let said = scratch.omac("plug claude-code --output json").exits(0).json();
    assert_eq!(said["kept"].as_array().unwrap().len(), 3, "{said:#}");
    assert_eq!(parsed(&scratch, ".claude/settings.json")["hooks"]["Stop"], hook["hooks"]["Stop"]);
    scratch.omac("plug claude-code --remove").exits(0).says("Kept .mcp.json");
    assert_eq!(tree(&scratch), before);
}

#[test]
fn zcode_neither_starts_the_users_idle_hooks_nor_hides_their_servers() {
    let scratch = Scratch::new();
    let idle = json!({"hooks": {"events": {"Stop": [{"hooks": [{"command": "make"}]}]}}});
    scratch.write(".zcode/config.json", idle.to_string());
    scratch.write(".agents/mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    scratch.omac("plug zcode").exits(0).says("no hook runs until you set `hooks.enabled` to true");
    let config = parsed(&scratch, ".zcode/config.json");
    assert!(config["hooks"]["enabled"].is_null() && config["mcp"].is_null());
    assert_eq!(parsed(&scratch, ".agents/mcp.json")["mcpServers"]["omac"]["command"], "omac");
}

#[test]
fn the_step_that_it_gives_for_checks_works_and_a_plugged_tree_verifies() {
    let scratch = Scratch::new();
    let said = scratch.omac("plug codex").exits(0).stdout;
    let step = said.split('`').find(|it| it.starts_with("omac config set")).unwrap();
    scratch.sh(&step.replace("<command>", "cat README.md")).exits(0);
    scratch.commit("Set the checks");
    assert!(!scratch.omac(&format!("plug {ALL}")).exits(0).stdout.contains("config set"));
    let verdict = scratch.omac("verify --output json").exits(0).json();
    assert!(verdict["paths"].as_array().unwrap().len() > 5 && verdict["findings"] == json!([]));
}
