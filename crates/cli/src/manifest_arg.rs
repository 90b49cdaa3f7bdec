//! The manifest argument, which can be left out where a project has only one.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use omac_runtime::Project;
use omac_runtime::text::inert;

/// No argument can hold this, so an empty variable in a script is not taken for one left out.
const LEFT_OUT: &str = "\0";

#[derive(Debug, clap::Args)]
pub struct ManifestArg {
    /// The manifest, such as .omac/feature.yaml [default: the only one in .omac]
    #[arg(default_value = LEFT_OUT, hide_default_value = true, value_parser = OrTheOnly)]
    manifest: PathBuf,
}

impl Deref for ManifestArg {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.manifest
    }
}

#[derive(Clone)]
struct OrTheOnly;

impl TypedValueParser for OrTheOnly {
    type Value = PathBuf;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<PathBuf, clap::Error> {
        if value != LEFT_OUT {
            return clap::builder::PathBufValueParser::new().parse_ref(command, arg, value);
        }
        let missing = |why: omac_runtime::Error| {
            let said = format!("{}\n", inert(&why.to_string()));
            clap::Error::raw(ErrorKind::MissingRequiredArgument, said)
        };
        Project::only_manifest(".".as_ref()).map_err(missing)
    }
}
