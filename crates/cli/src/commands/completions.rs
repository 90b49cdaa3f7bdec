//! `omac completions`.

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::args::Cli;
use crate::exit::{Exit, Outcome};
use crate::output;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell that will read it
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        // The generator panics if it cannot write, so it writes to memory.
        let mut script = Vec::new();
        let mut omac = shown(&Cli::command()).version(env!("CARGO_PKG_VERSION"));
        clap_complete::generate(self.shell, &mut omac, "omac", &mut script);
        output::write(|out| out.write_all(&script))?;
        Ok(Exit::Done)
    }
}

/// What the help shows of `command`. The generator would offer the hidden commands and flags too.
fn shown(command: &Command) -> Command {
    let arguments = command.get_arguments().filter(|it| !it.is_hide_set());
    let commands = command.get_subcommands().filter(|it| !it.is_hide_set());
    Command::new(&*command.get_name().to_owned().leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .disable_help_subcommand(true)
        .allow_missing_positional(command.is_allow_missing_positional_set())
        .groups(command.get_groups().cloned())
        .args(arguments.cloned())
        .subcommands(commands.map(shown))
}
