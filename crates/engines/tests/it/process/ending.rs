//! How commands end, and that nothing outlives them.

use std::time::Duration;

use omac_engines::Stop;
use omac_engines::process::{Command, Ending, Kind, ProcessError, Recovered, Supervisor};

use super::{Desk, HIDERS, run, supervisor};

#[tokio::test]
async fn an_exit_code_and_a_signal_are_told_apart() {
    let desk = Desk::new();
    assert_eq!(run(desk.shell("exit 143")).await, Ending::Exited(143));
    assert_eq!(run(desk.shell("kill -TERM 0")).await, Ending::Signalled(15));
}

#[tokio::test]
async fn a_quick_command_leaves_its_status_and_its_log() {
    let desk = Desk::new();
    let exit = supervisor().run(desk.shell("echo done"), &Stop::new()).await.unwrap();
    assert!(exit.success());
    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::Finished(exit));
    assert_eq!(desk.log(), "done\n");
}

#[tokio::test]
async fn children_that_hide_or_hold_the_pipes_end_with_the_command() {
    let desk = Desk::new();
    assert_eq!(run(desk.shell(HIDERS)).await, Ending::Exited(0));
    assert!(!desk.anything_alive());
}

#[tokio::test]
async fn a_command_that_traps_the_stop_and_exits_0_was_stopped() {
    let desk = Desk::new();
    let ending = desk.stop_when_ready(&supervisor(), "trap 'echo cost; exit 0' INT").await;
    assert_eq!(ending, Ending::Stopped);
    assert!(desk.log().contains("cost\n"));
    assert!(!desk.anything_alive());
}

#[tokio::test]
async fn a_command_that_ignores_signals_is_killed() {
    let desk = Desk::new();
    assert_eq!(desk.stop_when_ready(&supervisor(), "trap '' INT TERM").await, Ending::Stopped);
    assert!(!desk.anything_alive());
}

#[tokio::test]
async fn a_stop_that_came_first_starts_nothing() {
    let (desk, stop) = (Desk::new(), Stop::new());
    stop.cancel();
    let exit = supervisor().run(desk.shell(": > ran"), &stop).await.unwrap();
    assert_eq!(exit.ending, Ending::Stopped);
    assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::NeverStarted);
}

#[tokio::test]
async fn silence_trips_the_idle_limit_and_output_trips_only_the_total_limit() {
    let (silent, chatty) = (Desk::new(), Desk::new());
    let limits =
        |command: Command| command.idle_limit(Duration::from_secs(3)).limit(Duration::from_secs(4));
    let endings = tokio::join!(
        run(limits(silent.shell("echo started; sleep 1000"))),
        run(limits(chatty.shell("while :; do printf . >&2; sleep 0.05; done"))),
    );
    assert_eq!(endings, (Ending::Idle, Ending::TimedOut));
    assert_eq!(silent.log(), "started\n");
}

#[tokio::test]
async fn a_flood_of_output_does_not_hold_off_the_limit() {
    let desk = Desk::new();
    assert_eq!(run(desk.shell("yes").limit(Duration::from_millis(200))).await, Ending::TimedOut);
}

#[tokio::test]
async fn an_agent_that_answers_and_lingers_can_be_stopped_with_its_answer_kept() {
    let (desk, stop, supervisor) = (Desk::new(), Stop::new(), supervisor());
    let mut command = desk.shell("echo answer; sleep 1000");
    let mut lines = command.stdout_lines().unwrap();
    let (exit, ()) = tokio::join!(supervisor.run(command, &stop), async {
        assert_eq!(lines.next().await.unwrap().bytes, b"answer");
        stop.cancel();
        assert_eq!(lines.next().await, None);
    });
    assert_eq!(exit.unwrap().ending, Ending::Stopped);
    assert_eq!(desk.log(), "answer\n");
}

#[tokio::test]
async fn a_program_that_cannot_start_is_named_with_the_fix() {
    let desk = Desk::new();
    std::fs::write(desk.work.join("script"), "#!/bin/sh\n").unwrap();
    for (program, fix) in [("no-such-agent", "Install it"), ("./script", "chmod +x")] {
        let command = Command::argv(Kind::Agent, [program], &desk.work, &desk.record);
        let error = supervisor().run(command, &Stop::new()).await.unwrap_err();
        assert!(matches!(&error, ProcessError::Spawn { program: named, .. } if named == program));
        assert!(error.to_string().contains(fix), "{error}");
        assert_eq!(Supervisor::recover(&desk.record).await.unwrap(), Recovered::NeverStarted);
    }
    let command = Command::shell(Kind::Check, ":", desk.work.join("gone"), &desk.record);
    let error = supervisor().run(command, &Stop::new()).await.unwrap_err();
    assert!(matches!(error, ProcessError::NoFolder(_)), "{error}");
}

#[tokio::test]
async fn a_program_that_does_not_serve_is_reported() {
    let desk = Desk::new();
    let error = Supervisor::program("/bin/sh").run(desk.shell(":"), &Stop::new()).await;
    assert!(matches!(error, Err(ProcessError::Supervisor { .. })), "{error:?}");
}

#[tokio::test]
async fn a_command_has_no_terminal_and_is_outside_our_session() {
    let desk = Desk::new();
    let script = "echo $PPID; ! (: < /dev/tty) 2> /dev/null && : > ready; sleep 1000";
    let (supervisor, stop) = (supervisor(), Stop::new());
    let _ = tokio::join!(supervisor.run(desk.shell(script), &stop), async {
        desk.wait_for("ready").await;
        super::until("it is logged", || !desk.log().is_empty()).await;
        let parent = rustix::process::Pid::from_raw(desk.log().trim().parse().unwrap()).unwrap();
        assert_eq!(rustix::process::getsid(Some(parent)).unwrap(), parent);
        stop.cancel();
    });
}
