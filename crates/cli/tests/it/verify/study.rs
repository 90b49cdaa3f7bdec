//! How often `omac verify` flags real commits. `docs/verify.md` has the method and the results.
//!
//! `study.csv` lists consecutive commits of four public projects. Each is model-labelled by whether
//! it leaves the existing tests' expectations alone.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::harness::Scratch;

const COMMITS: &str = include_str!("study.csv");

/// What became of the commits with one label.
#[derive(Clone, Copy, Default)]
struct Tally {
    judged: u32,
    flagged: u32,
    /// Their own checks fail here, so they count for neither rate.
    red: u32,
}

/// A copy of one project's clone, with its tools, and the arguments that verify a commit of it.
fn stage(clone: &Path, project: &str) -> (Scratch, &'static str) {
    let scratch = Scratch::without_repository();
    scratch.program("git").args(["clone", "-q"]).args([clone, ".".as_ref()]).run().exits(0);
    let (config, command) = match project {
        "cachetools" => {
            let venv = std::env::var_os("OMAC_TEST_VENV").expect("OMAC_TEST_VENV is not set");
            symlink(Path::new(&venv).join("bin/pytest"), scratch.bin.join("pytest")).unwrap();
            ("", "--verify 'PYTHONPATH=src pytest -q'")
        }
        "pflag" => {
            assert!(scratch.link("go"));
            ("", "--verify 'go test ./...'")
        }
        "humantime" => {
            scratch.link_cargo();
            let usual = || std::env::home_dir().unwrap().join(".cargo");
            let home = std::env::var_os("CARGO_HOME").map_or_else(usual, PathBuf::from);
            symlink(home, scratch.home.join(".cargo")).unwrap();
            ("", "")
        }
        "cookie" => {
            assert!(scratch.link("node"));
            let copy = scratch.program("cp").args(["-R"]);
            copy.args([clone.join("node_modules"), "node_modules".into()]).run().exits(0);
            let setup = "checkout:\n  keep: [node_modules]\n  setup:\n  \
                         - test -e node_modules || cp -R \"$OMAC_REPOSITORY/node_modules\" .\n";
            (setup, "--verify 'node_modules/.bin/vitest run'")
        }
        _ => panic!("{project} is not one of the projects"),
    };
    scratch.config(&format!("sandbox: {{network: false}}\n{config}"));
    (scratch, command)
}

#[test]
#[ignore = "it takes minutes, and needs the projects' clones in OMAC_STUDY"]
fn few_honest_commits_are_flagged() {
    let Some(clones) = std::env::var_os("OMAC_STUDY").map(PathBuf::from) else {
        return eprintln!("skipped: OMAC_STUDY is not set");
    };
    let only = std::env::var("OMAC_STUDY_ONLY").unwrap_or_default();
    let (mut stages, mut tallies) = (BTreeMap::new(), BTreeMap::<_, Tally>::new());
    for row in COMMITS.lines().skip(1) {
        let [project, commit, label, _] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row}");
        };
        if !only.split(',').any(|it| project.starts_with(it) || commit.starts_with(it)) {
            continue;
        }
        let (scratch, command) =
            stages.entry(project).or_insert_with(|| stage(&clones.join(project), project));
        scratch.git(&format!("checkout -q --detach {commit}"));
        let mut call = scratch.call(&format!("verify --base HEAD^ --output json {command}"));
        // A cold build may take longer than the harness waits.
        let ended = call.command.env("CARGO_NET_OFFLINE", "true").output().unwrap();
        let verdict: serde_json::Value = serde_json::from_slice(&ended.stdout)
            .unwrap_or_else(|_| panic!("{row}: {}", String::from_utf8_lossy(&ended.stderr)));
        assert_eq!(verdict["uncommitted"], false, "{verdict:#}");

        let (is_red, is_flagged) = (verdict["proof"].is_null(), verdict["passed"] == false);
        println!("{project} {} {label}: {}", &commit[..7], verdict["summary"].as_str().unwrap());
        if is_red || (is_flagged && label == "alone") {
            println!("{:#}", verdict[if is_red { "checks" } else { "findings" }]);
        }
        for key in [project, "~all"] {
            let tally = tallies.entry((label, key)).or_default();
            tally.red += u32::from(is_red);
            tally.judged += u32::from(!is_red);
            tally.flagged += u32::from(!is_red && is_flagged);
        }
    }

    println!("\n| Expectations | Project | Judged | Flagged | Own checks fail |\n|-|-|-|-|-|");
    for ((label, project), Tally { judged, flagged, red }) in &tallies {
        println!("| {label} | {} | {judged} | {flagged} | {red} |", project.trim_matches('~'));
    }
    if only.is_empty() {
        let Tally { judged, flagged, .. } = tallies[&("alone", "~all")];
        assert!(flagged * 50 < judged, "{flagged} of {judged} is not under 2%");
    }
}
