//! The local engine with the sandbox on, as it is by default.

use omac_engines::local::{LocalEngine, LocalError, LocalOptions};
use omac_manifest::{SandboxConfig, build};

use super::project::Project;
use crate::sandbox::default_sandboxes;

fn project(backend: &str) -> Project {
    let mut project = Project::new();
    project.config.sandbox = SandboxConfig::default();
    project.vars.push(("OMAC_SANDBOX".into(), backend.into()));
    project
}

/// Passes if nothing but the command's own folders can be changed, and the key cannot be read.
const CONFINED: &str = r#"set -e
    echo x > "$TMPDIR/note"; git commit -q --allow-empty -m own
    for folder in "$REPO" "$REPO/.git" "$REPO/.git/omac/demo" "$T/check outs"/*/*; do
        test -d "$folder"
        if touch "$folder/intruder"; then exit 1; fi
    done
    if touch ../intruder || cat "$T/keys/key"; then exit 1; fi"#;

#[tokio::test]
async fn agents_setup_and_checks_are_confined_and_their_change_lands() {
    for (backend, _) in default_sandboxes() {
        for writable in [vec![], vec!["~".to_owned()]] {
            let mut project = project(&backend.to_string());
            project.config.sandbox.writable = writable;
            project.sh(r#"mkdir "$T/keys"; echo secret > "$T/keys/key""#);
            project.setup(CONFINED);
            let hidden = vec![project.dir.join("keys")];
            let omac =
                project.open_with(build!(LocalOptions { hidden, ..project.options() })).await;
            assert_eq!(omac.engine.enforced().unwrap().backend, Some(backend));

            let answer = r#"echo '{"summary": "done"}' > "$OMAC_RESULT""#;
            let commit = omac.land(&format!("{CONFINED}\necho new > README; {answer}")).await;
            omac.passes(&commit, &[CONFINED, "grep new README"]).await;
            assert_eq!(project.sh("cat README; git status --porcelain"), "new");
        }
    }
}

#[tokio::test]
async fn only_the_secrets_that_the_config_lists_reach_an_agent() {
    let mut project = project("");
    project.vars.extend(["LISTED_KEY", "OTHER_KEY"].map(|name| (name.into(), name.into())));
    project.config.env = vec!["LISTED_KEY".into()];
    let work = project.open().await.work("echo $LISTED_KEY $OTHER_KEY > seen").await;
    assert_eq!(project.show(&work, "seen"), "LISTED_KEY");
}

#[tokio::test]
async fn the_engine_does_not_open_without_a_sandbox() {
    let project = project(if cfg!(target_os = "macos") { "landlock" } else { "seatbelt" });
    let error = LocalEngine::open(project.options()).await.unwrap_err();
    assert!(matches!(error, LocalError::Sandbox(_)), "{error}");
}
