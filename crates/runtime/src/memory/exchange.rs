//! Memory to and from files, and its score on a project's own cases.

use std::path::Path;

use omac_memory::eval::{Case, Report};
use omac_memory::exchange::{Exported, Format, Imported};

use super::Memory;
use crate::Result;
use crate::project::shown;

impl Memory<'_> {
    /// Takes in an `.agent-memory` folder. Its records enter no prompt until they are approved.
    pub fn import(&self, folder: &Path) -> Result<Imported> {
        Ok(self.open()?.import(folder, &self.top)?)
    }

    /// Writes the records to `folder`, or to the format's own at the top of the repository.
    pub fn export(&self, format: Format, folder: Option<&Path>) -> Result<Exported> {
        let folder =
            folder.map_or_else(|| shown(&self.top.join(format.default_folder())), Into::into);
        Ok(self.open()?.export(format, &folder, &self.top)?)
    }

    /// Scores search on the cases in `file`, or in `.omac/memory-cases.yaml`.
    pub fn evaluate(&self, file: Option<&Path>) -> Result<Report> {
        let usual = shown(&self.project.root().join(".omac/memory-cases.yaml"));
        if file.is_none() && !usual.exists() {
            return Err(crate::Error::Request(format!(
                "there is no {}; write one, as `cases: [{{query: TEXT, expect: [WORDS OF A TITLE]}}]`",
                usual.display()
            )));
        }
        let cases: Vec<Case> = omac_manifest::load_list(file.unwrap_or(&usual), "cases")?;
        Ok(self.read()?.evaluate(&cases, Some(&self.top))?)
    }
}
