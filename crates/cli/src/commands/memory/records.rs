//! `omac memory search`, `add`, `approve` and `forget`.

use std::io::Read;
use std::path::PathBuf;

use omac_core::build;
use omac_memory::{Kind, Query, Record};
use omac_runtime::memory::{Author, Lesson, Memory, RecordView, Results};
use serde_json::json;

use crate::exit::{Exit, Outcome};
use crate::output::Format;
use crate::render::memory as render;

#[derive(Debug, clap::Args)]
pub struct Search {
    /// A task, a pasted error or a question; `-` reads it from stdin. With none, the newest records are listed
    #[arg(allow_hyphen_values = true, required_unless_present_any = ["kind", "path", "unapproved"])]
    text: Option<String>,
    /// Only records of this kind, such as failed_approach, decision or gotcha. May be repeated
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Only records about this file or folder
    #[arg(long)]
    path: Option<PathBuf>,
    /// Only records that wait for approval
    #[arg(long)]
    unapproved: bool,
    /// The most results
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Debug, clap::Args)]
pub struct Add {
    /// What to remember; `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// One line [default: the text's first]
    #[arg(long)]
    title: Option<String>,
    /// Its kind, such as failed_approach, decision or invariant
    #[arg(long, default_value = "gotcha")]
    kind: String,
    /// A file or folder that it is about. It goes stale when such a file changes. May be repeated
    #[arg(long)]
    path: Vec<PathBuf>,
    /// Another word to find it by. May be repeated
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

#[derive(Debug, clap::Args)]
pub struct Ids {
    /// The records' ids, as `search` shows them
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// How to print
    #[arg(long, default_value = "table")]
    output: Format,
}

impl Search {
    pub fn run(self, memory: &Memory<'_>) -> Outcome {
        let text = given(self.text.unwrap_or_default())?;
        let kinds = self.kind.iter().map(|it| kind(it)).collect::<Outcome<Vec<_>>>()?;
        let path = self.path.map(|path| memory.path_of(&path)).transpose()?;
        let mut query = Query::new(&text);
        (query.kinds, query.path, query.limit) = (&kinds, path.as_deref(), self.limit);
        query.unapproved = self.unapproved;
        self.output.print(&Results::from(memory.search(&query)?), render::results)?;
        Ok(Exit::Done)
    }
}

impl Add {
    pub fn run(self, memory: &Memory<'_>) -> Outcome {
        let Self { text, title, kind: name, path: paths, tag: tags, output } = self;
        let lesson =
            build!(Lesson { kind: Some(kind(&name)?), text: given(text)?, title, paths, tags });
        output.print(&memory.add(&lesson, Author::of_process())?, render::added)?;
        Ok(Exit::Done)
    }
}

impl Ids {
    pub fn approve(self, memory: &Memory<'_>) -> Outcome {
        self.print("Approved", &memory.approve(&self.ids, Author::of_process())?)
    }

    pub fn forget(self, memory: &Memory<'_>) -> Outcome {
        self.print("Forgot", &memory.forget(&self.ids, Author::of_process())?)
    }

    fn print(&self, verb: &str, records: &[RecordView]) -> Outcome {
        let line = |it: &RecordView| format!("{verb} {}: {}\n", it.id, render::line(&it.title));
        self.output.print(&json!({"records": records}), |_| records.iter().map(line).collect())?;
        Ok(Exit::Done)
    }
}

fn kind(name: &str) -> Outcome<Kind> {
    Ok(name.parse().map_err(omac_runtime::Error::Memory)?)
}

/// `text`, or what is on stdin if that is `-`.
pub(super) fn given(text: String) -> Outcome<String> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(16 * Record::BYTES as u64).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}
