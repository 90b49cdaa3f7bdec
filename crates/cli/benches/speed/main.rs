//! Measures the release binary as a user would run it, and prints Markdown tables.
//!
//! `cargo bench -p omac` runs every group; `cargo bench -p omac -- mock local` runs those named.

mod brief;
mod graphs;
mod lint;
mod local;
mod loop_speed;
mod measure;
mod run;

fn main() {
    let groups: [(&str, fn()); _] = [
        ("mock", loop_speed::mock),
        ("peer", loop_speed::peer),
        ("core", loop_speed::core),
        ("views", loop_speed::views),
        ("lint", lint::gates),
        ("local", local::delivery),
        ("run", run::overhead),
        ("brief", brief::all),
    ];
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, group) in groups {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("\n### {name}\n");
            group();
        }
    }
}
