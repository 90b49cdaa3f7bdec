//! Commands run under real supervisors.

use omac_engines::Stop;
use omac_engines::process::{Command, Ending, Kind, Record, Supervisor};

#[tokio::test]
async fn a_command_gets_its_input_and_leaves_its_output() {
    let dir = tempfile::tempdir().unwrap();
    let record = dir.path().join("record");
    let script = "setsid sleep 1000 & cat; exit 3";
    let mut command = Command::shell(Kind::Check, script, dir.path(), &record).stdin("hello\n");
    let mut lines = command.stdout_lines().unwrap();
    let supervisor = Supervisor::program(env!("CARGO_BIN_EXE_omac-supervisor"));
    let exit = supervisor.run(command, &Stop::new()).await.unwrap();
    assert_eq!(exit.ending, Ending::Exited(3));
    assert_eq!(Record::new(record).tail(100).unwrap(), "hello\n");
    assert_eq!(lines.next().await.unwrap().bytes, b"hello");
    assert_eq!(lines.next().await, None);
}
