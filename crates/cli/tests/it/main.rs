//! End-to-end tests: the built `omac`, real git repositories and scripted agents.

mod dag;
mod demo;
mod harness;
