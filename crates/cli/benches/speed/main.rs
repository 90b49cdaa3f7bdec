//! Measures the release binary as a user would run it, and prints Markdown tables.
//!
//! `cargo bench -p omac` runs every group; `cargo bench -p omac -- mock local` runs those named.

mod brief;
mod commands;
mod core_alone;
mod extremes;
mod forecast;
mod graphs;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/it/harness/mod.rs"]
mod harness;
mod hook;
mod lint;
mod local;
mod loop_speed;
mod mcp;
mod measure;
mod memory;
mod multica;
mod run;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/multica/scene.rs"]
mod scene;
mod schedule;
mod targets;
mod web;

/// The one that the binary has, for what is timed in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let groups: [(&str, fn()); _] = [
        ("peer", loop_speed::peer),
        ("ninja", loop_speed::ninja),
        ("mock", loop_speed::mock),
        ("core", core_alone::events),
        ("local", local::delivery),
        ("schedule", schedule::all),
        ("commands", commands::all),
        ("extremes", extremes::all),
        ("forecast", forecast::all),
        ("lint", lint::gates),
        ("run", run::overhead),
        ("memory", memory::search),
        ("brief", brief::all),
        ("multica", multica::engine),
        ("hook", hook::calls),
        ("mcp", mcp::all),
        ("web", web::all),
    ];
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, group) in groups {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            // A group that runs itself again in isolation has its title already.
            if !std::env::args().any(|arg| arg == multica::AGAIN) {
                println!("\n### {name}\n");
            }
            group();
        }
    }
    targets::print();
}
