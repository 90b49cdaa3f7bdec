//! The journal on a ref of the remote: another machine takes over, and only one drives.

use std::path::PathBuf;

use super::*;
use crate::harness::{Call, Output};
use crate::planning::{design, flows, node};

/// Another clone of the project.
struct Machine<'a> {
    scene: &'a Scene,
    dir: PathBuf,
}

impl Scene {
    fn other_machine(&self) -> Machine<'_> {
        self.commit("Add the plan");
        self.git("push -q origin main");
        let dir = self.root.join("other");
        self.git(&format!("clone -q {} {}", self.lab.remote, dir.display()));
        Machine { scene: self, dir }
    }

    fn journal_refs(&self) -> Vec<String> {
        let refs = self.git("ls-remote origin */omac-journal/*");
        refs.lines().filter_map(|line| Some(line.split_once('\t')?.1.into())).collect()
    }
}

impl Machine<'_> {
    fn call(&self, words: &str, rest: &str) -> Call {
        self.scene.call(&format!("{words} {MANIFEST} {rest}")).dir(&self.dir)
    }

    fn omac(&self, words: &str, rest: &str) -> Output {
        self.call(words, rest).run()
    }
}

const SHORT_LEASE: &str = "landing: {lease_seconds: 4}";

#[test]
fn another_machine_picks_up_a_killed_delivery_with_its_run_and_its_change() {
    let Some(scene) = Scene::delivering("a b:a", SHORT_LEASE) else { return };
    let (other, main) = (scene.other_machine(), scene.git("rev-parse main"));
    kill(scene.run_up_to("b.reviewer"));
    let status = other.omac("dag status", "--output json").exits(0).json();
    assert_eq!(
        (&status["nodes"][0]["status"], &status["nodes"][1]["status"]),
        (&json!("done"), &json!("in_review"))
    );
    assert!(!other.dir.join(".git/omac").exists(), "reading writes no journal");

    scene.lab.release("b.reviewer");
    other.omac("dag run", "").exits(0);
    scene.has_dispatched(&[("a", 2), ("b", 2)]);
    assert_eq!(scene.landed(), ["a", "b"]);
    assert!(scene.git("ls-remote origin refs/heads/main").starts_with(&main));
    other.omac("receipt export", "--output-file r.json").exits(0);
    scene.call("receipt verify r.json").dir(&other.dir).run().exits(0);

    // The first machine follows, and has nothing left to do.
    assert_eq!(scene.status()["progress"]["converged"], true);
    scene.dag_run().run().exits(0);
    scene.has_dispatched(&[("a", 2), ("b", 2)]);
    let head = |output: Output| output.exits(0).json()["head"].clone();
    assert_eq!(
        head(scene.dag("log --replay")),
        head(other.omac("dag log", "--replay --output json"))
    );
}

#[test]
fn a_controller_that_is_alive_is_not_displaced() {
    let Some(scene) = Scene::delivering("a", "landing: {lease_seconds: 20}") else { return };
    let other = scene.other_machine();
    let first = scene.run_up_to("a.worker");
    other.omac("node abandon", "a").exits(5).says("another machine is running");
    other.omac("dag run", "").exits(5).says("another machine is running");
    scene.lab.release("a.worker");
    first.wait().exits(0);
    scene.has_dispatched(&[("a", 2)]);
}

#[test]
fn a_controller_that_slept_through_a_takeover_does_nothing_more() {
    let Some(scene) = Scene::delivering("a", SHORT_LEASE) else { return };
    let other = scene.other_machine();
    scene.hold("a.reviewer");
    let first = scene.run_up_to("a.worker");
    first.signal(Signal::STOP);
    scene.lab.release("a.worker");
    let second = other.call("dag run", "").spawn();
    scene.await_held("a.reviewer");
    first.signal(Signal::CONT);
    first.wait().exits(5).says("has taken this delivery over");
    scene.lab.release("a.reviewer");
    second.wait().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["completed"; 2]);

    scene.dag_run().run().exits(0);
    assert_eq!((scene.landed(), scene.runs().len()), (vec!["a".to_owned()], 2));
}

#[test]
fn a_decision_is_made_on_one_machine_and_carried_out_on_another() {
    let Some(scene) = Scene::delivering("a b", "retry: {ci: 0}") else { return };
    let other = scene.other_machine();
    scene.plays("a.worker", "touch wrong.txt");
    scene.dag_run().run().exits(20);
    other.omac("node show", "a").exits(0).says("wrong.txt");
    other.omac("node abandon", "a").exits(0);
    scene.dag_run().run().exits(0);
    assert_eq!(scene.landed(), ["b"]);

    // Only a machine that has every record takes the remote's copy with its own.
    assert_eq!(scene.journal_refs().len(), 1);
    other.omac("clean --force --forget", "").exits(0);
    assert_eq!(scene.journal_refs().len(), 1);
    scene.omac(&format!("clean --force --forget {MANIFEST}")).exits(0);
    assert_eq!(scene.journal_refs(), [""; 0]);
}

