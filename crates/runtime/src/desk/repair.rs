//! The machine gate of a repair.

use omac_core::{DeskJob, Vetted};
use omac_engines::Stop;

use super::Desk;
use crate::{Error, Result};

pub(super) async fn vet(_: &Desk, _: &DeskJob, _: &str, _: &Stop) -> Result<Vetted> {
    Err(Error::Engine("this version cannot take up a repair".into()))
}
