//! Finding what a script needs to drive a browser.

use std::env;
use std::path::{Path, PathBuf};

use crate::harness::tool;

pub struct Chromium {
    pub node: PathBuf,
    program: PathBuf,
    modules: PathBuf,
}

impl Chromium {
    pub const NEEDS: &str =
        "it needs node, chromium, and playwright-core in OMAC_TEST_NODE_MODULES";

    pub fn find() -> Option<Self> {
        let modules = PathBuf::from(env::var_os("OMAC_TEST_NODE_MODULES")?);
        let modules = Some(modules).filter(|it| it.join("playwright-core").exists())?;
        Some(Self { node: tool("node")?, program: tool("chromium")?, modules })
    }

    /// What `visits/visit.cjs` reads.
    pub fn variables(&self) -> [(&str, &Path); 2] {
        [("NODE_PATH", &self.modules), ("CHROMIUM", &self.program)]
    }
}
