//! A log file that keeps the head and the tail of any amount of output, masked.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::mask::Secrets;

const HEAD: usize = 2 << 20;
const TAIL: usize = 6 << 20;

/// The head is written as it comes. The tail waits in memory and is masked at the end, so output
/// that is cut costs next to nothing.
pub(super) struct Log<'a> {
    file: File,
    secrets: &'a Secrets,
    reach: usize,
    /// Bytes that are not written yet, after `context` bytes that are written or cut and are kept
    /// only to recognise a secret that starts in them.
    waiting: VecDeque<u8>,
    context: usize,
    written: usize,
    cut: u64,
}

impl<'a> Log<'a> {
    pub fn create(path: &Path, secrets: &'a Secrets) -> io::Result<Self> {
        let (file, reach) = (File::create(path)?, secrets.reach());
        Ok(Self { file, secrets, reach, waiting: VecDeque::new(), context: 0, written: 0, cut: 0 })
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.waiting.extend(bytes);
        if self.written < HEAD {
            let whole_lines = ends_line(bytes.last().copied().unwrap_or_default());
            let held = if whole_lines { 0 } else { self.reach };
            let end = self.waiting.len().saturating_sub(held).max(self.context);
            self.write_to(end);
            self.pass(end, if whole_lines { 0 } else { self.reach });
        } else if self.waiting.len() - self.context > TAIL {
            let end = self.waiting.len() - TAIL;
            self.cut += (end - self.context) as u64;
            self.pass(end, self.reach);
        }
    }

    pub fn finish(mut self) {
        if self.cut > 0 {
            self.append(format!("\n[omac cut {} bytes of output here]\n", self.cut).as_bytes());
        }
        self.write_to(self.waiting.len());
    }

    fn write_to(&mut self, end: usize) {
        let masked = self.secrets.mask_part(self.waiting.make_contiguous(), self.context..end);
        self.append(&masked);
        self.written += end - self.context;
    }

    /// Moves on to `end`, keeping up to `context` bytes before it.
    fn pass(&mut self, end: usize, context: usize) {
        self.context = context.min(end);
        self.waiting.drain(..end - self.context);
    }

    fn append(&mut self, bytes: &[u8]) {
        // A full disk costs the log, not the command.
        let _ = self.file.write_all(bytes);
    }
}

pub(super) fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
