//! The core, driven through its public API.

mod bench;
mod editing;
mod integrity;
mod landing;
mod properties;
mod queue;
mod rework;
mod scheduling;
mod spend;
