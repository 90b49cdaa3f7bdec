//! Running async work that Ctrl-C can stop.

use omac_runtime::Stop;
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::{Exit, Outcome};
use crate::log::Log;

/// Runs `work` to its end. The first SIGINT, SIGTERM or SIGHUP asks it to stop. A second SIGINT ends
/// omac at once, which is safe: supervisors end the processes, and the next run settles the rest.
pub fn block_on<T, E>(log: Log, work: impl AsyncFnOnce(&Stop) -> Result<T, E>) -> Outcome<T>
where
    crate::exit::Failure: From<E>,
{
    until_stopped(move || log.say("stopping", "warning", "Stopping; no work is lost"), work)
}

/// The same, with `stopping` called at the first signal.
pub fn until_stopped<T, E>(
    stopping: impl FnOnce() + Send + 'static,
    work: impl AsyncFnOnce(&Stop) -> Result<T, E>,
) -> Outcome<T>
where
    crate::exit::Failure: From<E>,
{
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(io_failure)?;
    let _entered = runtime.enter();
    let mut interrupt = signal(SignalKind::interrupt()).map_err(io_failure)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(io_failure)?;
    // Under `nohup` the hang-up is ignored, and listening for it would undo that.
    let hangs_up = std::io::IsTerminal::is_terminal(&std::io::stdout());
    let hangup = if hangs_up { SignalKind::hangup() } else { SignalKind::terminate() };
    let mut hangup = signal(hangup).map_err(io_failure)?;
    let stop = Stop::new();
    let asked = stop.clone();
    runtime.spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        stopping();
        asked.cancel();
        interrupt.recv().await;
        std::process::exit(Exit::Error as i32);
    });
    let done = runtime.block_on(work(&stop));
    crate::screen::close();
    Ok(done?)
}

/// Keeps Ctrl-C from ending omac outright, so that a question can put the terminal back first.
pub fn outlive_interrupts() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _entered = runtime.enter();
    signal(SignalKind::interrupt()).map(drop)
}

/// Runs `wait`, which waits for a person, and ends omac on SIGTERM meanwhile. Once [`block_on`] has
/// listened for that signal, it would otherwise be ignored.
pub fn until_terminated<T>(wait: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut terminate = runtime.block_on(async { signal(SignalKind::terminate()) })?;
    let over = Stop::new();
    std::thread::scope(|scope| {
        let _ends = over.clone().drop_guard();
        scope.spawn(|| {
            if runtime.block_on(over.run_until_cancelled(terminate.recv())).is_some() {
                std::process::exit(Exit::Error as i32);
            }
        });
        wait()
    })
}

fn io_failure(error: std::io::Error) -> crate::exit::Failure {
    error.into()
}
