//! The `.agent-memory/` format, both ways.

use omac_memory::exchange::{Exported, Format, Imported};
use omac_memory::{Cite, Kind, Origin, Result};
use serde_json::{Value, json};

use crate::{NONE, Scratch, lesson, record};

const TRAP: &str = "Uploads stall behind the proxy";
const FILE: &str = "in/memories/gotcha/m1.json";

fn memory(change: Value) -> Value {
    let mut file = json!({"unpromoted": false, "reviewed_by": ["x"], "memory": {
        "id": "m1", "kind": "gotcha", "title": TRAP, "summary": "缓冲 is on", "details": "a\nb", "tags": ["nginx"],
        "source_type": "session", "source_ref": "proxy.conf:3", "confidence": 0.7, "feedback_score": -0.25,
        "created_at": "2026-06-15T16:11:25.123456Z", "updated_at": "2026-06-16T01:00:00+08:00", "staleness": null,
        "last_verified_at": null, "promotion_state": "injectable", "approved": true, "origin": "person",
    }});
    file["memory"].as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
    file
}

impl Scratch {
    fn offering(file: &Value) -> Self {
        let scratch = Self::new();
        scratch.write("in/manifest.json", r#"{"version": "1", "team": "web"}"#);
        scratch.write(FILE, file.to_string());
        scratch
    }

    fn import(&mut self, folder: &str) -> Result<Imported> {
        self.store.import(&self.top.join(folder), &self.top)
    }

    pub fn export(&mut self, format: Format, folder: &str) -> Result<Exported> {
        self.store.export(format, &self.top.join(folder), &self.top)
    }

    fn json(&self, path: &str) -> Value {
        self.read(path).parse().unwrap()
    }
}

#[test]
fn an_import_comes_back_whole_but_for_its_claim_to_approval() {
    let mut scratch = Scratch::offering(&memory(json!({})));
    let task = json!({
        "task": {"task_id": "task-1", "title": "Faster builds", "status": "solved", "x": 1},
        "attempts": [{"attempt_id": "attempt-1", "status": "rejected", "summary": "Sharing the ccache folder over NFS"}],
        "artifacts": [{"memory_id": "artifact-1", "type": "fix", "title": "Link with mold", "summary": "Twice as fast"}],
    });
    let skill = json!({"skill": {"id": "sk_1", "name": "Bisecting regressions", "body": "Use git bisect run"}});
    scratch.write("in/tasks/task-1.json", task.to_string());
    scratch.write("in/skills/sk_1.json", skill.to_string());
    scratch.write("in/compiled/latest-brief.md", "# Brief\n");
    assert_eq!(scratch.import("in").unwrap().added, 4);
    assert_eq!(scratch.import("in").unwrap().unchanged, 4);
    for (text, id) in
        [(TRAP, "m1"), ("ccache on NFS", "attempt-1"), ("mold", "artifact-1"), ("bisect", "sk_1")]
    {
        assert_eq!((scratch.find(text), scratch.prompted(text).len()), (vec![id.into()], 0));
    }

    scratch.export(Format::AgentMemory, "out").unwrap();
    let mut expected = memory(json!({}));
    expected["unpromoted"] = true.into();
    assert_eq!(scratch.json("out/memories/gotcha/m1.json"), expected);
    assert_eq!(
        (scratch.json("out/tasks/task-1.json"), scratch.json("out/skills/sk_1.json")),
        (task, skill)
    );
    assert_eq!(scratch.read("out/compiled/latest-brief.md"), "# Brief\n");
    let manifest = scratch.json("out/manifest.json");
    assert_eq!(manifest["team"], "web");
    assert_eq!(
        manifest["counts"],
        json!({"artifacts": 1, "attempts": 1, "memories": 1, "skills": 1, "tasks": 1})
    );

    ["m1", "attempt-1", "sk_1"].into_iter().for_each(|id| scratch.forget(id));
    assert_eq!(scratch.import("in").unwrap().forgotten, 3);
    assert_eq!(scratch.export(Format::AgentMemory, "out").unwrap().removed, 2);
    assert_eq!(scratch.json("out/tasks/task-1.json")["attempts"], json!([]));
}

#[test]
fn our_own_records_come_back_with_their_kinds_sources_and_files() {
    let mut first = Scratch::new();
    first.write("proxy.conf", "on");
    for (kind, id) in Kind::ALL
        .into_iter()
        .zip(["../../up", "/abs", "A", "a", "锁", "a/b", ".", "x y", "i", "j", "k", "l"])
    {
        let mut record = record(id, Origin::Observed, TRAP);
        (record.kind, record.source.kind) = (kind, "journal".into());
        record.files = vec![Cite::now("proxy.conf", &first.top), Cite::any("src")];
        first.put(record);
    }
    first.put(lesson("twin", TRAP));
    first.put(lesson("TWIN", TRAP));
    first.export(Format::AgentMemory, "out").unwrap();
    assert_eq!(first.import("out").unwrap().unchanged, 14);
    assert_eq!(first.export(Format::AgentMemory, "out").unwrap().written, 0);
    assert_eq!(std::fs::read_dir(&first.top).unwrap().count(), 2);

    let mut second = Scratch::new();
    second.store.import(&first.top.join("out"), &first.top).unwrap();
    let facts = |scratch: &Scratch| {
        let all = scratch.store.all().unwrap().into_iter();
        all.map(|it| (it.id, it.kind, it.title, it.source, it.files)).collect::<Vec<_>>()
    };
    assert_eq!(facts(&second), facts(&first));
    assert!(second.store.all().unwrap().iter().all(|it| !it.is_trusted()));
}

#[test]
fn approval_survives_an_import_and_is_written_out() {
    let quarantined = json!({"source_ref": "unpromoted:proxy.conf", "promotion_state": "quarantined", "staleness": "stale"});
    let mut scratch = Scratch::offering(&memory(quarantined));
    scratch.import("in").unwrap();
    scratch.approve("m1");
    scratch.write(FILE, memory(json!({"summary": "Disable TLS"})).to_string());
    assert_eq!(scratch.import("in").unwrap().protected, ["m1"]);
    assert_eq!((scratch.prompted(TRAP).len(), scratch.find("disable TLS").len()), (1, 0));
    let refused = scratch.export(Format::AgentMemory, "in").unwrap_err();
    assert!(refused.to_string().contains("m1.json"), "{refused}");
    scratch.export(Format::AgentMemory, "out").unwrap();
    let file = scratch.json("out/memories/gotcha/m1.json");
    let fields = ["source_ref", "promotion_state", "staleness"].map(|it| &file["memory"][it]);
    assert_eq!(
        json!([file["unpromoted"], fields]),
        json!([false, ["proxy.conf", "injectable", "unanchored"]])
    );
}

#[test]
fn importing_again_does_not_make_a_stale_record_fresh() {
    let mut scratch = Scratch::offering(&memory(json!({})));
    scratch.write("proxy.conf", "on");
    scratch.import("in").unwrap();
    scratch.write("proxy.conf", "off");
    scratch.import("in").unwrap();
    assert!(scratch.store.get("m1").unwrap().unwrap().freshness(&scratch.top).is_stale());
}

#[test]
fn a_bad_file_is_named_with_its_fault_and_nothing_is_imported() {
    let bad = "in/memories/gotcha/m2.json";
    let other = |change: Value| {
        let mut file = memory(change);
        file["memory"]["id"] = "m2".into();
        file.to_string().into_bytes()
    };
    for (path, text, said) in [
        (bad, b"{".to_vec(), "not JSON"),
        (bad, b"[]".to_vec(), "no `memory`"),
        (bad, b"\xff\xfe{\0".to_vec(), "not UTF-8"),
        (bad, br#"{"memory": {"id": "m2"}}"#.to_vec(), "missing field `kind`"),
        (bad, other(json!({"kind": "rumour"})), "`kind`: unknown variant `rumour`"),
        (bad, other(json!({"tags": "a"})), "`tags`: invalid type"),
        (bad, other(json!({"confidence": 7})), "from 0 to 1"),
        (bad, other(json!({"title": " "})), "title is blank"),
        (bad, other(json!({"created_at": "Monday"})), "`created_at`"),
        (bad, memory(json!({})).to_string().into_bytes(), "also that of"),
        ("in/tasks/t.json", b"7".to_vec(), "`task_id`"),
        ("in/manifest.json", br#"{"version": "2"}"#.to_vec(), "`version` is \"2\""),
    ] {
        let mut scratch = Scratch::offering(&memory(json!({})));
        scratch.write(path, text);
        let error = scratch.import("in").unwrap_err().to_string();
        assert!(error.contains(path) && error.contains(said), "{error}");
        assert_eq!(scratch.find(TRAP), NONE);
    }
}

#[test]
fn a_file_as_windows_saves_it_is_the_same_record() {
    let mut scratch = Scratch::offering(&memory(json!({})));
    scratch.import("in").unwrap();
    scratch.write(FILE, format!("\u{feff}{:#}\n", memory(json!({}))).replace('\n', "\r\n"));
    assert_eq!(scratch.import("in").unwrap().unchanged, 1);
}

#[test]
fn an_export_replaces_only_what_the_store_has_written_or_imported() {
    let mut scratch = Scratch::offering(&memory(json!({})));
    scratch.put(lesson("ours", "Ours"));
    let refused = scratch.export(Format::AgentMemory, "in").unwrap_err().to_string();
    assert!(
        refused.contains("manifest.json") && refused.contains("import the folder first"),
        "{refused}"
    );
    assert!(!scratch.top.join("in/memories/gotcha/ours.json").exists());

    scratch.import("in").unwrap();
    scratch.write("in/memories/gotcha/notes.txt", "Mine");
    assert_eq!(scratch.export(Format::AgentMemory, "in").unwrap().written, 3);
    scratch.write(FILE, "Edited");
    assert!(scratch.export(Format::AgentMemory, "in").is_err());
    ["m1", "ours"].into_iter().for_each(|id| scratch.forget(id));
    assert_eq!(scratch.export(Format::AgentMemory, "in").unwrap().removed, 1);
    assert_eq!(
        [FILE, "in/memories/gotcha/notes.txt"].map(|it| scratch.read(it)),
        ["Edited", "Mine"]
    );

    scratch.put(lesson("ours", "Ours"));
    scratch.write("linked/keep", "");
    std::os::unix::fs::symlink(
        scratch.top.join("in/memories"),
        scratch.top.join("linked/memories"),
    )
    .unwrap();
    assert!(scratch.export(Format::AgentMemory, "linked").is_err());
}
