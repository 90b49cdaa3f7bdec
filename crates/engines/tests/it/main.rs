//! Tests of the engines with real processes and repositories.

mod agent;
mod local;
mod mock;
mod process;
mod sandbox;
