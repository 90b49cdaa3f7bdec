//! omac's servers. Like the command line, they parse, call the runtime and render.

pub mod mcp;
pub mod web;
