//! The config that `omac init` wrote.

use omac_runtime::init::Written;

use super::{indent, verify};

pub fn page(written: &Written) -> String {
    let done = written.multica.iter().map(|it| format!("On Multica: {}\n", verify::line(it)));
    String::from_iter(done)
        + &format!(
            "{} {}:\n\n{}\nNext: `omac doctor` checks logins and the sandbox, and `omac run \"<goal>\"`\n\
         does a task.",
            if written.created { "Wrote" } else { "Updated" },
            written.path.display(),
            indent("  ", &written.text),
        )
}
