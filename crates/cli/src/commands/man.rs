//! `omac man`.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::args::Cli;
use crate::exit::{Exit, Failure, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write them, such as ~/.local/share/man/man1. It is created if it is missing
    folder: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Self { folder } = self;
        let written = std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
        written.map(|()| Exit::Done).map_err(|error| {
            let folder = folder.display();
            let message =
                format!("cannot write the pages in {folder}: {error}. Name another folder");
            Failure::new(Exit::Error, message)
        })
    }
}
