//! Runs each example as its reader would.

use std::path::Path;
use std::process::Command;

/// The output of a command that must succeed.
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_core_goes_on_after_a_crash_and_repeats_nothing() {
    let printed = output(&mut Command::new(env!("CARGO_BIN_EXE_core-by-hand")));
    let steps = |id| format!("{id}: worker ada\n{id}: reviewer bob\n{id}: lands on main\n");
    assert_eq!(
        printed,
        format!("{}-- a crash --\n{}converged: true\n", steps("api"), steps("client"))
    );
}

#[test]
fn the_smallest_delivery_is_the_one_in_the_docs() {
    let printed = output(&mut Command::new(env!("CARGO_BIN_EXE_smallest")));
    assert_eq!(printed, "api lands\nclient lands\ndocs lands\n");
    let source = include_str!("../../src/bin/smallest.rs");
    assert!(include_str!("../../../docs/embedding.md").contains(source));
    assert!(source.lines().count() < 40);
}

#[test]
fn the_engine_conforms() {
    assert_eq!(output(&mut Command::new(env!("CARGO_BIN_EXE_own-engine"))), "it conforms\n");
}

#[test]
fn the_policy_holds_and_one_with_no_reworks_does_not() {
    let program = env!("CARGO_BIN_EXE_test-policy");
    assert_eq!(output(&mut Command::new(program)), "the policy holds\n");
    let failed = Command::new(program).arg("0").output().unwrap();
    let said = String::from_utf8(failed.stderr).unwrap();
    assert!(!failed.status.success() && said.contains("a person is needed"), "{said}");
}

#[test]
fn the_sample_project_is_delivered_and_its_receipt_verified_from_rust() {
    let home = tempfile::tempdir().unwrap();
    let sh = |script: &str| {
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(&home).env_clear().env("HOME", home.path());
        sh.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        sh.env("SAMPLE", Path::new(env!("CARGO_MANIFEST_DIR")).join("greeter"));
        sh.env("VERIFY", env!("CARGO_BIN_EXE_verify-receipt"));
        output(sh.env("DELIVER", env!("CARGO_BIN_EXE_deliver")))
    };
    let progress = sh(r#"
        cp -R "$SAMPLE" greeter && cd greeter
        git init -q && git add .
        git -c user.name=Test -c user.email=test@example.com commit -q -m Start
        "$DELIVER" .omac/greeter.yaml"#);
    assert!(progress.contains("name: landed on omac/greeter"), "{progress}");

    let manifest = home.path().join("greeter/.omac/greeter.yaml");
    let mut project = omac_runtime::Project::of_manifest(&manifest).unwrap();
    project.keys = Some(home.path().join("keys"));
    let key = project.export_receipt(&manifest, &home.path().join("receipt.json")).unwrap().key;
    let refused = sh(r#"cd greeter && ! "$VERIFY" ../receipt.json 2>&1"#);
    assert!(refused.contains("no trusted key"), "{refused}");
    let landed = sh(&format!(r#"cd greeter && "$VERIFY" ../receipt.json {key}"#));
    assert!(landed.contains("name landed on omac/greeter"), "{landed}");

    assert_eq!(sh("cd greeter && git merge -q omac/greeter && sh greet.sh you"), "Hello, you!\n");
}
