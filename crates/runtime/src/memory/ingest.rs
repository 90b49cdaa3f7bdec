//! Reading the repository's docs and history, and its agents' transcripts, into memory.

use std::path::PathBuf;

use omac_core::build;
use omac_core::evidence::Oid;
use omac_memory::Store;
use omac_memory::ingest::{self, Ingested, Transcripts};

use super::Memory;
use super::tree::Git;
use crate::Result;

impl Memory<'_> {
    /// Reads what is new in the docs and in the history of the current commit and, with
    /// `transcripts`, in Claude Code's and Codex's sessions on this repository. It also brings the
    /// code index up to date.
    pub fn ingest(&self, transcripts: bool) -> Result<Ingested> {
        self.learn()?;
        let git = Git::new(self.project.repository()?);
        let (tree, mut store, mut done) = (git.working_tree()?, self.open()?, Ingested::default());
        ingest::docs(&mut store, &git, &tree, &mut done)?;
        let head = tree.head.as_deref().map(Oid::from);
        // Deepening a clone changes the history of a commit.
        let shallow =
            std::fs::read(git.repository.common_dir().join("shallow")).unwrap_or_default();
        let tip =
            head.as_ref().map(|head| format!("{head} {}", crate::folder::digest(&shallow, 8)));
        if let Some((head, tip)) = head.zip(tip) {
            let history = history(&git, &store, &head, &tip)?;
            ingest::history(&mut store, &git, &tree, (&tip, history), &mut done)?;
        }
        done.shallow = git.repository.is_shallow();
        if transcripts {
            let environment = self.project.environment();
            let home = |variable: &str, name: &str| {
                let set =
                    |name| environment.get(name).filter(|it| !it.is_empty()).map(PathBuf::from);
                set(variable).or_else(|| Some(set("HOME")?.join(name)))
            };
            let mask = |text: &str| environment.mask(text);
            let transcripts = build!(Transcripts {
                claude: home("CLAUDE_CONFIG_DIR", ".claude"),
                codex: home("CODEX_HOME", ".codex"),
                ..Transcripts::new(&self.top, &mask)
            });
            transcripts.ingest(&mut store, &tree, &mut done)?;
        }
        done.files = self.index().update(&git, &tree);
        Ok(done)
    }
}

/// The commits to look at, which are only the new ones if the history has merely grown.
fn history(git: &Git, store: &Store, head: &Oid, tip: &str) -> Result<ingest::Commits> {
    let last = ingest::last_tip(store)?.unwrap_or_default();
    if last == tip {
        return Ok(ingest::Commits::Added(Vec::new()));
    }
    let since = last.split_once(' ').filter(|(_, shallow)| tip.ends_with(shallow));
    let since = since.map(|(commit, _)| Oid::from(commit));
    let since = since.filter(|since| git.repository.is_ancestor(since, head).unwrap_or(false));
    let commits = git.repository.commits_up_to(head, since.as_ref())?;
    Ok(if since.is_some() {
        ingest::Commits::Added(commits)
    } else {
        ingest::Commits::All(commits)
    })
}
