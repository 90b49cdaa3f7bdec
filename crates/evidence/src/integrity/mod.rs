//! The judgments of the integrity gates. An engine reads the files and runs the commands; what to
//! run, and what the results mean, is decided here.

mod additions;
mod bodies;
mod change;
mod credentials;
mod doctests;
mod fixtures;
mod inline;
mod makefile;
mod meddling;
mod old_tests;
mod parts;
mod proof;
mod ran;
mod reach;
mod refused;
mod renames;
mod role;
mod runs;
mod sections;
mod shell;
mod tokens;

pub use change::{Change, ChangedFile, Setting};
pub use credentials::{Credential, credentials, redact};
pub use old_tests::Verdict;
pub use parts::{Edit, Version};
pub use reach::{Read, may_run_tests};
pub use refused::{Added, added_credentials, protected};
pub use role::belongs_to_tests;
pub use runs::Runs;
pub use shell::{is_inert, may_build};

/// How many tests a finding or a proof names.
const FEW: usize = 10;

/// The first few of `names`, as words in a sentence.
fn listed(names: &[String]) -> String {
    match names {
        [] => String::new(),
        [only] => only.clone(),
        [first, second] => format!("{first} and {second}"),
        [first, second, third] => format!("{first}, {second} and {third}"),
        [first, second, rest @ ..] => format!("{first}, {second} and {} more", rest.len()),
    }
}
