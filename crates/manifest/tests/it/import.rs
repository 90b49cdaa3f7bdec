use std::fs;

use omac_manifest::Manifest;
use serde_json::json;

use crate::{assert_errors, shape};

const MANIFEST: &str = "
nodes:
- {id: a, status: done, work_item_id: 17, merged: true, merged_at: 2026-07-16T14:25:51Z}
- {id: b, status: abandoned}
- {id: c, status: in_review, work_item_id: w}
- {id: d, status: todo, work_item_id: null}
";
// The digests are those that `sha256sum` gives.
const DONE: &str =
    "# sha256: a2c9a7f4d00ef458c07241366d6420d6f53d55b97dbac87865dbf02784acc344\nstatus: done\n";
const TODO: &str =
    "# sha256: e6ffdabefe2e8cac19eb848f89f7bebf7f606784ef80a9468ab91df6cb39a7c7\nstatus: todo\n";

#[test]
fn state_files_replace_inline_state_and_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    let (path, states) = (folder.path().join("run.yml"), folder.path().join("run.state"));
    fs::write(&path, MANIFEST).unwrap();
    let import = || Manifest::load(&path, &shape()).unwrap().import_state();
    let state = |status, item: Option<&str>, at: Option<&str>| json!({"status": status, "work_item_id": item, "merged_at": at});
    let (abandoned, begun) = (state("abandoned", None, None), state("unfinished", Some("w"), None));
    let merged = state("done", Some("17"), Some("2026-07-16T14:25:51Z"));
    assert_eq!(json!(import().unwrap()), json!({"a": merged, "b": abandoned, "c": begun}));

    fs::create_dir(&states).unwrap();
    fs::write(states.join("a.yaml"), TODO).unwrap();
    fs::write(states.join("d.yaml"), DONE.replace('\n', "\r\n")).unwrap();
    fs::write(states.join("_dag.yaml"), "not a node").unwrap();
    assert_eq!(
        json!(import().unwrap()),
        json!({"b": abandoned, "c": begun, "d": state("done", None, None)})
    );

    fs::write(states.join("a.yaml"), TODO.replace("todo", "done")).unwrap();
    fs::write(states.join("b.yaml"), "status: done\n").unwrap();
    assert_errors(import(), &["does not match its sha256 digest", "does not start with"]);
}

#[test]
fn a_misspelt_status_is_an_error() {
    assert_errors(
        crate::parse("nodes: [{id: a, status: dne}]", &shape()),
        &["node a: `status` must be one of todo"],
    );
}
