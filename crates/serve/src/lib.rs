//! omac's servers. Like the command line, they parse, call the runtime and render.
//!
//! [`web`] is the dashboard, and [`mcp`] serves a coding agent on standard input and output.
//!
//! ```
//! use omac_runtime::{Project, Stop};
//! use omac_serve::web::{Options, Server};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let server = Server::bind(Project::open(folder.path())?, Options::default()).await?;
//! assert!(server.link(None).starts_with("http://127.0.0.1:"));
//!
//! // It serves until it is stopped, which here is at once.
//! let stop = Stop::new();
//! stop.cancel();
//! server.serve(&stop).await?;
//! # Ok(())
//! # }
//! ```

#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

pub mod mcp;
pub mod web;
