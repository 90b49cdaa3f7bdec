//! Text from users and agents, made safe for a terminal and for a shell.

use std::fmt::Write;

use omac_core::evidence::report::{plain, reorders};

/// `text` with nothing in it that a terminal would obey. What it quotes cannot hide the words
/// before it.
pub fn inert(text: &str) -> String {
    escaped(plain(&text.replace("\r\n", "\n").replace('\r', " ")), reorders)
}

/// The same JSON, with escapes also for what JSON allows in a string and a terminal would obey.
pub fn inert_json(json: String) -> String {
    escaped(json, |c| matches!(c, '\u{7f}'..='\u{9f}') || reorders(c))
}

fn escaped(text: String, picks: impl Fn(char) -> bool) -> String {
    if !text.contains(&picks) {
        return text;
    }
    text.chars().fold(String::new(), |mut all, c| {
        let _ = if picks(c) { write!(all, "\\u{:04x}", u32::from(c)) } else { all.write_char(c) };
        all
    })
}

/// `word` for a POSIX shell, on one line that can be shown and copied as it is.
pub fn quoted(word: &str) -> String {
    if !word.contains(|c: char| c.is_control() || reorders(c)) {
        return shlex::try_quote(word).unwrap_or_default().into();
    }
    let spelled = word.bytes().map(|byte| match byte {
        _ if byte.is_ascii_alphanumeric() || b"./_".contains(&byte) => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"$(printf '{}')\"", spelled.collect::<String>())
}

/// `path` as an argument that no command takes for a flag.
pub(crate) fn operand(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    if path.starts_with('-') { format!("./{path}") } else { path.into() }
}

/// What to call `command`. An acceptance flow's is mostly omac's own text, so it goes by its name.
pub fn label(command: &str) -> &str {
    omac_manifest::Flow::label_of(command).unwrap_or(command.trim())
}

/// A length of time, to two units at most.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..10 => format!("{seconds:.1} s"),
        whole @ 10..60 => format!("{whole} s"),
        whole @ 60..3600 => format!("{} min {:02} s", whole / 60, whole % 60),
        whole => format!("{} h {:02} min", whole / 3600, whole / 60 % 60),
    }
}

/// The name that a value of an enum has in JSON.
pub(crate) fn tag(value: &impl serde::Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        Ok(serde_json::Value::Object(one)) => one.into_iter().map(|(name, _)| name).collect(),
        _ => String::new(),
    }
}
