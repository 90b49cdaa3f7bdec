//! Writing to the terminal: data on stdout, everything else on stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use omac_runtime::text::{inert, inert_json};
use serde::Serialize;

/// How to print data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    Table,
    /// For programs
    Json,
}

impl Format {
    /// For what scripts read unasked: text on a terminal, and otherwise JSON.
    pub fn by_reader() -> Self {
        if io::stdout().is_terminal() { Self::Table } else { Self::Json }
    }

    /// Prints `data` as JSON, or the text that `table` makes of it.
    pub fn print<T: Serialize>(self, data: &T, table: impl FnOnce(&T) -> String) -> io::Result<()> {
        match self {
            Self::Json => json(data),
            Self::Table => text(&table(data)),
        }
    }
}

pub fn json(data: &impl Serialize) -> io::Result<()> {
    let json = inert_json(serde_json::to_string_pretty(data)?);
    write(|out| writeln!(out, "{json}"))
}

/// Prints text, which may hold agents' words, with nothing in it that a terminal would obey.
pub fn text(text: &str) -> io::Result<()> {
    let text = inert(text);
    write(|out| if text.trim().is_empty() { Ok(()) } else { writeln!(out, "{}", text.trim_end()) })
}

/// `data` as one line of JSON.
pub fn json_line(data: &impl Serialize) -> io::Result<String> {
    Ok(inert_json(serde_json::to_string(data)?))
}

/// Prints that line.
pub fn line(data: &impl Serialize) -> io::Result<()> {
    let line = json_line(data)?;
    write(|out| writeln!(out, "{line}"))
}

static UNREAD: AtomicBool = AtomicBool::new(false);

/// Whether the reader of stdout has been found to be gone.
pub fn is_unread() -> bool {
    UNREAD.load(Ordering::Relaxed)
}

/// A reader that has gone, as with `| head`, does not change the exit code.
pub fn write(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            UNREAD.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => result,
    }
}

/// Says something on stderr. A run goes on even if nobody is listening.
pub fn note(line: impl Display) {
    crate::screen::say(&format!("{line}\n"));
}

/// Left-aligned columns, two spaces apart. An empty cell is `-`.
pub fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let filled = |cell: String| if cell.is_empty() { "-".into() } else { cell };
    let rows = rows.into_iter().map(|row| row.map(filled));
    let rows: Vec<_> = std::iter::once(head.map(String::from)).chain(rows).collect();
    let width = |cell: &String| unicode_width::UnicodeWidthStr::width(cell.as_str());
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let mut text = String::new();
    for row in &rows {
        for (cell, full) in row.iter().zip(widths) {
            text.push_str(cell);
            text.extend(std::iter::repeat_n(' ', full + 2 - width(cell)));
        }
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
    text
}
