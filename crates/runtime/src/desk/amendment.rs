//! The machine gate of an amendment, and saving it.

use omac_core::{DeskJob, Published, Vetted};
use omac_engines::Stop;

use super::Desk;
use crate::{Error, Result};

pub(super) async fn vet(_: &Desk, _: &DeskJob, _: &str, _: &Stop) -> Result<Vetted> {
    Err(Error::Engine("this version cannot take up an amendment".into()))
}

pub(super) fn publish(_: &Desk, _: &DeskJob, _: &str) -> Result<Published> {
    Err(Error::Engine("this version cannot take up an amendment".into()))
}
