//! Everything that omac does with git: gix for objects, and the git executable where gix cannot.
//!
//! All of it blocks, so async code calls it on a blocking thread.

mod advance;
mod changes;
mod checkout;
mod commit;
mod entries;
mod error;
pub(crate) mod files;
mod foreign;
mod history;
mod location;
mod lock;
mod mixed;
pub(crate) mod overlay;
mod preflight;
mod presence;
mod program;
mod reading;
mod refs;
mod remote;
mod remote_error;
mod repository;
mod revisions;
mod stamp;
mod targets;
mod theirs;
mod trees;
mod uncommitted;
mod writer;

pub use changes::FileChange;
pub(crate) use checkout::{Baseline, Checkout, Head, Patterns, Sight, SubmoduleEdits, Traces};
pub use error::Error;
pub(crate) use error::{AtPath, Result};
pub use foreign::Unusable;
pub use location::{is_same_location, location_of, pull_ref};
pub(crate) use lock::Lock;
pub(crate) use mixed::Sides;
pub use preflight::version;
pub use reading::{Logged, Reader};
pub use remote::{Pushed, Remote, Update};
pub use remote_error::{RemoteError, without_credentials};
pub(crate) use repository::branch_ref;
pub use repository::{Current, Repository, is_valid_branch_name};
pub(crate) use theirs::Theirs;
