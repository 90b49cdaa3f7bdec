//! omac, or a supervisor too, is killed.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use omac_engines::Stop;
use omac_engines::process::{Command, Kind, ProcessError, Record, Recovered, Supervisor};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Desk, HIDERS, run, run_with, supervisor, until};

const AS_OMAC: &str = "OMAC_TEST_DESK";

/// Runs the calling test again in a process that plays omac, and waits for its command.
async fn start_omac(supervisor: Supervisor) -> (Desk, Child) {
    if let Some(root) = std::env::var_os(AS_OMAC).map(PathBuf::from) {
        let script = format!("echo $PPID > supervisor; echo event; echo noise >&2\n{HIDERS} wait");
        let command =
            Command::shell(Kind::Agent, script, root.join("my work"), root.join("record"));
        run_with(&supervisor, command).await;
        std::process::exit(1);
    }
    let desk = Desk::new();
    let mut omac = std::process::Command::new(std::env::current_exe().unwrap());
    omac.args(["--exact", std::thread::current().name().unwrap()]).env(AS_OMAC, desk.root());
    let omac = omac.process_group(0).stdout(Stdio::null()).spawn().unwrap();
    desk.wait_for("ready").await;
    assert!(desk.anything_alive());
    (desk, omac)
}

fn supervisor_pid(desk: &Desk) -> Pid {
    let text = std::fs::read_to_string(desk.work.join("supervisor")).unwrap();
    Pid::from_raw(text.trim().parse().unwrap()).unwrap()
}

#[tokio::test]
async fn killing_omac_ends_the_tree_with_no_restart() {
    let (desk, mut omac) = start_omac(supervisor()).await;
    omac.kill().unwrap();
    omac.wait().unwrap();
    until("the tree is gone", || !desk.anything_alive()).await;
    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::CutOff);
    assert_eq!(std::fs::read(Record::new(&desk.record).stdout()).unwrap(), b"event\n");
}

#[tokio::test]
async fn killing_omac_ends_a_sandboxed_tree() {
    let (desk, mut omac) = start_omac(crate::sandbox::default_sandboxes().remove(0).1).await;
    omac.kill().unwrap();
    omac.wait().unwrap();
    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::CutOff);
    assert!(!desk.anything_alive());
}

#[tokio::test]
async fn recovery_after_killing_omacs_group_waits_for_the_tree_to_end() {
    let (desk, mut omac) = start_omac(supervisor()).await;
    kill_process_group(Pid::from_child(&omac), Signal::KILL).unwrap();
    omac.wait().unwrap();
    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::CutOff);
    assert!(!desk.anything_alive());
}

#[tokio::test]
async fn a_sweep_ends_what_a_killed_supervisor_left_and_spares_bystanders() {
    let (desk, mut omac) = start_omac(supervisor()).await;
    let mut bystander = std::process::Command::new("sleep").arg("1000").spawn().unwrap();
    Supervisor::sweep(desk.root()).await.unwrap();
    assert!(desk.anything_alive(), "a command with a living supervisor was swept");

    let supervisor = supervisor_pid(&desk);
    kill_process(supervisor, Signal::STOP).unwrap();
    omac.kill().unwrap();
    omac.wait().unwrap();
    kill_process(supervisor, Signal::KILL).unwrap();
    let lock = std::fs::File::open(desk.record.join("process.held")).unwrap();
    lock.lock().and_then(|()| lock.unlock()).unwrap();
    assert!(desk.anything_alive());

    Supervisor::sweep(desk.root()).await.unwrap();
    assert!(!desk.anything_alive());
    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::CutOff);
    assert_eq!(bystander.try_wait().unwrap(), None);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

#[tokio::test]
async fn a_recorded_id_that_now_belongs_to_another_process_is_spared() {
    let desk = Desk::new();
    run(desk.shell(":")).await;
    let mut bystander = std::process::Command::new("sleep").arg("1000").spawn().unwrap();
    let started = desk.record.join("process.started");
    let mut mark: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&started).unwrap()).unwrap();
    mark["first"] = serde_json::json!({"pid": bystander.id(), "started": 1});
    mark["exit"] = serde_json::Value::Null;
    std::fs::write(started, mark.to_string()).unwrap();
    std::fs::remove_file(desk.record.join("process.ended")).unwrap();

    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::CutOff);
    assert_eq!(bystander.try_wait().unwrap(), None);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
}

#[tokio::test]
async fn a_killed_supervisor_is_an_error_and_leaves_nothing() {
    let desk = Desk::new();
    let command = desk.shell(&format!("{HIDERS} kill -KILL $PPID; exec env -i sleep 1000"));
    let error = supervisor().run(command, &Stop::new()).await.unwrap_err();
    assert!(matches!(error, ProcessError::Supervisor { .. }), "{error}");
    assert!(!desk.anything_alive());
}

#[tokio::test]
async fn dropping_the_future_cuts_the_command_off() {
    let desk = Desk::new();
    tokio::select! {
        ending = run(desk.shell(&format!("{HIDERS} wait"))) => panic!("it {ending}"),
        () = desk.wait_for("ready") => {}
    }
    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::CutOff);
    assert!(!desk.anything_alive());
}
