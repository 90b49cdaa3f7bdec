//! Reading what commands print.

mod measure;
mod run;
mod tail;
mod tests_run;
mod threshold;

pub use measure::*;
pub use run::*;
pub use tail::*;
pub use tests_run::*;
pub use threshold::*;

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*REGEX
    }};
}
pub(crate) use pattern;
