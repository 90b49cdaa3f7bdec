//! What is made sure of, and said once, as a run starts.

use omac_engines::sandbox::Enforced;
use serde::Deserialize;

use crate::driver::Driver;
use crate::{Progress, Project, Result};

impl Project {
    /// Says what confines the commands.
    pub(crate) fn announce(&self, driver: &mut Driver<'_>) -> Result<()> {
        let now = driver.clock.now();
        if let Some(sandbox) = driver.sandbox.as_ref().and_then(|it| Enforced::deserialize(it).ok())
        {
            let tell = if sandbox.backend.is_some() { Progress::info } else { Progress::warning };
            driver.tell(tell("sandbox", now, format!("sandbox: {}", describe(&sandbox))));
        }
        driver.commit()
    }
}

/// The sandbox and its gaps, in a line.
pub(crate) fn describe(sandbox: &Enforced) -> String {
    let name = match sandbox.backend {
        Some(backend) => backend.to_string(),
        None => "off, so agents and checks can write wherever you can".into(),
    };
    sandbox.gaps.iter().fold(name, |line, gap| format!("{line}; {gap}"))
}
