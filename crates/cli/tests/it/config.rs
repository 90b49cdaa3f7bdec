//! `omac config`.

use serde_json::json;

use crate::harness::Scratch;

const CONFIG: &str = "# Ours.\nretry:\n  ci: 2 # Slow checks.\nchecks:\n  - make test\n";

#[test]
fn get_prints_what_the_file_says() {
    let scratch = Scratch::new();
    scratch.omac("config get").exits(5).says("there is no .omac/config.yaml");
    scratch.config(CONFIG);
    let whole = scratch.omac("config get --output json").exits(0).json();
    assert_eq!(whole, json!({"retry": {"ci": 2}, "checks": ["make test"]}));
    assert_eq!(scratch.omac("config get retry").exits(0).stdout, "ci: 2\n");
    assert_eq!(scratch.omac("config get retry.ci").exits(0).stdout, "2\n");
    scratch.omac("config get retry.merge").exits(5).says("does not set `retry.merge`");
}

#[test]
fn set_changes_one_value_and_keeps_the_comments() {
    let scratch = Scratch::new();
    scratch.config(CONFIG);
    assert_eq!(scratch.omac("config set retry.ci 5").exits(0).stdout, "");
    assert_eq!(scratch.read(".omac/config.yaml"), CONFIG.replace('2', "5"));
    let dotted = r"agents.gpt-4\.1.model";
    scratch.omac(&format!("config set '{dotted}' mini")).exits(0).says(&format!("Set {dotted} in"));
}

#[test]
fn set_makes_the_file_and_the_maps_above_a_key() {
    let scratch = Scratch::without_repository();
    scratch.omac("config set engine mock").exits(0);
    scratch.omac("config set roles.workers '[alice, bob]'").exits(0);
    scratch.omac("config set workspace '工作区: [x'").exits(0);
    assert_eq!(
        scratch.omac("config get --output json").json(),
        json!({"engine": "mock", "roles": {"workers": ["alice", "bob"]}, "workspace": "工作区: [x"})
    );
}

#[test]
fn a_wrong_key_or_value_is_refused_and_a_wrong_file_can_be_mended() {
    let scratch = Scratch::new();
    scratch.config(CONFIG);
    scratch.omac("config set retry.reveiw 1").exits(5).says("`review`");
    scratch.omac("config set retry.ci -1").exits(5);
    scratch.omac("config set engine other").exits(5);
    assert_eq!(scratch.read(".omac/config.yaml"), CONFIG);

    scratch.config("retry: {ci: many}\n");
    scratch.omac("dag list").exits(5).says(".omac/config.yaml:1:");
    scratch.omac("config set retry.ci 1").exits(0);
    scratch.omac("dag list").exits(0);
}
