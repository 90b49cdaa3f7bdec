//! The core, driven through its public API.

mod bench;
mod editing;
mod landing;
mod properties;
mod rework;
mod scheduling;
mod spend;
