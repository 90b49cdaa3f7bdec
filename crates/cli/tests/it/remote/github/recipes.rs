//! The scripts in `examples/recipes`, with a scripted agent.

use omac_testkit::github::{Check, HOST, Remark, State};

use super::Hosted;
use crate::harness::{Output, example};

/// What every recipe is given to verify. The scripted worker writes this file.
const VERIFY: &str = "cat task.txt";

impl Hosted {
    fn for_recipes() -> Option<Self> {
        let mut hosted = Self::new("a", "")?;
        hosted.omac("config set landing.via local").exits(0);
        assert!(hosted.link("bash") && hosted.link("tail"));
        // gh would take the repository from the remote's address, which git rewrites here.
        hosted.scratch.variables.push(("GH_REPO", format!("{HOST}/team/app")));
        Some(hosted)
    }

    /// Checks out the branch `topic`, with the pull request 1, and gives its head.
    fn open_topic(&self) -> String {
        self.git("switch -q -c topic");
        self.write("topic.txt", "A change.\n");
        self.commit("Change something");
        self.git("push -q -u origin topic");
        self.github.world().open("topic", "main", "A topic", "").unwrap();
        self.git("rev-parse HEAD")
    }

    fn recipe(&self, name: &str, number: Option<&str>, verify: &str) -> Output {
        let script = self.program("bash").args([example("recipes").join(name)]);
        script.args(number).args(["--verify", verify, "--max-iterations", "1"]).run()
    }

    fn head_there(&self, branch: &str) -> String {
        self.github.world().head(branch).unwrap()
    }
}

#[test]
fn a_red_ci_is_healed_from_its_log_and_only_a_checked_fix_is_pushed() {
    let Some(hosted) = Hosted::for_recipes() else { return };
    let red = hosted.open_topic();
    hosted.github.world().ci = Box::new(|_, _| {
        let other = Check { workflow: None, ..Check::job(Some("FAILURE"), "from another app") };
        let passed = Check::job(Some("SUCCESS"), "all is well");
        vec![passed, other, Check::job(Some("FAILURE"), "task.txt is missing")]
    });
    hosted.recipe("heal-ci.sh", None, "cat never.txt").exits(20);
    assert_eq!(hosted.head_there("topic"), red);

    hosted.recipe("heal-ci.sh", None, VERIFY).exits(0);
    let prompt = hosted.note("task.worker.1.md");
    assert!(prompt.contains("task.txt is missing"), "{prompt}");
    for noise in ["all is well", "from another app", "Post job cleanup"] {
        assert!(!prompt.contains(noise), "{noise} is in {prompt}");
    }
    assert_eq!(hosted.landed_there("topic"), ["task"]);
    hosted.recipe("heal-ci.sh", None, VERIFY).exits(0).says("No job has failed");
}

#[test]
fn a_review_is_answered_once_and_a_strangers_words_stay_out() {
    let Some(hosted) = Hosted::for_recipes() else { return };
    let commit = hosted.open_topic();
    let remark =
        |association, place, body| Remark { commit: commit.clone(), association, place, body };
    hosted.github.world().pulls[0].remarks = vec![
        remark("MEMBER", None, "It needs a task.txt"),
        remark("OWNER", Some(("topic.txt", 1)), "Say $(which) change"),
        remark("NONE", None, "A stranger's review"),
        remark("NONE", Some(("topic.txt", 1)), "A stranger's comment"),
    ];
    let answer = || hosted.recipe("answer-review.sh", Some("1"), VERIFY);
    hosted.git("switch -q --detach main");
    answer().exits(1).says("gh pr checkout 1");

    hosted.git("switch -q topic");
    answer().exits(0);
    let prompt = hosted.note("task.worker.1.md");
    for words in ["It needs a task.txt", "topic.txt:1: Say $(which) change"] {
        assert!(prompt.contains(words), "no {words} in {prompt}");
    }
    assert!(!prompt.contains("A stranger's"), "{prompt}");
    assert_eq!(hosted.landed_there("topic"), ["task"]);
    answer().exits(0).says("No review asks for a change");
}

#[test]
fn an_issue_becomes_a_pull_request() {
    let Some(hosted) = Hosted::for_recipes() else { return };
    hosted.github.world().issues.insert(7, ["Add task.txt", "It should say `task`."]);
    hosted.recipe("issue-to-pr.sh", Some("8"), VERIFY).exits(1).says("Not Found");
    assert!(hosted.runs().is_empty());

    hosted.recipe("issue-to-pr.sh", Some("7"), VERIFY).exits(0).says("/team/app/pull/1");
    assert!(hosted.note("task.worker.1.md").contains("It should say `task`."));
    let pull = hosted.github.world().pulls[0].clone();
    assert_eq!(
        (pull.state, &*pull.base, &*pull.title, &*pull.body),
        (State::Open, "main", "Add task.txt", "Closes #7.")
    );
    assert_eq!(hosted.origin(&format!("show {}:task.txt", pull.head)), "task");
}
