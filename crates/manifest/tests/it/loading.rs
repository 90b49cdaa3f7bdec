use std::fs;

use omac_manifest::{Manifest, Node, is_manifest};
use serde_json::json;

use crate::{ACCEPTANCE, FULL, assert_errors, context, parse, shape};

fn nodes(text: &str) -> Vec<Node> {
    let manifest = parse(text, &shape()).unwrap_or_else(|found| panic!("{found}"));
    manifest.plan.nodes().iter().map(|node| Node::clone(node)).collect()
}

#[test]
fn ids_stay_as_typed() {
    let nodes = nodes(
        "nodes: [{id: 010}, {id: 1.10}, {id: no}, {id: 登录, blocked_by: [010, 1.10, no, no]}]",
    );
    assert_eq!(
        nodes.iter().map(|node| &node.id).collect::<Vec<_>>(),
        ["010", "1.10", "no", "登录"]
    );
    assert_eq!(nodes[3].blocked_by, ["010", "1.10", "no"]);
}

#[test]
fn loose_shapes_load() {
    let text = "
nodes:
- id: a
  title: 2027-01-02
  blocked_by:
  reviewer: null
  x-mine: {any: thing}
  contract:
    verification_commands:
    - true
    - 1
    - make
      all
    non_goals: just one
    acceptance:
    - 'Quoted: text'
    - Unquoted: text
    source_of_truth:
    - Note: yes
    coverage_gate: '85'
    evidence_mode: Live
";
    let contract = json!({
        "source_of_truth": [{"Note": true}],
        "non_goals": ["just one"],
        "acceptance": ["Quoted: text", "Unquoted: text"],
        "verification_commands": ["true", "1", "make all"],
        "coverage_gate": 85.0,
        "evidence_mode": "live",
    });
    assert_eq!(
        json!(nodes(text)),
        json!([{"id": "a", "title": "2027-01-02", "contract": contract}])
    );
}

