//! Real commands in every sandbox that works on this machine.

mod choice;
mod files;
mod network;
mod processes;
mod projects;

use std::ffi::OsString;
use std::path::Path;

use omac_engines::process::{Command, Ending, Environment, Supervisor};
use omac_engines::sandbox::{Backend, Guarded, Sandbox, SandboxError};
use omac_manifest::SandboxConfig;

use crate::process::{Desk, run_with, supervisor};

/// This process's variables with a forced backend and, if given, a home with nothing in it.
fn environment(backend: &str, home: Option<&Path>) -> Environment {
    let mut vars: Vec<(OsString, OsString)> = std::env::vars_os().collect();
    if let Some(home) = home {
        vars.retain(|(name, _)| name == "PATH");
        vars.push(("HOME".into(), home.into()));
    }
    vars.push(("OMAC_SANDBOX".into(), backend.into()));
    Environment::new(vars, &[])
}

/// A supervisor for each backend that works. CI lists those that must in `OMAC_TEST_SANDBOXES`.
fn sandboxes(
    config: &SandboxConfig,
    guarded: &Guarded,
    home: Option<&Path>,
) -> Vec<(Backend, Supervisor)> {
    let required = std::env::var("OMAC_TEST_SANDBOXES").unwrap_or_default();
    let mut working = Vec::new();
    for backend in [Backend::Bubblewrap, Backend::Landlock, Backend::Seatbelt] {
        let environment = environment(&backend.to_string(), home);
        match Sandbox::new(config, guarded, &environment) {
            Ok(sandbox) => {
                assert_eq!(sandbox.enforced().backend, Some(backend));
                let supervisor = supervisor().with_environment(environment).with_sandbox(sandbox);
                working.push((backend, supervisor));
            }
            Err(error @ SandboxError::Unavailable(_))
                if !required.contains(&backend.to_string()) =>
            {
                println!("skipping {backend}: {error}");
            }
            Err(error) => panic!("{error}"),
        }
    }
    assert!(!working.is_empty(), "no sandbox works on this machine");
    working
}

pub fn default_sandboxes() -> Vec<(Backend, Supervisor)> {
    sandboxes(&SandboxConfig::default(), &Guarded::default(), None)
}

async fn assert_passes(supervisor: &Supervisor, desk: &Desk, command: Command) {
    let backend = supervisor.sandbox().unwrap().enforced().backend;
    assert_eq!(
        run_with(supervisor, command).await,
        Ending::Exited(0),
        "{backend:?}: {}",
        desk.log()
    );
}

fn write(path: impl AsRef<Path>, text: &str) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}
