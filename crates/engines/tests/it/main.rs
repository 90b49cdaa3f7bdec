//! Tests of the engines with real processes and repositories.

mod process;
