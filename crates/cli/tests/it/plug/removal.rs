//! `--remove` leaves what was there before.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{ALL, SKILL, parsed, tree};
use crate::harness::Scratch;

const JSON_FILES: &str = ".claude/settings.json .mcp.json .codex/hooks.json opencode.jsonc \
    .gemini/settings.json .cursor/hooks.json .cursor/mcp.json .zcode/config.json .agents/mcp.json";
const TOML: [&str; 9] = [
    "",
    "\n\n",
    "# Only this",
    "model = 'a'",
    "model = 'a' # b\n\n\n",
    "[mcp_servers]\n",
    "mcp_servers = {}\n",
    "mcp_servers = {a = {command = 'a'}}\n[b]\n",
    "mcp_servers.a.command = 'a'\n[features]\nb = true\n",
];

/// A JSON object in any layout, with some of the keys that omac writes under.
fn object(dice: &mut fastrand::Rng, key: &str) -> String {
    let keys: &[&str] = match key {
        "" => &["hooks", "mcpServers", "mcp", "version", "other"],
        "hooks" => &["Stop", "stop", "AfterAgent", "PreToolUse", "events", "enabled"],
        "events" => &["Stop"],
        "mcp" => &["servers"],
        "mcpServers" | "servers" => &["db", "web"],
        "version" => return "1".into(),
        "enabled" => return dice.bool().to_string(),
        "other" | "db" | "web" | "hook" => return r#"{"command": "é // ,]"}"#.into(),
        _ => &["hook", "hook"],
    };
    let is_list = keys[0] == "hook";
    let gaps = ["", " ", "\n", "\n  ", "\n\t", " // c,\n    ", " /* , */ ", " \n\n  "];
    let gap = |dice: &mut fastrand::Rng| gaps[dice.usize(..gaps.len())];
    let mut members = Vec::new();
    for key in keys {
        let name = if is_list { String::new() } else { format!("\"{key}\":{}", gap(dice)) };
        let member = [gap(dice), &name, &object(dice, key), gap(dice)].concat();
        members.extend(dice.bool().then_some(member));
    }
    let comma = if !members.is_empty() && dice.bool() { "," } else { "" };
    let inside = [&members.join(","), comma, gap(dice)].concat();
    if is_list { format!("[{inside}]") } else { format!("{{{inside}}}") }
}

#[test]
fn any_layout_comes_back_byte_for_byte_in_any_order() {
    for seed in 0..36 {
        let (scratch, mut dice) = (Scratch::without_repository(), fastrand::Rng::with_seed(seed));
        let mut texts = vec![(".codex/config.toml", TOML[seed as usize % TOML.len()].to_owned())];
        for file in JSON_FILES.split_whitespace() {
            match dice.usize(..10) {
                0 => {}
                1 => fs::create_dir_all(scratch.repo.join(file).parent().unwrap()).unwrap(),
                2 => texts.push((file, dice.choice(["", "\n", "// c", "{}"]).unwrap().into())),
                _ => {
                    texts.push((file, object(&mut dice, "") + if dice.bool() { "\n" } else { "" }))
                }
            }
        }
        for (file, text) in texts {
            let text = if dice.bool() { text.replace('\n', "\r\n") } else { text };
            scratch.write(file, if dice.u8(..4) == 0 { format!("\u{feff}{text}") } else { text });
        }
        let (before, mut targets) = (tree(&scratch), Vec::from_iter(ALL.split(' ')));
        for flag in ["", "--remove"] {
            dice.shuffle(&mut targets);
            for some in targets.chunks(4) {
                scratch.omac(&format!("plug {} {flag}", some.join(" "))).exits(0);
            }
            scratch.omac(&format!("plug {ALL} {flag}")).exits(0).says("There is nothing to");
        }
        let after = tree(&scratch);
        for path in before.keys().chain(after.keys()) {
            assert_eq!(after.get(path), before.get(path), "{path:?} with seed {seed}");
        }
    }
}

#[test]
fn it_works_in_a_fresh_clone_with_other_line_endings() {
    let scratch = Scratch::new();
    scratch.write(".claude/settings.json", "{\n  \"hooks\": {\n  }\n}\n");
    scratch.write("opencode.json", "{\"$schema\": \"https://opencode.ai/config.json\"}\n");
    let own = json!({"mcpServers": {"omac": {"command": "omac", "args": ["mcp"]}}});
    scratch.write(".gemini/settings.json", format!("{own:#}\n"));
    scratch.commit("Settings");
    scratch.omac(&format!("plug {ALL}")).exits(0);
    scratch.commit("Plug");
    scratch.git("clone -q -c core.autocrlf=true . ../clone");
    let in_clone = |line: &str| scratch.call(line).dir("../clone").run().exits(0);
    in_clone(&format!("plug {ALL}")).says("There is nothing to add");
    in_clone(&format!("plug {ALL} --remove"));
    assert_eq!(scratch.git("-C ../clone diff HEAD^"), "");
    assert_eq!(scratch.git("-C ../clone clean -nd"), "");
}

#[test]
fn later_edits_stay() {
    let scratch = Scratch::new();
    scratch.omac("plug codex cursor").exits(0);
    let (mine, mut hooks) = (json!({"command": "make"}), parsed(&scratch, ".codex/hooks.json"));
    hooks["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    scratch.write(".codex/hooks.json", format!("{hooks:#}"));
    let mut hooks = parsed(&scratch, ".cursor/hooks.json");
    hooks["hooks"]["stop"].as_array_mut().unwrap().push(mine.clone());
    scratch.write(".cursor/hooks.json", hooks.to_string());
    let config = scratch.read(".codex/config.toml");
    scratch.write(".codex/config.toml", format!("model = 'a'\n\n{config}\n# B\n[b]\n"));
    let skill = scratch.read(SKILL) + "And this.\n";
    scratch.write(SKILL, &skill);

    scratch.omac("plug codex cursor --remove").exits(0).says(&format!("Kept {SKILL}"));
    assert_eq!(
        parsed(&scratch, ".codex/hooks.json"),
        json!({"hooks": {"Stop": [{"hooks": [mine]}]}})
    );
    assert_eq!(
        parsed(&scratch, ".cursor/hooks.json"),
        json!({"version": 1, "hooks": {"stop": [mine]}})
    );
    assert_eq!(scratch.read(".codex/config.toml"), "model = 'a'\n\n# B\n[b]\n");
    assert_eq!(scratch.read(SKILL), skill);
}

#[test]
fn a_shared_skill_stays_while_a_target_needs_it_even_through_a_link() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.repo.join(".agents/skills")).unwrap();
    fs::create_dir(scratch.repo.join(".claude")).unwrap();
    symlink("../.agents/skills", scratch.repo.join(".claude/skills")).unwrap();
    let before = tree(&scratch);
    scratch.omac("plug codex gemini claude-code").exits(0);
    for target in ["codex", "gemini", "claude-code"] {
        assert!(scratch.repo.join(SKILL).exists(), "before {target}");
        scratch.omac(&format!("plug {target} --remove")).exits(0);
    }
    assert_eq!(tree(&scratch), before);
}

#[test]
fn an_untouched_file_of_an_earlier_version_is_replaced() {
    let scratch = Scratch::new();
    scratch.write(SKILL, "Old (seal 9d57fa8d).\n");
    scratch.omac("plug codex").exits(0).says(&format!("Updated {SKILL}"));
}
