//! `omac demo`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Output, Scratch, files, strings};

/// Leaves only git and sh on `PATH`, and omac if `installed`.
fn strip(scratch: &Scratch, installed: bool) {
    for tool in fs::read_dir(&scratch.bin).unwrap().map(Result::unwrap) {
        let name = tool.file_name();
        if !(name == "git" || name == "sh" || (name == "omac" && installed)) {
            fs::remove_file(tool.path()).unwrap();
        }
    }
}

/// The demo's JSON, which must tell of the four setbacks and no other.
fn recovered(demo: Output) -> Value {
    let ending = demo.exits(0).json();
    let setbacks = ending["setbacks"].as_array().unwrap();
    let gates: Vec<_> = setbacks.iter().map(|it| &it["gate"]).collect();
    assert_eq!(gates, ["ci", "review", "ci", "merge"]);
    assert_eq!(ending["state"], "converged");
    assert_eq!(ending["done"], json!(["numbers", "range", "trend", "bars", "glance"]));
    ending
}

#[test]
fn it_needs_only_git_and_sh_and_ends_with_commands_that_work() {
    let scratch = Scratch::without_repository();
    strip(&scratch, true);
    let demo = scratch.omac("demo").exits(0).says("All tests pass").says("`eval`").says("conflict");
    let demo = demo.says("the manifest is saved").says("A cheat").says("undone: range");
    for line in demo.stderr.lines().chain(demo.stdout.lines().filter(|it| !it.contains(" cd "))) {
        assert!(line.chars().count() <= 80, "{line}");
    }
    let commands: Vec<_> = demo.stdout.lines().filter(|line| line.starts_with("  ")).collect();
    let pasted = scratch.sh(&commands.join(" &&\n")).exits(0);
    pasted
        .says("▁▂▃▅█▆▄▂  from 4 to 31")
        .says("Draw a bar chart")
        .says("5 of 5 done")
        .says("test.sh")
        .says("Verified");

    let left: Vec<_> = fs::read_dir(scratch.root.join("tmp")).unwrap().flatten().collect();
    let repositories = left.iter().filter(|it| it.path().join("glance").exists());
    let dir = repositories.map(|it| it.path()).next().unwrap();
    assert!(!left.iter().any(|it| it.file_name().to_string_lossy().starts_with("omac-home")));
    assert!(files(&scratch.home).is_empty() && files(&scratch.repo).is_empty());
    scratch.program("sh").args(["test.sh"]).dir(&dir).run().exits(0);
    let readme = scratch.read(dir.join("README.md"));
    assert_eq!(readme.lines().filter(|line| line.starts_with(['-', '<', '=', '>'])).count(), 2);
}

#[test]
fn the_users_repository_and_settings_neither_change_nor_matter() {
    let scratch = Scratch::new();
    scratch.config("engine: [broken");
    scratch.script(scratch.home.join("hooks/pre-commit"), "exit 1");
    scratch.write(scratch.home.join(".config/git/ignore"), "*\n");
    let settings = "[commit]\ngpgSign = true\n[gpg]\nprogram = false\n[user]\nname = Someone\n\
                    [core]\nautocrlf = true\nhooksPath = ~/hooks\n[init]\ndefaultBranch = trunk\n";
    scratch.write(scratch.home.join(".gitconfig"), settings);
    strip(&scratch, false);
    let before = (files(&scratch.repo), files(&scratch.home));

    let dir = scratch.root.join("new/it's $(a) 演示");
    let demo = scratch.call("demo --output json --dir").args([&dir]).env("OMAC_ENGINE", "mock");
    let demo = demo.env("GIT_DIR", scratch.repo.join(".git")).env("GIT_AUTHOR_NAME", "Someone");
    let demo = demo.env("XDG_STATE_HOME", &scratch.home);
    let ending = recovered(demo.env("GIT_CONFIG_GLOBAL", scratch.home.join(".gitconfig")).run());
    assert_eq!(Path::new(ending["dir"].as_str().unwrap()), dir);
    assert!(before == (files(&scratch.repo), files(&scratch.home)));

    let commands = strings(&ending["next_actions"]).join(" && ") + " && git log --format=%an";
    let pasted = scratch.program("sh").args(["-c", &commands]).env("OMAC_ENGINE", "mock").run();
    assert!(!pasted.exits(0).says("5 of 5 done").stdout.contains("Someone"));
}

#[test]
fn without_a_sandbox_it_runs_and_says_so() {
    let scratch = Scratch::without_repository();
    let foreign = if cfg!(target_os = "macos") { "landlock" } else { "seatbelt" };
    let demo = scratch.call("demo --dir . --output json --json-logs").env("OMAC_SANDBOX", foreign);
    let demo = demo.run().says("no sandbox works on this machine");
    assert!(demo.events().iter().any(|it| it["event"] == "converged"));
    assert_eq!(recovered(demo)["sandboxed"], false);
}

#[test]
fn a_folder_that_holds_anything_is_refused_and_so_is_a_machine_without_git() {
    let scratch = Scratch::new();
    let before = files(&scratch.repo);
    scratch.omac("demo --dir .").exits(5).says(". is not empty");
    scratch.omac("demo --dir README.md").exits(5).says("README.md cannot be used");
    fs::remove_file(scratch.bin.join("git")).unwrap();
    scratch.omac("demo --dir new").exits(5).says("install git");
    assert!(before == files(&scratch.repo));
}
