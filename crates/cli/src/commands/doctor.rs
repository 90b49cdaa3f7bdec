//! `omac doctor`.

use omac_runtime::doctor::{Checkup, Trouble};

use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::output::Format;
use crate::{render, signals};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "It calls no model. Exit codes: 0 ready, 2 a server cannot be reached, 3 a \
                        login is missing or refused, 5 something else is wrong."
)]
pub struct Args {
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        let checkup =
            signals::block_on(log, async |_| Ok::<_, Failure>(Checkup::of(".".as_ref()).await))?;
        report(&checkup, self.output)
    }
}

/// Prints the findings, and gives their exit code.
pub fn report(checkup: &Checkup, output: Format) -> Outcome {
    output.print(checkup, render::doctor::page)?;
    Ok(match checkup.trouble() {
        None => Exit::Done,
        Some(Trouble::Login) => Exit::Auth,
        Some(Trouble::Platform) => Exit::Platform,
        Some(_) => Exit::Invalid,
    })
}
