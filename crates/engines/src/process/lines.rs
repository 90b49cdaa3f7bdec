//! A command's standard output, line by line, as it is written.

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;

/// One line, without its `\n`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// At most [`Lines::MAX_LENGTH`] raw bytes.
    pub bytes: Vec<u8>,
    /// Whether the line was longer and its end was dropped.
    pub cut: bool,
}

/// The stream that [`Command::stdout_lines`](super::Command::stdout_lines) returns.
#[derive(Debug)]
pub struct Lines {
    reader: BufReader<pipe::Receiver>,
    line: Line,
}

impl Lines {
    /// The most that is kept of one line.
    pub const MAX_LENGTH: usize = 16 << 20;

    pub(super) fn new(pipe: pipe::Receiver) -> Self {
        Self { reader: BufReader::with_capacity(64 << 10, pipe), line: Line::default() }
    }

    /// The next line, or `None` once the command has ended. Nothing is lost if the future is
    /// dropped, so it can be a branch of `select!`.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let buffer = self.reader.fill_buf().await.unwrap_or_default();
            if buffer.is_empty() {
                return Some(std::mem::take(&mut self.line)).filter(|line| !line.bytes.is_empty());
            }
            let newline = memchr::memchr(b'\n', buffer);
            let length = newline.unwrap_or(buffer.len());
            let kept = length.min(Self::MAX_LENGTH - self.line.bytes.len());
            self.line.bytes.extend_from_slice(&buffer[..kept]);
            self.line.cut |= kept < length;
            self.reader.consume(length + usize::from(newline.is_some()));
            if newline.is_some() {
                return Some(std::mem::take(&mut self.line));
            }
        }
    }
}
