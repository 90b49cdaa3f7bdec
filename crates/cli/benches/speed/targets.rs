//! The table of targets. Each group adds its rows, and they are printed together at the end.

use std::sync::Mutex;

use crate::measure::head;

static ROWS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// What a ratio should be.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// It is only reported.
    None,
}

/// Adds a row for `work`, with omac's figure, the one that it is compared with, and their ratio.
pub fn row(work: &str, ours: &str, beside: &str, ratio: f64, target: Target) {
    let (target, met) = match target {
        Target::AtLeast(least) => (format!("at least {least}"), ratio >= least),
        Target::AtMost(most) => (format!("at most {most}"), ratio <= most),
        Target::None => (String::new(), true),
    };
    let (digits, verdict) = (if ratio < 100.0 { 2 } else { 0 }, if met { "" } else { ": missed" });
    let row = format!("| {work} | {ours} | {beside} | {ratio:.digits$} | {target}{verdict} |");
    ROWS.lock().unwrap().push(row);
}

/// Adds a row for a time that has a limit of its own.
pub fn within(work: &str, seconds: f64, limit: f64) {
    row(work, &time(seconds), &time(limit), seconds / limit, Target::AtMost(1.0));
}

/// Adds a row for the one of `times`, at the usual size and at ten times that, which grows most.
pub fn steepest<'a>(among: &str, times: impl Iterator<Item = (&'a str, f64, f64)>) {
    let (what, usual, large) = times.max_by(|a, b| (a.2 / a.1).total_cmp(&(b.2 / b.1))).unwrap();
    let work = format!("Steepest of {among} at ten times the input: {what}");
    row(&work, &time(large), &time(usual), large / usual, Target::AtMost(10.0));
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.1 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..100.0 => format!("{seconds:.2} s"),
        _ => format!("{seconds:.0} s"),
    }
}

pub fn print() {
    let rows = ROWS.lock().unwrap();
    if !rows.is_empty() {
        println!("\n### Targets\n");
        head(&["Work", "omac", "Compared with", "Ratio", "Target"]);
        rows.iter().for_each(|row| println!("{row}"));
    }
}
