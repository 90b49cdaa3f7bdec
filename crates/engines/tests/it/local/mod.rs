//! The git layer and the local engine, with real repositories and scripted agents.

mod checks;
mod clean;
mod conformance;
mod crashes;
mod documents;
mod held_out;
mod inspect;
mod isolation;
mod landing;
mod observing;
mod project;
mod repositories;
mod runners;
mod sandbox;
mod snapshots;
