//! Choosing a backend, and refusing a config.

use std::os::unix::fs::PermissionsExt;

use omac_engines::process::Environment;
use omac_engines::sandbox::{Backend, Enforced, Guarded, Sandbox, SandboxError};
use omac_manifest::{SandboxConfig, build};

use super::{assert_passes, default_sandboxes, environment, write};
use crate::process::{Desk, supervisor};

#[test]
fn a_backend_that_does_not_work_is_an_error_that_says_how_to_opt_out() {
    let foreign = if cfg!(target_os = "macos") { "landlock" } else { "seatbelt" };
    let new =
        |name| Sandbox::new(&Default::default(), &Guarded::default(), &environment(name, None));
    let message = new(foreign).unwrap_err().to_string();
    assert!(message.contains(foreign) && message.contains("sandbox.enabled: false"), "{message}");
    assert!(matches!(new("chroot"), Err(SandboxError::UnknownBackend(_))));
}

#[test]
fn landlock_takes_over_where_bubblewrap_is_refused() {
    if !default_sandboxes().iter().any(|(backend, _)| *backend == Backend::Landlock) {
        return;
    }
    let desk = Desk::new();
    let bwrap = desk.work.join("bwrap");
    write(&bwrap, "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1");
    std::fs::set_permissions(&bwrap, PermissionsExt::from_mode(0o755)).unwrap();
    let environment = Environment::new([("PATH", &desk.work), ("HOME", &desk.work)], &[]);
    let sandbox = Sandbox::new(&Default::default(), &Guarded::default(), &environment).unwrap();
    let json = serde_json::to_value(sandbox.enforced()).unwrap();
    assert_eq!(json["backend"], "landlock");
    assert_eq!(serde_json::from_value::<Enforced>(json).unwrap(), sandbox.enforced());
}

#[test]
fn a_writable_path_that_is_relative_or_guarded_is_refused() {
    let desk = Desk::new();
    let guarded = build!(Guarded { read_only: vec![desk.work.clone()], hidden: Vec::new() });
    let refusal = |entry: &str| {
        let config = build!(SandboxConfig { writable: vec![entry.into()] });
        Sandbox::new(&config, &guarded, &environment("", Some(desk.root()))).unwrap_err()
    };
    assert!(matches!(refusal("data"), SandboxError::Relative(_)));
    assert!(matches!(refusal("~/my work/.git"), SandboxError::Guarded { .. }));
    assert!(!desk.work.join(".git").exists());
}

#[tokio::test]
async fn turned_off_it_needs_no_backend_and_confines_nothing() {
    let desk = Desk::new();
    let config = build!(SandboxConfig { enabled: false });
    let guarded = build!(Guarded { read_only: vec![desk.root().into()], hidden: Vec::new() });
    let sandbox = Sandbox::new(&config, &guarded, &environment("none", None)).unwrap();
    assert_eq!(sandbox.enforced().backend, None);
    assert_passes(&supervisor().with_sandbox(sandbox), &desk, desk.shell(": > ../outside")).await;
    assert!(desk.root().join("outside").exists());
}
