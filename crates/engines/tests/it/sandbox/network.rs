//! The network, and turns at fixed ports. Every server here is the test's own, on loopback.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::sync::atomic::{AtomicU16, Ordering};

use omac_engines::Stop;
use omac_engines::process::{Ending, Kind, Supervisor};
use omac_engines::sandbox::{Gap, Guarded, Sandbox};
use omac_manifest::{SandboxConfig, build};

use super::{assert_passes, default_sandboxes, sandboxes, write};
use crate::process::{Desk, supervisor, until};

/// A free port below those that the system hands out.
fn fixed_port() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let first = 15000 + (std::process::id() % 500) as u16 * 30;
    let ports = std::iter::repeat_with(|| first + TAKEN.fetch_add(1, Ordering::Relaxed));
    ports
        .into_iter()
        .find(|port| std::net::TcpStream::connect(("127.0.0.1", *port)).is_err())
        .unwrap()
}

fn serve(port: u16, name: &str) -> String {
    format!(
        r#"perl -MIO::Socket::INET -e '
            $s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:{port}", Listen => 9, ReuseAddr => 1)
                or die "cannot listen: $!";
            open F, ">listening";
            while ($c = $s->accept) {{ print $c "{name}"; close $c }}'"#
    )
}

fn connect(port: u16) -> String {
    format!("(exec 3< /dev/tcp/127.0.0.1/{port})")
}

/// Prints the name of whichever server answers first.
fn ask(port: u16) -> String {
    format!("until cat < /dev/tcp/127.0.0.1/{port}; do sleep 0.02; done 2> /dev/null")
}

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

fn watching_sandboxes() -> impl Iterator<Item = Supervisor> {
    let watches =
        |it: &Supervisor| !it.sandbox().unwrap().enforced().gaps.contains(&Gap::ChecksTakeTurns);
    default_sandboxes().into_iter().map(|(_, supervisor)| supervisor).filter(watches)
}

/// Waits until a check that notes each start has been started and ended again.
async fn until_turned_away(desk: &Desk) {
    desk.wait_for("starts").await;
    until("it is turned away", || !desk.anything_alive()).await;
}

const NOTE_START: &str = "exec 9> alive; echo >> starts";

#[tokio::test]
async fn without_network_a_check_reaches_nothing_and_setup_still_does() {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    udp.set_nonblocking(true).unwrap();
    let reach = connect(tcp.local_addr().unwrap().port());
    let send = format!("echo x > /dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port());
    let config = build!(SandboxConfig { network: false });
    for (_, supervisor) in sandboxes(&config, &Guarded::default(), None) {
        let desk = Desk::new();
        assert_passes(&supervisor, &desk, desk.shell(&format!("{send}; ! {reach}"))).await;
        assert!(udp.recv(&mut [0]).is_err());
        assert_passes(&supervisor, &desk, desk.shell_as(Kind::Setup, &reach)).await;
        if !supervisor.sandbox().unwrap().enforced().gaps.contains(&Gap::NoLoopback) {
            let own = format!("{} & {}", serve(8000, "own"), ask(8000));
            assert_passes(&supervisor, &desk, desk.shell(&own)).await;
        }
    }
}

#[tokio::test]
async fn checks_on_one_fixed_port_each_test_their_own_server() {
    let off = build!(SandboxConfig { enabled: false });
    let off = Sandbox::new(&off, &Guarded::default(), supervisor().environment()).unwrap();
    let on = default_sandboxes().into_iter().map(|(_, supervisor)| supervisor);
    for supervisor in on.chain([supervisor().with_sandbox(off)]) {
        let (port, mut checks) = (fixed_port(), tokio::task::JoinSet::new());
        for name in ["a", "b", "c", "d"] {
            let supervisor = supervisor.clone();
            checks.spawn(async move {
                let desk = Desk::new();
                let script = format!("{} & {}; sleep 0.2", serve(port, name), ask(port));
                assert_passes(&supervisor, &desk, desk.shell(&script)).await;
                assert_eq!(desk.log(), name);
            });
        }
        checks.join_all().await;
    }
}

#[tokio::test]
async fn checks_that_share_the_users_service_or_use_other_ports_run_together() {
    let service = TcpListener::bind(("127.0.0.1", fixed_port())).unwrap();
    let reach = connect(service.local_addr().unwrap().port());
    for supervisor in watching_sandboxes() {
        let (a, b) = (Desk::new(), Desk::new());
        let meet = async |me: &Desk, other: &Desk| {
            let port = fixed_port();
            let script = format!(
                "{} & {}; {reach} && : > here && until [ -e '{}/here' ]; do sleep 0.02; done",
                serve(port, "own"),
                ask(port),
                other.work.display()
            );
            assert_passes(&supervisor, me, me.shell(&script)).await;
        };
        tokio::join!(meet(&a, &b), meet(&b, &a));
    }
}

#[tokio::test]
async fn a_check_waits_for_an_agents_server_to_stop_and_not_for_the_agent() {
    for supervisor in watching_sandboxes() {
        let (agent, check, port) = (Desk::new(), Desk::new(), fixed_port());
        let script = format!(
            "{} & {UNTIL_GO}; kill $!; until [ -e end ]; do sleep 0.02; done",
            serve(port, "agent")
        );
        let test = format!("{NOTE_START}; {} & {}", serve(port, "check"), ask(port));
        tokio::join!(
            assert_passes(&supervisor, &agent, agent.shell_as(Kind::Agent, &script)),
            async {
                agent.wait_for("listening").await;
                tokio::join!(assert_passes(&supervisor, &check, check.shell(&test)), async {
                    until_turned_away(&check).await;
                    write(agent.work.join("go"), "");
                });
                write(agent.work.join("end"), "");
            }
        );
        assert_eq!(check.log(), "check");
        assert_eq!(fs::read_to_string(check.work.join("starts")).unwrap(), "\n\n");
    }
}

#[tokio::test]
async fn a_check_that_waits_for_its_turn_can_be_stopped() {
    for supervisor in watching_sandboxes() {
        let (holder, waiter, port, stop) = (Desk::new(), Desk::new(), fixed_port(), Stop::new());
        let hold = holder.shell(&format!("{} & {UNTIL_GO}", serve(port, "holder")));
        tokio::join!(assert_passes(&supervisor, &holder, hold), async {
            holder.wait_for("listening").await;
            let command = waiter.shell(&format!("{NOTE_START}; {}", ask(port)));
            let (exit, ()) = tokio::join!(supervisor.run(command, &stop), async {
                until_turned_away(&waiter).await;
                stop.cancel();
            });
            assert_eq!(exit.unwrap().ending, Ending::Stopped);
            assert!(!waiter.log().contains("holder"));
            write(holder.work.join("go"), "");
        });
    }
}
