//! The live board, as lines that fit a terminal.

use std::time::Duration;

use omac_runtime::text::{duration, inert};
use omac_runtime::view::{Active, Glance};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The lines that are not rows: a rule, what is left out, progress and spend.
const FRAME: usize = 4;
const BAR: usize = 20;
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const CYAN: &str = "36";

/// The room that there is.
#[derive(Clone, Copy, Debug)]
pub struct Canvas {
    pub width: usize,
    pub height: usize,
    pub colour: bool,
}

impl Canvas {
    /// How many rows fit. A third of the screen is left for what scrolls by above.
    pub fn rows(self) -> usize {
        (self.height * 2 / 3).saturating_sub(FRAME).max(1)
    }

    /// Pieces with their colours as one line, cut short of the last column, where it would wrap.
    fn line(self, pieces: &[(&str, &str)]) -> String {
        let (mut line, mut room) = (String::new(), self.width.saturating_sub(1));
        for &(text, colour) in pieces {
            let text = cut(text, room);
            room -= text.width().min(room);
            match self.colour && !colour.is_empty() && !text.trim().is_empty() {
                true => line += &format!("\x1b[{colour}m{text}\x1b[0m"),
                false => line += &text,
            }
        }
        line.trim_end().into()
    }
}

/// Someone's words as one inert line, of no more than any terminal has room for.
fn one_line(text: &str) -> String {
    inert(&String::from_iter(text.trim().chars().take(2000))).replace(['\n', '\t'], " ")
}

/// `text` in at most `width` columns.
fn cut(text: &str, width: usize) -> String {
    // Terminals disagree about joined characters, so each is counted by itself.
    let columns = |c: char| if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(1) };
    if text.chars().map(columns).sum::<usize>() <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += columns(*c);
        used < width
    };
    text.chars().take_while(fits).chain((width > 0).then_some('…')).collect()
}

fn cell(text: &str, width: usize) -> String {
    let text = cut(&one_line(text), width);
    format!("{text}{}", " ".repeat((width + 2).saturating_sub(text.width())))
}

fn key(row: &Active) -> &str {
    row.key.as_deref().unwrap_or("(all)")
}

fn agent(row: &Active) -> String {
    let again = if row.attempt > 1 { format!(" #{}", row.attempt) } else { String::new() };
    row.agent.as_ref().map(|agent| format!("{agent}{again}")).unwrap_or_default()
}

fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}", seconds / 3600, seconds / 60 % 60),
    }
}

/// The board. `left` is how long the delivery should still take, if that is known.
pub fn lines(glance: &Glance, left: Option<Duration>, canvas: Canvas) -> Vec<String> {
    // However much is running, what needs a person has up to half of the rows.
    let stuck = glance.rows.iter().filter(|row| row.needs_person).count();
    let others = canvas.rows().saturating_sub(stuck.min(canvas.rows().div_ceil(2)));
    let mut counted = 0;
    let fits = |row: &&Active| {
        counted += usize::from(!row.needs_person);
        row.needs_person || counted <= others
    };
    let rows = Vec::from_iter(glance.rows.iter().filter(fits).take(canvas.rows()));
    let widest = |of: &dyn Fn(&Active) -> usize| rows.iter().map(|row| of(row)).max().unwrap_or(0);
    let keys = widest(&|row| key(row).width()).min(canvas.width / 4);
    let agents = widest(&|row| agent(row).width()).clamp(3, (canvas.width / 6).max(3));

    let mut lines = vec![canvas.line(&[(&"─".repeat(canvas.width.saturating_sub(1)), DIM)])];
    lines.extend(rows.iter().map(|row| {
        let colour = match row.stage {
            "needs you" => RED,
            "held" => YELLOW,
            _ if row.elapsed.is_some() => CYAN,
            _ => DIM,
        };
        let job = row.elapsed.map(|it| format!("{}{:>5}  ", cell(&agent(row), agents), clock(it)));
        canvas.line(&[
            (&cell(key(row), keys), ""),
            (&cell(row.stage, 11), colour),
            (&job.unwrap_or_default(), ""),
            (&one_line(&row.activity), if row.needs_person { "" } else { DIM }),
        ])
    }));
    if let more @ 1.. = glance.rows.len() - rows.len() {
        lines.push(canvas.line(&[(&format!("and {more} more"), DIM)]));
    }
    lines.extend(progress(glance, canvas));
    let outlook = Vec::from_iter(spend(glance).into_iter().chain(end(glance, left))).join(" · ");
    lines.extend((!outlook.is_empty()).then(|| canvas.line(&[(&outlook, "")])));
    lines
}

/// A plan that is being written has no nodes yet.
fn progress(Glance { counts, .. }: &Glance, canvas: Canvas) -> Option<String> {
    let filled = ((counts.done + counts.abandoned) * BAR).checked_div(counts.total)?;
    let part = |count: usize, what: &str| {
        if count > 0 { format!(" · {count} {what}") } else { String::new() }
    };
    Some(canvas.line(&[
        (&"█".repeat(filled), GREEN),
        (&"░".repeat(BAR - filled), DIM),
        (&format!(" {} of {} done", counts.done, counts.total), ""),
        (&part(counts.running, "running"), ""),
        (&part(counts.blocked, "blocked"), RED),
        (&part(counts.abandoned, "abandoned"), ""),
    ]))
}

