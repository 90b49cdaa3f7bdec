//! One module for each command: its flags, its call to the runtime and what it prints.

pub mod amend;
pub mod audit;
mod check;
pub mod clean;
pub mod completions;
pub mod config;
pub mod dag;
pub mod defect;
pub mod demo;
pub mod doctor;
pub mod guide;
pub mod hook;
pub mod init;
pub mod log;
pub mod man;
pub mod mcp;
pub mod memory;
pub mod node;
pub mod plan;
pub mod plug;
pub mod receipt;
pub mod run;
mod simulate;
pub mod verify;
pub mod web;
pub mod work;

use crate::args::{Cli, Command};
use crate::exit::Outcome;

pub fn dispatch(cli: Cli) -> Outcome {
    let log = cli.log();
    match cli.command {
        None => Cli::help(),
        Some(Command::Demo(args)) => args.run(log),
        Some(Command::DemoAgent) => demo::agent::run(),
        Some(Command::Run(args)) => args.run(log),
        Some(Command::Verify(args)) => args.run(log),
        Some(Command::Audit(args)) => args.run(log),
        Some(Command::Plan(command)) => command.run(log),
        Some(Command::Dag(command)) => command.run(log),
        Some(Command::Node(command)) => command.run(log),
        Some(Command::Defect(command)) => command.run(log),
        Some(Command::Web(args)) => args.run(log),
        Some(Command::Receipt(command)) => command.run(log),
        Some(Command::Memory(command)) => command.run(log),
        Some(Command::Work(command)) => command.run(),
        Some(Command::Plug(args)) => args.run(),
        Some(Command::Init(args)) => args.run(log),
        Some(Command::Doctor(args)) => args.run(log),
        Some(Command::Config(command)) => command.run(log),
        Some(Command::Guide(args)) => args.run(),
        Some(Command::Hook(command)) => command.run(log),
        Some(Command::Mcp(args)) => args.run(log),
        Some(Command::Clean(args)) => args.run(log),
        Some(Command::Completions(args)) => args.run(),
        Some(Command::Man(args)) => args.run(),
    }
}
