//! The `omac` command: it parses, calls the runtime and renders. No decision is made here.

mod args;
mod ask;
mod commands;
mod exit;
mod log;
mod manifest_arg;
mod output;
mod render;
mod screen;
mod signals;
mod watch;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    omac_engines::process::serve_if_asked();
    let exit = args::parse().and_then(|cli| {
        let log = cli.log();
        commands::dispatch(cli).map_err(|failure| failure.logged(log))
    });
    ExitCode::from(exit.unwrap_or_else(exit::Failure::report) as u8)
}
