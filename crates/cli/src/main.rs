//! The omac command.
fn main() {}
