//! Outside Linux, a wrapper program does all the confining.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::{Confinement, Gap, Ports};

pub fn can_watch() -> bool {
    false
}

pub fn try_landlock(_network: bool) -> Result<(), String> {
    Err("this is not Linux".to_owned())
}

pub fn landlock_gaps() -> Vec<Gap> {
    Vec::new()
}

pub fn around<T>(
    _confinement: &Confinement,
    _folder: &Path,
    _ports: Option<&Arc<Ports>>,
    spawn: impl FnOnce() -> T,
) -> io::Result<T> {
    Ok(spawn())
}
