//! The supervisor process.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::attempt::Attempt;
use super::control::{Control, report};
use super::output::Live;
use super::protocol::{Report, SERVE};
use super::tree::{self, Fate};
use super::{Exit, Record, init, relay};

/// If this process was started as a supervisor, serves and exits. Otherwise returns at once.
///
/// Call it first in `main`, before any thread starts, to use
/// [`Supervisor::current_exe`](super::Supervisor::current_exe).
pub fn serve_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next() {
        Some(role) if role == init::INIT => drop(init::serve(arguments)),
        Some(role) if role == relay::RELAY => std::process::exit(relay::serve(arguments)),
        Some(role) if role == SERVE => {
            withhold_inherited_files();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serve())) {
                report(&Report::Failed(error.to_string()));
            }
        }
        _ => return,
    }
    std::process::exit(0)
}

/// What the user's shell left open for omac would let a command write outside its sandbox.
#[allow(unsafe_code)]
fn withhold_inherited_files() {
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = open.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: the call takes only integers, and leaves the descriptor usable in this process.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

async fn serve() -> io::Result<()> {
    rustix::process::setsid()?;
    let mut control = Control::new()?;
    let (order, input) = control.order().await?;
    let record = Record::new(&order.record);
    let lock = record.lock()?;
    // The next omac may have found the lock free, and been told that nothing had started.
    if control.omac_is_gone() {
        return Ok(());
    }
    record.reset()?;
    let (input, ports) = (input.map(Arc::from), order.confinement.ports()?);
    let mut attempt = Attempt { order: &order, input, record: &record, ports, cautious: false };
    let (fate, duration, live) = run(&mut attempt, &mut control).await?;
    let answer = conclude(&attempt, fate, duration)?;
    attempt.ports.iter().try_for_each(|ports| ports.release())?;
    drop(lock);
    report(&answer);
    live.flush().await;
    tree::collect_sandbox().await;
    Ok(())
}

/// Starts the command, and again for as long as it had no fair chance.
async fn run(
    attempt: &mut Attempt<'_>,
    control: &mut Control,
) -> io::Result<(Option<Fate>, Duration, Live)> {
    loop {
        if let Some(ports) = &attempt.ports {
            tokio::select! {
                biased;
                () = control.interrupted() => {
                    let fate = control.interruption().map(Fate::Ended);
                    return Ok((fate, Duration::ZERO, Live::default()));
                }
                turn = ports.wait_for_turn() => turn?,
            }
        }
        let result = attempt.run(control).await?;
        if result.0 == Some(Fate::NoSandbox) && !attempt.cautious {
            attempt.cautious = true;
        } else if !attempt.ports.as_ref().is_some_and(|ports| ports.has_clashed()) {
            return Ok(result);
        }
    }
}

/// Completes the record, and says what to tell omac.
fn conclude(attempt: &Attempt<'_>, fate: Option<Fate>, duration: Duration) -> io::Result<Report> {
    let record = attempt.record;
    Ok(match fate {
        Some(Fate::Ended(ending)) => {
            let exit = Exit { ending, duration };
            record.write_ended(Some(exit))?;
            let contested = attempt.ports.iter().flat_map(|ports| ports.contested()).collect();
            Report::Finished { exit, contested }
        }
        Some(Fate::NotStarted(errno)) => record.forget().map(|()| Report::NotStarted(errno))?,
        Some(Fate::NoSandbox) => record.forget().map(|()| Report::NoSandbox)?,
        Some(Fate::Lost) | None => {
            record.write_ended(None)?;
            Report::Failed("something else ended it".to_owned())
        }
    })
}
