//! `omac memory`.

mod brief;
mod exchange;
mod records;

use clap::Subcommand;

use crate::args::EngineArgs;
use crate::exit::Outcome;
use crate::log::Log;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Find what is known about a task, an error or a file
    Search(records::Search),
    /// Give the files, symbols, tests, decisions and dead ends for a task, within a budget
    Brief(brief::Brief),
    /// Learn from the docs, the agents' rule files and the git history
    Ingest(brief::Ingest),
    /// Remember something
    Add(records::Add),
    /// Let records into prompts: an agent's, an import's, or a stale one that is still true
    Approve(records::Ids),
    /// Remove records for good
    Forget(records::Ids),
    /// Take in an .agent-memory folder. Its records enter no prompt until they are approved
    Import(exchange::Import),
    /// Write the records as an .agent-memory folder, Agent Skills or linked Markdown
    Export(exchange::Export),
    /// Score search on the project's own cases
    Eval(exchange::Eval),
}

impl Command {
    pub fn run(self, log: Log) -> Outcome {
        let project = EngineArgs::default().project(log)?;
        let memory = project.memory()?;
        match self {
            Self::Search(args) => args.run(&memory),
            Self::Brief(args) => args.run(&project),
            Self::Ingest(args) => args.run(&memory),
            Self::Add(args) => args.run(&memory),
            Self::Approve(args) => args.approve(&memory),
            Self::Forget(args) => args.forget(&memory),
            Self::Import(args) => args.run(&memory),
            Self::Export(args) => args.run(&memory),
            Self::Eval(args) => args.run(&memory),
        }
    }
}
