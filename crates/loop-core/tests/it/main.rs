//! The core, driven through its public API.

mod acceptance;
mod bench;
mod defects;
mod editing;
mod forecast;
mod integrity;
mod landing;
mod planning;
mod properties;
mod queue;
mod requests;
mod rework;
mod scheduling;
mod spend;
