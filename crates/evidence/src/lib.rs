//! What omac knows about a change: check results, reviews and agents' answers.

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
