use std::fs;
use std::path::Path;

use omac_manifest::{Amendment, Context, Documents, build, schema};
use serde_json::Value;

use crate::config::OLD;
use crate::{ACCEPTANCE, CONFIG, FULL, parse, parse_acceptance, parse_config, shape};

fn complaints(schema: &Value, yaml: &str) -> Vec<String> {
    let value: Value = serde_saphyr::from_str(yaml).unwrap();
    let validator = jsonschema::validator_for(schema).unwrap();
    validator.iter_errors(&value).map(|error| error.to_string()).collect()
}

#[track_caller]
pub fn assert_valid(schema: &Value, yaml: &str) {
    assert_eq!(complaints(schema, yaml), [""; 0]);
}

fn docs() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs"))
}

#[test]
fn the_published_schemas_are_current() {
    for (name, schema) in [
        ("config", schema::config()),
        ("manifest", schema::manifest()),
        ("acceptance", schema::acceptance()),
        ("amendment", schema::amendment()),
    ] {
        let (path, text) = (docs().join(format!("schemas/{name}.json")), format!("{schema:#}\n"));
        if std::env::var_os("OMAC_UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == text,
            "run this test with OMAC_UPDATE_SCHEMAS=1"
        );
    }
}

#[test]
fn files_that_load_are_valid() {
    assert_valid(&schema::config(), CONFIG);
    assert_valid(&schema::config(), OLD);
    assert_valid(&schema::acceptance(), ACCEPTANCE);
    assert_valid(&schema::manifest(), FULL);
    let loose = "nodes: [{id: 1, status: done, blocked_by: , contract: {verification_commands: true, coverage_gate: '${C}'}}]";
    assert_valid(&schema::manifest(), loose);
}

#[test]
fn mistakes_are_invalid() {
    for yaml in [
        "node: []",
        "nodes: [{title: a}]",
        "nodes: [{id: a, wroker: b}]",
        "nodes: [{id: a, contract: {verification_commands: [a: b]}}]",
    ] {
        assert_eq!(complaints(&schema::manifest(), yaml).len(), 1, "{yaml}");
    }
    assert_eq!(complaints(&schema::config(), "engine: cloud\nretry: {cy: 1}").len(), 2);
}

#[test]
fn the_file_reference_names_every_key_and_its_examples_load() {
    let page = fs::read_to_string(docs().join("files.md")).unwrap();
    let words: Vec<_> = page.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    for schema in [schema::config(), schema::manifest(), schema::acceptance(), schema::amendment()]
    {
        let types = schema["definitions"].as_object().unwrap().values().chain([&schema]);
        for (key, _) in types.filter_map(|it| it["properties"].as_object()).flatten() {
            assert!(words.contains(&key.as_str()), "docs/files.md does not name `{key}`");
        }
    }
    let examples: Vec<_> =
        page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let context = Context::new(&parse_config(examples[0]).unwrap().0);
    parse(examples[1], &shape()).unwrap();
    parse_acceptance(examples[2]).unwrap();
    let (file, manifest, acceptance) = (Path::new("a"), examples[1], Some(examples[2]));
    let before = build!(Documents { acceptance, ..Documents::new(manifest, file, file) });
    Amendment::parse(examples[3], file).unwrap().apply(before, &context).unwrap();
    assert_valid(&schema::amendment(), examples[3]);
}
