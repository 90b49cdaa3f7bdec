//! Landing on a remote: by push, through GitHub with the real `gh`, and through another forge.

mod commands;
#[cfg(target_os = "linux")]
mod github;
mod push;

use std::path::Path;

use crate::harness::Scratch;

impl Scratch {
    /// Makes the bare repository `bare` the remote `origin`, and pushes `main` there.
    fn push_to(&self, bare: &Path) {
        self.git(&format!("init -q --bare -b main {bare:?}"));
        self.git(&format!("remote add origin {bare:?}"));
        self.git("push -q -u origin main");
    }

    /// Runs git in the remote `origin`.
    #[track_caller]
    fn origin(&self, line: &str) -> String {
        self.git(&format!("-C {:?} {line}", self.git("remote get-url origin")))
    }

    /// The ids of the nodes that are on a branch of `origin`, oldest first.
    fn landed_there(&self, branch: &str) -> Vec<String> {
        let log = self.origin(&format!(
            "log --reverse '--format=%(trailers:key=Omac-Node,valueonly)' {branch}"
        ));
        log.lines().filter(|line| !line.is_empty()).map(String::from).collect()
    }

    /// The names of the branches of `origin`.
    fn branches_there(&self) -> Vec<String> {
        self.origin("branch --format=%(refname:short)").lines().map(String::from).collect()
    }

    /// Has the manifest's nodes land on `main`.
    fn land_on_main(&self) {
        self.manifest(&format!("meta: {{pr_base: main}}\n{}", self.read(crate::harness::MANIFEST)));
    }
}
