//! What planning adds to an orchestrator's manifest.

use std::path::Path;

use serde_json::json;

use crate::lint::NEWEST_SCHEMA;
use crate::yaml::{Yaml, rewrite};
use crate::{Diagnostics, PlanScale};

/// What planning knows about a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stamp {
    /// The delivery's name.
    pub name: String,
    /// The planning run.
    pub plan_id: String,
    /// The acceptance document, relative to the manifest, if there is one.
    pub acceptance_file: Option<String>,
    /// The design, relative to the repository, if there is one.
    pub design_file: Option<String>,
    /// Which rules the plan met.
    pub scale: PlanScale,
}

impl Stamp {
    /// The stamp of a plan that has no design and no acceptance document.
    pub fn new(name: String, plan_id: String, scale: PlanScale) -> Self {
        Self { name, plan_id, acceptance_file: None, design_file: None, scale }
    }

    /// `text`, a manifest, with these values in its `meta` in place of any that it had. The rest
    /// stays as written. `file` names it in diagnostics.
    pub fn apply(&self, text: &str, file: &Path) -> Result<String, Diagnostics> {
        let known = json!({
            "name": self.name,
            "plan_id": self.plan_id,
            "design_file": self.design_file,
            "acceptance_file": self.acceptance_file,
            "acceptance_required": self.acceptance_file.is_some(),
            "omac_schema": NEWEST_SCHEMA,
            "plan_scale": self.scale,
        });
        rewrite(text, file, |root| {
            for (key, value) in Yaml::from(&known).entries() {
                root.slot("meta").set(key, value.clone());
            }
        })
    }
}
