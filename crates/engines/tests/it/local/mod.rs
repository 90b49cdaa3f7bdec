//! The git layer and the local engine, with real repositories and scripted agents.

mod checks;
mod clean;
mod conformance;
mod crashes;
mod isolation;
mod landing;
mod project;
mod repositories;
mod sandbox;
mod snapshots;
