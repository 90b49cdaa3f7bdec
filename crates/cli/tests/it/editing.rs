//! Manifests that change between runs, and the state that oh-my-multica left.

use serde_json::json;

use crate::harness::agents::WRITE;
use crate::harness::{MANIFEST, Scratch, files, nodes};

/// A state file. The digest is what `sha256sum` gives for its second line.
const DONE: &str =
    "# sha256: a2c9a7f4d00ef458c07241366d6420d6f53d55b97dbac87865dbf02784acc344\nstatus: done\n";

#[test]
fn unfinished_nodes_can_be_changed_added_and_removed() {
    let scratch = Scratch::delivering("a b:a c:b", &format!("record; {WRITE}"), None, "");
    assert_eq!(scratch.dag("tick").exits(10).json()["done"], json!(["a"]));
    let edited = nodes("d:b b:a a").replace("Write b", "Write b anew");
    scratch.manifest(&format!("# Reordered.\n{edited}"));
    assert_eq!(scratch.dag("status").json()["progress"]["todo"], 2);
    scratch.dag("run").exits(0);
    assert_eq!(scratch.landed(), ["a", "b", "d"]);
    assert!(scratch.note("b.worker.1.md").contains("Write b anew"));

    scratch.manifest(&(edited + nodes("e:d").trim_start_matches("nodes:\n")));
    assert_eq!(scratch.dag("status").json()["progress"]["converged"], false);
    assert_eq!(scratch.dag("run").exits(0).json()["dispatched"], json!(["e"]));
}

#[test]
fn a_done_node_cannot_be_changed_or_removed_and_can_be_put_back() {
    let scratch = Scratch::delivering("a b", WRITE, None, "");
    scratch.dag("run").exits(0);
    for edited in [nodes("a b").replace("cat a.txt", "'true'"), nodes("b")] {
        scratch.manifest(&edited);
        scratch.dag("run").exits(5).says("has landed cannot be changed").says(": a.");
        scratch.dag("status").exits(0).says("the manifest cannot be run");
    }
    scratch.manifest(&nodes("a b"));
    assert_eq!(scratch.dag("run").exits(0).json()["dispatched"], json!([]));
}

#[test]
fn inline_state_is_imported_once_and_left_as_it_is() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.write("a.txt", "");
    scratch.commit("Deliver a elsewhere");
    let with = |text: String, id: &str, state: &str| {
        text.replace(&format!("id: {id}\n"), &format!("id: {id}\n    {state}\n"))
    };
    let text = with(nodes("a b c:a,b d:c"), "a", "status: done\n    work_item_id: item-7");
    let text = with(with(text, "b", "status: abandoned"), "c", "status: in_review");
    scratch.manifest(&text);
    let before = scratch.dag("status").json();
    assert_eq!((&before["progress"]["done"], &before["progress"]["todo"]), (&json!(1), &json!(2)));
    assert_eq!(scratch.dag("tick").exits(10).json()["dispatched"], json!(["c"]));
    assert_eq!(scratch.read(MANIFEST), text);

    scratch.manifest(&with(text, "d", "status: done"));
    scratch.dag("run").exits(0);
    assert_eq!(scratch.landed(), ["c", "d"]);
    assert_eq!(scratch.node("show", "a").json()["imported"]["work_item_id"], "item-7");
}

#[test]
fn a_state_folder_is_imported_unless_a_digest_is_wrong() {
    let scratch = Scratch::delivering("a b:a", WRITE, None, "");
    scratch.write("a.txt", "");
    scratch.commit("Deliver a elsewhere");
    scratch.write(".omac/feature.state/a.yaml", DONE.replace("done", "abandoned"));
    scratch.dag("run").exits(5).says("sha256");

    scratch.write(".omac/feature.state/a.yaml", DONE);
    let before = files(&scratch.repo.join(".omac"));
    scratch.dag("run").exits(0).says("a: imported as done");
    assert_eq!(scratch.landed(), ["b"]);
    assert!(before == files(&scratch.repo.join(".omac")));
}

#[test]
fn an_imported_node_is_not_taken_at_its_word() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.write(".omac/feature.state/a.yaml", DONE);
    scratch.dag("run").exits(20).says("cat a.txt");
}
