//! Short trusted children.

use std::fs::File;
use std::time::Duration;

use omac_engines::process::{Environment, Plain, ProcessError};

use super::{Desk, until};

fn shell(desk: &Desk, script: &str) -> Plain {
    let vars = [("PATH", "/usr/bin:/bin"), ("GIT_DIR", "/elsewhere"), ("GH_TOKEN", "kept")];
    Plain::new("sh", &Environment::new(vars, &[])).args(["-c", script]).cwd(&desk.work)
}

#[test]
fn it_gets_input_and_credentials_but_no_repository_and_its_output_is_captured() {
    let desk = Desk::new();
    let input = vec![b'x'; 1 << 20];
    let child = shell(&desk, "cat; echo $GIT_DIR $GH_TOKEN >&2; exit 2").stdin(input.clone());
    let output = child.run().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(2), b"kept\n".to_vec()));
    assert!(output.stdout == input);
}

#[tokio::test]
async fn past_its_limit_its_group_is_ended() {
    let desk = Desk::new();
    let child = shell(&desk, "exec 9> alive; trap '' TERM; sleep 1000 & wait");
    let error = child.limit(Duration::from_millis(300)).run().unwrap_err();
    assert!(matches!(error, ProcessError::TimedOut { .. }), "{error}");
    until("its group is gone", || !desk.anything_alive()).await;
}

#[tokio::test]
async fn a_lock_that_it_inherits_outlives_ours() {
    let desk = Desk::new();
    let path = desk.root().join("lock");
    let lock = File::create(&path).unwrap();
    lock.lock().unwrap();
    let script = "(until [ -e go ] || [ ! -e alive ]; do sleep 0.01; done) &";
    shell(&desk, script).holding(&lock).unwrap().run().unwrap();
    drop(lock);
    let next = File::open(path).unwrap();
    assert!(next.try_lock().is_err());
    File::create(desk.work.join("go")).unwrap();
    until("the lock is free", || next.try_lock().is_ok()).await;
}
