//! What omac knows about a change: check results, reviews and agents' answers.
//!
//! ```
//! use omac_evidence::{obligations, outside_scope};
//! use omac_manifest::{Contract, build};
//!
//! let contract = build!(Contract { scope_paths: vec!["src/**".into()] });
//! let changed = ["src/price.rs".to_owned(), "Cargo.toml".to_owned()];
//! assert_eq!(outside_scope(&contract.scope_paths, &changed), ["Cargo.toml"]);
//!
//! // So the change's reviewer has more to answer for.
//! assert!(obligations(&contract, &changed).len() > obligations(&contract, &changed[..1]).len());
//! ```

#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

#[cfg(feature = "schema")]
pub mod answer;
mod change;
mod check;
mod defect;
mod divergence;
mod draft;
mod faults;
mod finding;
#[cfg(feature = "integrity")]
pub mod integrity;
mod ledger;
mod obligation;
pub mod receipt;
pub mod report;
mod review;
mod scope;
mod usage;

pub use change::*;
pub use check::*;
pub use defect::*;
pub use divergence::*;
pub use draft::*;
pub use finding::*;
pub use ledger::*;
pub use obligation::*;
pub use review::*;
pub use scope::outside_scope;
pub use usage::*;
