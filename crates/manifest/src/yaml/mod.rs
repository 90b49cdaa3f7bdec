//! YAML in, typed values and located diagnostics out.
//!
//! The text is parsed once into a [`Tree`]. A deserializer walks it, drives the derived
//! `Deserialize` implementations, and writes each problem into a [`Report`] instead of stopping.
//! Lint rules add to the same report, naming places by their path.

mod de;
pub(crate) mod keys;
mod layout;
mod pairing;
mod parse;
mod report;
mod rewrite;
mod scalar;
mod tree;
mod value;

pub(crate) use de::Variables;
pub(crate) use report::{Report, Step, at};
pub(crate) use rewrite::rewrite;
pub(crate) use scalar::variables_in;
pub(crate) use tree::{Id, Tree, View};
pub(crate) use value::Yaml;
