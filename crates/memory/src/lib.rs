//! What a repository has learned, and search over it.
//!
//! ```
//! use omac_memory::{Kind, Origin, Query, Record, Store};
//!
//! # fn main() -> omac_memory::Result<()> {
//! # let folder = tempfile::tempdir().unwrap();
//! let mut store = Store::open(&folder.path().join("records.db"))?;
//! let lesson = "Uploads time out when the proxy buffers them";
//! store.write(|batch| batch.put(Record::new(Kind::Gotcha, Origin::Person, &[lesson], lesson)))?;
//! assert_eq!(store.search(&Query::new("proxy buffering an upload"))?.len(), 1);
//! assert!(store.search(&Query::new("rename the login button"))?.is_empty());
//! # Ok(())
//! # }
//! ```

#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

pub mod brief;
mod cite;
pub mod code;
mod error;
pub mod eval;
pub mod exchange;
pub mod ingest;
mod kind;
mod mention;
mod output;
mod record;
mod search;
mod secrets;
mod store;
pub mod words;

pub use cite::{Cite, Files, Freshness, Version};
pub use error::{Error, Result};
pub use kind::Kind;
pub use output::is_boilerplate;
pub use record::{Millis, Origin, Record, Source, now, timestamp};
pub use search::{Hit, Query};
pub use store::{Batch, FORMAT, Put, Store};
