//! The journal on a ref of the remote: another machine takes over, and only one drives.

use std::path::PathBuf;

use super::*;
use crate::harness::{Call, Output};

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
    scene.git(&format!("push -q origin :{name}"));
    scene.dag_run().run().exits(0);
    assert_eq!(other.omac("dag status", "--output json").json()["progress"]["done"], 1);
}
