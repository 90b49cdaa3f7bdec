//! End-to-end tests: the built `omac`, real git repositories and scripted agents.

mod acceptance;
mod amendments;
mod audit;
mod briefs;
mod clean;
mod config;
mod dag;
mod decisions;
mod defects;
mod demo;
mod doctor;
mod editing;
mod guide;
mod harness;
mod hook;
mod hostile;
mod init;
mod integrity;
mod journal;
mod log;
mod mcp;
mod memory;
mod mock;
#[cfg(target_os = "linux")]
mod multica;
mod planning;
mod plug;
#[cfg(target_os = "linux")]
mod promises;
mod queue;
mod receipt;
mod reference;
mod remote;
mod run;
mod shell;
mod simulate;
mod spend;
mod steering;
mod streams;
mod traces;
mod verify;
mod watching;
mod web;
mod work;
