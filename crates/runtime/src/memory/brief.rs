//! Briefs: for a person or their agent, for a worker, and for a worker's past attempt.

use std::path::Path;
use std::time::Duration;

use omac_core::evidence::Oid;
use omac_core::{Fact, Note, Recalled, Role, Work};
use omac_manifest::{Node, build};
use omac_memory::Files;
use omac_memory::brief::{Brief, recall};
use omac_memory::code::{Index, Tree};
use serde::Serialize;

use super::Memory;
use super::tree::{Committed, Git};
use crate::folder::Folder;
use crate::{Error, Journal, Project, Result, session};

/// How long a brief waits for a process that is storing records.
const PATIENCE: Duration = Duration::from_secs(5);

/// What a worker's attempt was given, and what it would be given now.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The node.
    pub node_key: String,
    /// 1 for the worker's first run.
    pub attempt: u32,
    /// What went into its prompt.
    pub then: Recalled,
    /// What would, for the same task on the same files.
    pub now: Recalled,
    /// The ids of the records, and the files, that only `now` has.
    pub added: Vec<String>,
    /// Those that only `then` has.
    pub dropped: Vec<String>,
}

impl Project {
    /// What memory has on `task`, for the working tree, in at most `most_tokens`. It blocks.
    pub fn brief(&self, task: &str, most_tokens: usize) -> Result<Brief> {
        let (memory, git) = (self.memory()?, Git::new(self.repository()?));
        let (tree, mut index) = std::thread::scope(|scope| {
            let index = scope.spawn(|| memory.index());
            (git.working_tree(), super::tree::joined(index))
        });
        memory.brief(&mut index, &git, task, (&tree?, &memory.top), most_tokens)
    }

    /// Compares the brief of a worker's `attempt` at node `key`, by default its last, with the one
    /// that it would get now in `most_tokens`.
    pub fn compare_brief(
        &self,
        manifest: &Path,
        key: &str,
        attempt: Option<u32>,
        most_tokens: usize,
    ) -> Result<Comparison> {
        let mut briefed = Vec::new();
        let journal = Folder::of(self, &self.parse(manifest)?.path)?.journal();
        let state = Journal::replay(&journal, |record, state| {
            if let Fact::Noted { job, task, note: Note::Memory(then) } = record.fact
                && state[task].key() == key
                && let Some(open) = state.open_jobs().get(&job)
                && let Work::Agent { role: Role::Worker, attempt, .. } = open.work
            {
                briefed.push((attempt, state[task].node.clone(), then));
            }
        })?;
        if !state.is_empty() {
            session::find(&state, manifest, key)?;
        }
        let Some((attempt, node, then)) =
            briefed.iter().rfind(|it| attempt.is_none_or(|wanted| wanted == it.0))
        else {
            return Err(Error::Request(match briefed.last() {
                Some((last, ..)) => format!(
                    "that attempt at {key:?} has no recorded brief; the last that has one is {last}"
                ),
                None => format!(
                    "no worker on {key:?} has a recorded brief; `omac memory brief \"<task>\"` shows what memory has now"
                ),
            }));
        };
        let memory = self.memory()?;
        let start = Start { base: then.base.clone(), work: then.work.clone() };
        let now = memory.brief_worker(&mut memory.code(), node, start, most_tokens)?;
        let only = |one: &Recalled, other: &Recalled| {
            let all = one.records.iter().chain(&one.files);
            all.filter(|it| !other.records.contains(it) && !other.files.contains(it))
                .cloned()
                .collect()
        };
        let (added, dropped) = (only(&now, then), only(then, &now));
        Ok(Comparison {
            node_key: key.into(),
            attempt: *attempt,
            then: (**then).clone(),
            now,
            added,
            dropped,
        })
    }
}

/// The files that a worker starts from.
pub(super) struct Start {
    pub base: Oid,
    /// The commit of its earlier work, if it has any.
    pub work: Option<Oid>,
}

/// What one worker's brief leaves for the next.
pub(super) struct Code {
    index: Index,
    /// The files of the last base, which workers that start together share.
    landed: Tree,
}

impl Memory<'_> {
    pub(super) fn code(&self) -> Code {
        Code { index: self.index(), landed: Tree::default() }
    }

    pub(super) fn index(&self) -> Index {
        Index::open(&self.folder.join("index.db"))
    }

    /// The brief for a worker on `node`. Records are about what has landed, so the worker's own
    /// edits make none of them stale.
    pub(super) fn brief_worker(
        &self,
        Code { index, landed }: &mut Code,
        node: &Node,
        Start { base, work }: Start,
        most_tokens: usize,
    ) -> Result<Recalled> {
        let git = Git::new(self.project.repository()?);
        if landed.head.as_deref() != Some(&base) {
            *landed = git.tree_of(&base)?;
        }
        let tree = work.as_ref().map(|work| git.with_work(landed.clone(), work)).transpose()?;
        let files = (tree.as_ref().unwrap_or(landed), &Committed(&git, landed) as &dyn Files);
        let brief = self.brief(index, &git, &task_of(node), files, most_tokens)?;
        Ok(build!(Recalled {
            text: brief.to_string().into(),
            records: brief.records.into_iter().map(|it| it.id).collect(),
            files: brief.files.into_iter().map(|it| it.path).collect(),
            base,
            work,
        }))
    }

    fn brief(
        &self,
        index: &mut Index,
        git: &Git,
        task: &str,
        (tree, versions): (&Tree, &dyn Files),
        most_tokens: usize,
    ) -> Result<Brief> {
        let files = index.find(git, tree, task);
        let store = self.read()?;
        store.wait_at_most(PATIENCE)?;
        Ok(Brief::of(&files, &recall(&store, task, &files, tree, versions)?, most_tokens))
    }
}

/// A node as the text to search for.
fn task_of(node: &Node) -> String {
    let texts = [node.title.as_ref(), Some(&node.contract.objective), node.description.as_ref()];
    let mut texts: Vec<&str> = texts.into_iter().flatten().map(String::as_str).collect();
    texts.dedup();
    texts.join("\n")
}