fn spend(Glance { usage, caps, .. }: &Glance) -> Vec<String> {
    let of = |cap: Option<String>| cap.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let cost = usage.cost_usd.or(caps.cost_usd.and(Some(0.0)));
    let cost = cost
        .map(|usd| format!("${usd:.2}{} spent", of(caps.cost_usd.map(|cap| format!("${cap:.2}")))));
    let counts_tokens = caps.tokens.is_some() || (cost.is_none() && usage.tokens() > 0);
    let tokens =
        || format!("{}{} tokens", usage.tokens(), of(caps.tokens.map(|cap| cap.to_string())));
    cost.into_iter().chain(counts_tokens.then(tokens)).collect()
}

fn roughly(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..90 => format!("{} s", seconds.max(1)),
        seconds @ 90..3570 => format!("{} min", (seconds + 30) / 60),
        _ => duration(time.as_secs_f64()),
    }
}

fn end(glance: &Glance, left: Option<Duration>) -> Option<String> {
    let counts = glance.counts;
    Some(match left {
        _ if counts.converged => "complete".into(),
        _ if !glance.is_running => "not running".into(),
        Some(left) if glance.rows.iter().any(|row| row.needs_person) => {
            format!("about {} left, once you have decided", roughly(left))
        }
        Some(left) => format!("about {} left", roughly(left)),
        None if counts.done + counts.abandoned < counts.total => {
            "no estimate of the end yet".into()
        }
        None => return None,
    })
}

#[cfg(test)]
mod tests {
    use omac_core::evidence::Usage;
    use omac_core::{Caps, build};

    use super::*;

    const SMALL: Canvas = Canvas { width: 80, height: 24, colour: false };

    fn running(key: &str, stage: &'static str, agent: &str, activity: &str) -> Active {
        let agent = Some(agent.into()).filter(|it: &std::sync::Arc<str>| !it.is_empty());
        let (key, elapsed) = (Some(key.into()), Some(Duration::from_secs(134)));
        build!(Active { key, stage, agent, attempt: 1, elapsed, activity: activity.into() })
    }

    fn glance(total: usize, mut rows: Vec<Active>) -> Glance {
        let mut glance = build!(Glance { is_running: true });
        let counts = &mut glance.counts;
        (counts.total, counts.done, counts.running, counts.blocked) =
            (total, total / 4, rows.len(), 1);
        let activity =
            "`cargo test docs` failed (exit 101), and no rework is left (retry.ci allowed 3)"
                .into();
        rows.push(build!(Active {
            key: Some("docs".into()),
            stage: "needs you",
            needs_person: true,
            activity
        }));
        let usage = build!(Usage { cost_usd: Some(1.239) });
        build!(Glance {
            rows,
            usage,
            caps: build!(Caps { cost_usd: Some(20.0), tokens: None }),
            ..glance
        })
    }

    fn drawn(glance: &Glance, canvas: Canvas) -> String {
        lines(glance, Some(Duration::from_secs(840)), canvas).join("\n")
    }

    fn five() -> Glance {
        glance(
            5,
            vec![
                build!(Active {
                    attempt: 2,
                    ..running("parser", "working", "ada", "Bash: cargo test parser")
                }),
                running("flag", "reviewing", "bob", "Read: src/cli.rs"),
                running("errors", "checking", "", "test result: ok. 12 passed"),
            ],
        )
    }

    #[test]
    fn five_nodes() {
        insta::assert_snapshot!(drawn(&five(), SMALL));
    }

    #[test]
    fn in_colour() {
        insta::assert_snapshot!(
            drawn(&five(), Canvas { colour: true, ..SMALL }).replace('\x1b', "^")
        );
    }

    #[test]
    fn a_thousand_nodes_leave_room_for_what_needs_a_person() {
        let rows =
            (0..64).map(|n| running(&format!("node-{n}"), "working", "ada", "Edit: src/lib.rs"));
        insta::assert_snapshot!(drawn(&glance(1000, rows.collect()), SMALL));
    }

    #[test]
    fn no_text_escapes_or_wraps_at_any_size() {
        let hostile = "\x1b[2J\x1b]0;title\x07\r\n\u{9b}31m\u{202e}宽宽宽\t".repeat(30);
        let glance = glance(3, vec![running(&hostile, "working", &hostile, &hostile)]);
        for (width, height) in [(0, 0), (1, 1), (20, 5), (80, 24), (300, 90)] {
            for line in lines(&glance, None, Canvas { width, height, colour: false }) {
                assert!(line.width() < width.max(1), "{line}");
                assert!(!line.contains(|c: char| c.is_control() || c == '\u{202e}'), "{line:?}");
            }
        }
    }
}
