//! Keeping a board at the bottom of the terminal, under whatever else is said.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::render::board::Canvas;

/// What is on the screen, and whose it is.
struct Screen {
    /// It rises whenever a board is opened or closed, which ends the one before.
    turn: u64,
    is_open: bool,
    lines: Vec<String>,
}

static SCREEN: Mutex<Screen> = Mutex::new(Screen { turn: 0, is_open: false, lines: Vec::new() });

fn screen() -> MutexGuard<'static, Screen> {
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The terminal that stderr is, if it can show a board.
pub fn canvas() -> Option<Canvas> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|it| it == "dumb");
    if is_dumb || !io::stderr().is_terminal() {
        return None;
    }
    let size = terminal_size::terminal_size_of(io::stderr());
    let (width, height) =
        size.map_or((80, 24), |(width, height)| (width.0.into(), height.0.into()));
    let colour = std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    Some(Canvas { width, height, colour })
}

impl Screen {
    /// Writes `above` in place of the board, and then `lines` as the board, all at once.
    fn write(&mut self, above: &str, lines: Vec<String>) {
        // Lines are overwritten and not cleared first, so that nothing flickers.
        let mut text = match self.lines.len() {
            0 => String::new(),
            shown if above.is_empty() => format!("\r\x1b[{shown}A"),
            shown => format!("\r\x1b[{shown}A\x1b[J"),
        };
        text += above;
        text.extend(lines.iter().map(|line| format!("{line}\x1b[K\n")));
        text.extend((!self.lines.is_empty()).then_some("\x1b[J"));
        // A run goes on even if nobody is listening.
        let _ = io::stderr().write_all(text.as_bytes());
        self.lines = lines;
    }
}

/// Writes whole lines on stderr, above the board if there is one.
pub fn say(text: &str) {
    let mut screen = screen();
    let lines = screen.lines.clone();
    screen.write(text, lines);
}

/// Makes room for a board, in place of any other. Gives its turn.
pub fn open() -> u64 {
    let mut screen = screen();
    (screen.turn, screen.is_open) = (screen.turn + 1, true);
    screen.turn
}

/// Whether a board is showing what goes on.
pub fn is_open() -> bool {
    screen().is_open
}

/// Shows `lines` as the board, and says whether it is still that one's turn.
pub fn draw(turn: u64, lines: Vec<String>) -> bool {
    let mut screen = screen();
    if screen.turn == turn && screen.lines != lines {
        screen.write("", lines);
    }
    screen.turn == turn
}

/// Takes the board away.
pub fn close() {
    let mut screen = screen();
    (screen.turn, screen.is_open) = (screen.turn + 1, false);
    screen.write("", Vec::new());
}
