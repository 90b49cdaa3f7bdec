//! Reading what commands print, and the reports that they leave. No reader panics on any input.

mod cargo;
mod figures;
mod go;
pub mod markdown;
mod measure;
mod part;
mod run;
mod tail;
mod tap;
mod tests_run;
mod threshold;
mod xml;

pub use cargo::*;
pub use figures::*;
pub use go::*;
pub use measure::*;
pub use part::*;
pub use run::*;
pub use tail::*;
pub use tap::*;
pub use tests_run::*;
pub use threshold::*;
pub use xml::*;

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*REGEX
    }};
}
pub(crate) use pattern;