#[test]
fn journals_that_each_hold_work_are_not_merged_and_a_foreign_ref_is_named() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let other = scene.other_machine();
    scene.dag_run().run().exits(0);
    let name = scene.journal_refs().remove(0);
    scene.git(&format!("push -q origin :{name}"));
    other.omac("node hold", "a").exits(0);
    scene.dag_run().run().exits(5).says("each hold work that the other lacks");

    scene.git(&format!("push -q -f origin main:{name}"));
    scene.dag_run().run().exits(5).says(&name).says("does not hold a journal");
    for label in [json!({"format": 2}), json!({"format": 1, "record_format": 999})] {
        scene.write("journal.json", label.to_string());
        scene.commit("Write a later format");
        scene.git(&format!("push -q -f origin main:{name}"));
        scene.dag_run().run().exits(5).says(&name).says("upgrade omac");
    }
    scene.git(&format!("push -q origin :{name}"));
    scene.dag_run().run().exits(0);
    assert_eq!(other.omac("dag status", "--output json").json()["progress"]["done"], 1);
}

/// Has the remote run `pause` before it takes a push, while there is a note `slow`.
fn slow_pushes(scene: &Scene, pause: &str) {
    let hook = format!("[ -e \"$NOTES/slow\" ] || exit 0\ntouch \"$NOTES/push.waiting\"\n{pause}");
    scene.script(scene.notes.with_file_name("project.git/hooks/pre-receive"), &hook);
}

#[test]
fn one_interrupt_ends_a_run_whose_journal_cannot_be_pushed() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    slow_pushes(&scene, "while [ -e \"$NOTES/slow\" ]; do sleep 0.1; done");
    let run = scene.run_up_to("a.worker");
    scene.write(scene.notes.join("slow"), "");
    run.signal(Signal::INT);
    run.wait().exits(1).says("Stopped");
}

#[test]
fn a_command_that_comes_while_a_run_takes_the_lease_is_not_refused() {
    let Some(scene) = Scene::delivering("a b:a", "") else { return };
    slow_pushes(&scene, "rm \"$NOTES/slow\"; sleep 2");
    scene.write(scene.notes.join("slow"), "");
    let run = scene.dag_run().spawn();
    scene.await_note("push.waiting");
    scene.node("abandon", "b").exits(0);
    run.wait().exits(0);
    assert_eq!(scene.landed(), ["a"]);
}

#[test]
fn a_request_that_was_being_merged_is_neither_opened_nor_merged_again() {
    let config = r#"
landing: {lease_seconds: 2, open_command: 'echo {branch} >> "$NOTES/opened"; echo https://forge.example/1'}
merge: {command: 'git push -q origin {commit}:refs/heads/{base}; echo >> "$NOTES/merge.waiting"; sleep 600'}
defaults: {poll_interval: 0.2}"#;
    let Some(scene) = Scene::delivering("a", config) else { return };
    let other = scene.other_machine();
    scene.kill_when("merge", scene.dag_run().spawn());
    other.omac("dag run", "").exits(0);
    assert_eq!((scene.note("opened").lines().count(), scene.landed()), (1, vec!["a".into()]));
    scene.has_dispatched(&[("a", 2)]);
}

#[test]
fn planning_goes_on_on_another_machine_with_the_documents_that_are_finished() {
    let Some(scene) = Scene::new(SHORT_LEASE) else { return };
    let other = scene.other_machine();
    let nodes = node(
        "a",
        "",
        "grep -qx a a.txt",
        "acceptance_claims: [read]\n      acceptance_contributions: [{flow_id: read, action_ids: [all]}]",
    );
    let manifest = format!("meta: {{closeout_node: a}}\nnodes:\n{nodes}");
    scene.answers("@plan.planner", design("One file."));
    scene.answers("@acceptance.planner", json!({"acceptance": flows("cat a.txt")}));
    scene.answers("@decompose.orchestrator", json!({"manifest": manifest}));
    scene.hold("@decompose.orchestrator");
    let create = "plan create --name feature --goal 'Write a file' --no-confirm --no-review";
    let first = scene.call(create).spawn();
    scene.await_held("@decompose.orchestrator");
    kill(first);

    scene.lab.release("@decompose.orchestrator");
    scene.call("plan resume --name feature").dir(&other.dir).run().exits(0);
    assert!(scene.read(other.dir.join("docs/design/feature.md")).contains("One file."));
    other.omac("dag run", "").exits(0);
    assert_eq!((scene.count("@plan.planner"), scene.landed()), (1, vec!["a".into()]));
}
