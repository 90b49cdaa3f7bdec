//! `omac man`.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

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
        let mut omac = Cli::command().disable_help_subcommand(true);
        omac.build();
        let written = std::fs::create_dir_all(&folder).and_then(|()| write(&omac, &folder));
        written.map(|()| Exit::Done).map_err(|error| {
            let folder = folder.display();
            let message =
                format!("cannot write the pages in {folder}: {error}. Name another folder");
            Failure::new(Exit::Error, message)
        })
    }
}

/// Writes the page of `command`, and those of the commands below it.
fn write(command: &Command, folder: &Path) -> io::Result<()> {
    let source = concat!("omac ", env!("CARGO_PKG_VERSION"));
    Man::new(command.clone()).source(source).generate_to(folder)?;
    let mut below = command.get_subcommands().filter(|it| !it.is_hide_set());
    below.try_for_each(|command| write(command, folder))
}
