//! Pull requests on GitHub: the real `gh`, against the stand-in, with only loopback.

mod checks;
mod faults;
mod merging;
mod people;
mod recipes;

use std::ops::Deref;

use omac_testkit::github::{GitHub, REMOTE, State, TOKEN};
use serde_json::json;

use crate::harness::{BRANCH, MANIFEST, Scratch};

/// A project whose `origin` is on the stand-in.
struct Hosted {
    scratch: Scratch,
    github: GitHub,
}

impl Deref for Hosted {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Scratch {
    /// Makes the stand-in the remote `origin`, and has the manifest's nodes land on its `main`.
    pub fn host_on(&mut self, github: &GitHub) {
        self.variables.extend(github.variables());
        std::os::unix::fs::symlink(&github.gh, self.bin.join("gh")).unwrap();
        self.push_to(&github.bare);
        self.git(&format!("remote set-url origin {REMOTE}"));
        self.git(&format!("config 'url.{}.insteadOf' {REMOTE}", github.bare.display()));
        self.land_on_main();
    }
}

impl Hosted {
    /// Its nodes land on `main`. `more` is added to the config.
    fn new(graph: &str, more: &str) -> Option<Self> {
        let github = GitHub::start()?;
        let config =
            "landing: {via: pull-request}\ndefaults: {poll_interval: 0.03, max_parallel: 2}";
        let mut scratch = Scratch::with_crew(graph, &format!("{config}\n{more}"));
        scratch.host_on(&github);
        Some(Self { scratch, github })
    }

    fn states(&self) -> Vec<State> {
        self.github.world().pulls.iter().map(|pull| pull.state).collect()
    }

    /// Asserts that a run stops for one decision, with this code and these words.
    #[track_caller]
    fn stops(&self, code: &str, words: &str) -> serde_json::Value {
        let decision = self.stops_for(code);
        assert!(decision["reason"].as_str().unwrap().contains(words), "{decision:#}");
        decision
    }
}

#[test]
fn each_node_is_one_request_with_its_evidence_and_the_receipt_names_it() {
    let Some(hosted) = Hosted::new("a b:a", "") else { return };
    hosted.manifest(&crate::harness::nodes("a b:a"));
    hosted.omac("doctor").says("through pull requests on github.localhost/team/app");
    hosted.omac(&format!("dag run {MANIFEST}")).exits(0).says("git merge origin/omac/feature");

    assert_eq!(hosted.states(), [State::Merged; 2]);
    assert_eq!(hosted.landed_there(BRANCH), ["a", "b"]);
    assert_eq!(hosted.branches_there(), ["main", BRANCH]);
    assert_eq!(hosted.origin(&format!("log -1 --format=%s {BRANCH}")), "Write b (#2)");
    let pull = hosted.github.world().pulls[0].clone();
    assert_eq!(pull.title, "Write a");
    for words in [&*pull.head, "`ada` wrote", "- `cat a.txt` passed", "Approved by the agent `bob`"]
    {
        assert!(pull.body.contains(words), "no {words:?} in {}", pull.body);
    }

    let url = "http://github.localhost/team/app/pull/2";
    let row = &hosted.dag("status").json()["nodes"][1];
    assert_eq!(
        (&row["pr_url"], &row["commit"]),
        (&url.into(), &hosted.origin(&format!("rev-parse {BRANCH}")).into())
    );
    hosted.on_manifest("dag status", "").says("PR_URL").says(url);
    hosted.node("show", "b --output table").says(url).says("Landed as");
    hosted.on_manifest("receipt export", "--output-file ../receipt.json").exits(0);
    let verified = hosted.omac("receipt verify ../receipt.json --output json").exits(0).json();
    let landings = &verified["receipt"]["nodes"][1]["landings"];
    assert_eq!((landings.as_array().unwrap().len(), &landings[0]["pr_url"]), (1, &url.into()));
    assert_eq!(landings[0]["checks"]["results"][0]["status"], "passed");
}

#[test]
fn agents_words_stay_words_and_secrets_stay_out() {
    let Some(hosted) = Hosted::new("a", "held_out: [hidden]") else { return };
    hosted.hold_out(hosted.dag("run"), "echo the-hidden-output");
    let words = "@team fixes #7 [skip ci] ```\n<img src=x>\n``` ![a](b)";
    let title = format!("    title: {}\n    blocked_by", json!(words));
    hosted.manifest(&hosted.read(MANIFEST).replace("    blocked_by", &title));
    let answer = json!({"summary": format!("{words} {TOKEN} {}", "long ".repeat(20_000))});
    hosted.plays(
        "a.worker",
        &format!("echo a > a.txt; cat > \"$OMAC_RESULT\" <<'END'\n{answer}\nEND"),
    );
    hosted.plays("a.reviewer", "review pass-with-nits 'Ask @ada, `closes #8`'");
    hosted.dag("run").exits(0);

    let pull = hosted.github.world().pulls[0].clone();
    let messages = hosted.origin(&format!("log --format=%B main {}", pull.head));
    for text in [&pull.title, &pull.body, &messages] {
        for live in ["@team", "@ada", "#7", "#8", "[skip ci]", TOKEN, "the-hidden-output"] {
            assert!(!text.contains(live), "{live} is in {text}");
        }
    }
    assert!(
        pull.body.contains("\n````text\n@\u{200b}team") && pull.body.ends_with("\n````\n"),
        "{}",
        pull.body
    );
    assert!(pull.body.contains("The held-out check `hidden` passed"), "{}", pull.body);
}

#[test]
fn a_missing_wrong_or_weak_login_exits_3_before_any_agent_runs() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    let line = format!("dag run {MANIFEST}");
    let mut logged_out = hosted.call(&line);
    logged_out.command.env_remove("GH_TOKEN");
    logged_out.run().exits(3).says("gh auth login");
    let wrong = hosted.call(&line).env("GH_TOKEN", "a-token-that-is-wrong").run().exits(3);
    assert!(!wrong.stderr.contains("a-token-that-is-wrong"));
    hosted.github.world().permission = "READ";
    hosted.omac(&line).exits(3).says("may only read");
    hosted.omac("doctor").exits(3).says("may not write to github.localhost/team/app");
    hosted.github.set_open(false);
    hosted.omac(&line).exits(2).says("cannot reach github.localhost");
    std::fs::remove_file(hosted.bin.join("gh")).unwrap();
    hosted.omac(&line).exits(5).says("need `gh`");
    assert!(hosted.runs().is_empty());
}