#[test]
fn what_yaml_would_misread_in_a_command_is_an_error() {
    for (command, part) in [
        ("echo a: b", "must be text, but is a map; YAML reads `a: b`"),
        ("[ -f x ]", "must be text, but is a list"),
        ("! grep TODO src", "YAML reads `!` as a tag"),
        ("~", "`contract.verification_commands[0]` is empty"),
        (r#""a\0""#, "NUL"),
    ] {
        let text =
            format!("nodes:\n- id: a\n  contract:\n    verification_commands:\n    - {command}\n");
        assert_errors(parse(&text, &shape()), &[part]);
    }
}

#[test]
fn variables_expand_everywhere_but_in_commands() {
    let text = r#"
meta: {owner: "${SET}", "${SET}": 1}
nodes:
- id: a
  title: ${SET} [${EMPTY:-x}] ${UNSET:-$SET} ${UNSET} ${${SET}} ${SET:-
  contract:
    coverage_gate: ${UNSET:-70}
    verification_commands: echo ${SET}
"#;
    let manifest = parse(text, &shape()).unwrap();
    let node = &manifest.plan.nodes()[0];
    assert_eq!(node.title.as_deref(), Some("value [] $SET ${UNSET} ${value} ${SET:-"));
    assert_eq!(node.contract.coverage_gate, Some(70.0));
    assert_eq!(&*node.contract.verification_commands[0], "echo ${SET}");
    assert_eq!(json!(manifest.meta_json), json!({"owner": "value", "${SET}": 1}));
    let in_gate = nodes(&FULL.replace("[make cart]", "['make ${SET}']"));
    assert_eq!(&*in_gate[0].contract.integration_gates[0].commands[0], "make ${SET}");
}

#[test]
fn own_keys_hide_merged_ones_and_earlier_merges_hide_later() {
    let text = "x-a: &a {title: a, risk: a}\nx-b: &b {title: b, risk: b, worker: bob}\n\
                nodes: [{risk: own, <<: [*a, *b], id: n}]";
    assert_eq!(
        json!(nodes(text)),
        json!([{"id": "n", "title": "a", "worker": "bob", "risk": "own"}])
    );
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = format!("{FULL}    title: |\n      two\n      lines\n");
    let wanted = parse(&clean, &context()).unwrap();
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("{clean}---\n"),
    ] {
        let got = parse(&saved, &context()).unwrap();
        assert_eq!(got.plan, wanted.plan);
        assert_eq!((got.line("cart"), got.line("checkout")), (Some(16), Some(44)));
    }
}

#[test]
fn roles_and_the_base_branch_are_not_filled_in() {
    let manifest = parse(FULL, &context()).unwrap();
    let node = &manifest.plan.nodes()[1];
    assert_eq!((&node.worker, &node.contract.pr_base), (&None, &None));
    assert_eq!(
        manifest.error_at("checkout", "is done").one_line(),
        "node checkout: is done (plan.yaml:44)"
    );
}

#[test]
fn the_acceptance_document_is_found_beside_the_manifest() {
    let folder = tempfile::tempdir().unwrap();
    let load = |meta: &str| {
        let path = folder.path().join("shop.v2.yaml");
        fs::write(&path, FULL.replace("name: shop", meta)).unwrap();
        Manifest::load(&path, &context())
    };
    assert!(load("name: shop").unwrap().acceptance.is_none());
    assert_errors(load("acceptance_required: yes"), &["shop.v2.acceptance.yaml` does not exist"]);
    assert_eq!(load("acceptance_file: other.yaml").unwrap().notices.len(), 1);

    fs::write(folder.path().join("shop.v2.acceptance.yaml"), ACCEPTANCE).unwrap();
    assert_eq!(load("acceptance_required: yes").unwrap().acceptance.unwrap().flows[0].id, "buy");
    fs::write(folder.path().join("other.yaml"), "flows: []").unwrap();
    assert_errors(
        load("acceptance_file: other.yaml\n  title: []"),
        &["`meta.title` must be text", "other.yaml:1"],
    );
}

#[test]
fn unreadable_files_say_why() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plan.yaml");
    let load = || Manifest::load(&path, &context());
    assert_errors(load(), &["file not found"]);
    assert_errors(Manifest::load(folder.path(), &context()), &["not a regular file"]);
    fs::write(&path, b"\xff\xfen\0").unwrap();
    assert_errors(load(), &["not UTF-8"]);
    fs::write(&path, "# nothing\n").unwrap();
    assert_errors(load(), &["the file is empty"]);
    fs::File::create(&path).unwrap().set_len(513 << 20).unwrap();
    assert_errors(load(), &["larger than 512 MiB"]);
}

#[test]
fn manifests_are_told_from_other_files() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text, wanted) in [
        ("a.yaml", FULL, true),
        ("b.yml", "\u{feff}x-a: [nodes]\nnodes: [broken", true),
        ("c.yaml", r#"{"nodes": []}"#, true),
        ("d.txt", FULL, false),
        ("e.yaml", ACCEPTANCE, false),
        ("f.yaml", "a: nodes\nb: {nodes: 1}", false),
        ("g.yaml", "- nodes", false),
    ] {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        assert_eq!(is_manifest(&path), wanted, "{name}");
    }
}

#[test]
fn nodes_may_hold_anchors_and_be_aliased() {
    let text = "nodes:\n- {id: a}\n- &b {id: b, title: t}\n- {id: c, risk: &r \"a\\tb\"}\n- {<<: *b, id: d, risk: *r}";
    assert_eq!(json!(nodes(text)[3]), json!({"id": "d", "title": "t", "risk": "a\tb"}));
    let manifest = parse("nodes: &all [{id: a}]\nmeta: {copy: *all}", &shape()).unwrap();
    assert_eq!(manifest.meta_json["copy"], json!([{"id": "a"}]));
}

#[test]
fn a_quoted_metric_gets_a_notice() {
    let notices = parse(&FULL.replace("87.5", "'87.5'"), &shape()).unwrap().notices;
    assert!(notices[0].one_line().contains("coverage_percent` is text"));
    assert_eq!((notices.len(), notices[0].line), (1, Some(33)));
}

#[test]
fn pasted_text_names_its_cause() {
    assert_errors(parse("```yaml\nnodes: []\n```", &shape()), &["Markdown fence"]);
    assert_errors(parse("meta:\u{a0}{}\nnodes: []", &shape()), &["no-break spaces"]);
}
