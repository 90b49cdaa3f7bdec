//! What several fuzz targets assert, and how they vary a text.

mod mutate;

pub use mutate::mutate;
use omac_manifest::Diagnostics;

/// Asserts that `text` holds nothing that would steer a terminal.
#[track_caller]
pub fn assert_printable(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text:?}");
}

/// The value, or `None` once the refusal is seen to hold an error and to be safe to print.
#[track_caller]
pub fn accepted<T>(result: Result<T, Diagnostics>) -> Option<T> {
    let Err(found) = result else { return result.ok() };
    assert!(found.errors().next().is_some(), "refused without an error: {found:?}");
    found.iter().for_each(|one| assert_printable(&one.one_line()));
    // Drawing a snippet costs more than reading the file.
    found.iter().take(2).for_each(|one| assert_printable(&one.to_string()));
    None
}

/// `text` as an editor on Windows saves it, unless it has a mark or a carriage return already.
pub fn from_windows(text: &str) -> Option<String> {
    (!text.contains(['\u{feff}', '\r'])).then(|| format!("\u{feff}{}", text.replace('\n', "\r\n")))
}
