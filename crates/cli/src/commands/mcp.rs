//! `omac mcp`.

use std::path::PathBuf;

use crate::exit::{Exit, Failure, Outcome};
use crate::log::Log;
use crate::signals;

#[derive(Debug, clap::Args)]
#[command(after_help = "An MCP client starts this, and `omac plug` sets that up. The tools are \
                        search, brief, remember, verify, status, work_show and work_submit.")]
pub struct Args {
    /// A folder of the project, for a client that starts its servers elsewhere
    #[arg(long, value_name = "DIR", default_value = ".")]
    dir: PathBuf,
}

impl Args {
    pub fn run(self, log: Log) -> Outcome {
        let moved = std::env::set_current_dir(&self.dir);
        moved.map_err(|error| {
            Failure::invalid(format!("--dir {}: {error}; check the path", self.dir.display()))
        })?;
        signals::block_on(log, async |stop| -> Outcome {
            let served = omac_serve::mcp::serve(".".as_ref(), stop).await;
            let failed = |error| Failure::new(Exit::Error, error).logged(log).report();
            // Returning would wait for a read of stdin, which nothing can cancel.
            std::process::exit(served.map_or_else(failed, |()| Exit::Done) as i32)
        })
    }
}
