//! Checks that no agent can read.

use std::path::PathBuf;

use omac_engines::local::{HeldOutChecks, HeldOutError, LocalError};
use omac_manifest::{HeldOut, SandboxConfig};

use super::project::Project;
use crate::sandbox::default_sandboxes;

fn require(project: &Project, name: &str) -> Result<(), LocalError> {
    let supervisor = project.options().supervisor;
    let checks =
        HeldOutChecks::new(&project.repository(), &project.config, supervisor.environment());
    checks.require([HeldOut::from(name.to_owned()).command()])
}

/// Where omac says that a missing check should be.
fn path_for(project: &Project, name: &str) -> PathBuf {
    match require(project, name) {
        Err(LocalError::HeldOut(HeldOutError::Missing(path))) => path,
        other => panic!("{other:?}"),
    }
}

/// Passes if the word that only the check knows is nowhere to be read.
const BLIND: &str = r#"! grep -rs 'sesam[e]' "$T/.config" "$T/check outs" "$REPO""#;

#[tokio::test]
async fn a_held_out_check_shows_nothing_but_its_verdict() {
    for (backend, _) in default_sandboxes() {
        let mut project = Project::new();
        project.config.sandbox = SandboxConfig::default();
        project.vars.push(("OMAC_SANDBOX".into(), backend.to_string()));
        project.config.checkout.keep = vec!["cache".into()];
        project.setup(BLIND);
        let folder = path_for(&project, "secret");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("word"), "sesame\n").unwrap();
        let script = r#"set -e; mkdir cache; tee cache/word <"$OMAC_HELD_OUT/word"
            while test -f wait && ! test -f "$T/proceed"; do sleep 0.05; done; test -f fixed"#;
        std::fs::write(folder.join("run"), script).unwrap();
        let (omac, check) = (project.open().await, HeldOut::from("secret".to_owned()));

        let results = omac.check(&project.head(), &[check.command(), BLIND]).await;
        assert!(!results[0].passed() && results[1].passed(), "{results:#?}");
        assert!(!format!("{results:?}").contains("sesame") && results[0].exit_code.is_none());
        let pointer =
            std::fs::read_to_string(project.state().join(results[0].log.as_ref().unwrap()));
        let log = pointer.unwrap().trim().split_once(", in ").unwrap().1.to_owned();
        assert_eq!(std::fs::read_to_string(log).unwrap(), "sesame\n");

        let fixed = omac.work(&format!("{BLIND} || exit 1; touch fixed wait")).await;
        let spy = async {
            while project.sh(r#"find "$T/check outs" -path '*/cache/word' || true"#).is_empty() {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
            omac.passes(&fixed.commit, &[BLIND]).await;
            project.sh(r#"touch "$T/proceed""#);
        };
        let commands = [&**check.command()];
        tokio::join!(omac.passes(&fixed.commit, &commands), spy);
        assert_eq!(project.sh(r#"grep -rl sesame "$T/check outs" . || true"#), "");
    }
}

#[test]
fn one_that_cannot_be_run_or_hidden_is_refused() {
    let mut project = Project::new();
    let refusal = |project: &Project, name| require(project, name).unwrap_err().to_string();
    assert!(refusal(&project, "a").contains("need the sandbox"));
    project.config.sandbox.enabled = true;
    assert!(refusal(&project, "../a").contains("cannot name"));
    let path = path_for(&project, "a");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, "#!/bin/sh\r\ntrue\r\n").unwrap();
    assert!(refusal(&project, "a").contains("Windows line endings"));
    std::os::unix::fs::symlink(project.repo.join("README"), path.with_file_name("b")).unwrap();
    assert!(refusal(&project, "b").contains("agents can read"));
}
