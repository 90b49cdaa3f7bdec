//! Commands end the same way inside a sandbox as outside.

use omac_engines::Stop;
use omac_engines::process::{Command, Ending, Kind, ProcessError};
use omac_engines::sandbox::Gap;

use super::{assert_passes, default_sandboxes};
use crate::process::{Desk, HIDERS, run_with};

#[tokio::test]
async fn codes_signals_and_missing_programs_are_told_apart() {
    for (_, supervisor) in default_sandboxes() {
        let desk = Desk::new();
        assert_eq!(run_with(&supervisor, desk.shell("exit 143")).await, Ending::Exited(143));
        assert_eq!(run_with(&supervisor, desk.shell("kill 0")).await, Ending::Signalled(15));
        let missing = Command::argv(Kind::Agent, ["no-such-agent"], &desk.work, &desk.record);
        let error = supervisor.run(missing, &Stop::new()).await.unwrap_err();
        assert!(matches!(error, ProcessError::Spawn { .. }), "{error}");
        assert_passes(&supervisor, &desk, desk.shell("cat; pwd").stdin("in ")).await;
        assert_eq!(desk.log(), format!("in {}\n", desk.work.display()));
    }
}

#[tokio::test]
async fn the_tree_ends_with_the_command_and_a_stopped_agent_has_time_to_report() {
    for (backend, supervisor) in default_sandboxes() {
        let desk = Desk::new();
        assert_passes(&supervisor, &desk, desk.shell(HIDERS)).await;
        assert!(!desk.anything_alive(), "{backend}");

        let desk = Desk::new();
        let ending = desk.stop_when_ready(&supervisor, "trap 'echo cost; exit 0' INT").await;
        assert_eq!(ending, Ending::Stopped);
        assert!(desk.log().contains("cost\n") && !desk.anything_alive(), "{backend}");
    }
}

#[tokio::test]
async fn a_command_can_neither_signal_omac_nor_read_its_variables() {
    let (desk, us) = (Desk::new(), std::process::id());
    for (_, supervisor) in default_sandboxes() {
        assert_passes(&supervisor, &desk, desk.shell(&format!("! wc /proc/{us}/environ"))).await;
        if !supervisor.sandbox().unwrap().enforced().gaps.contains(&Gap::Signals) {
            assert_passes(&supervisor, &desk, desk.shell(&format!("! kill -0 {us}"))).await;
        }
    }
}
