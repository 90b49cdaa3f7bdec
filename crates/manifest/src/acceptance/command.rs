//! A flow's scripts, as one shell command.

use std::fmt::Write;

use super::Flow;

const PREFIX: &str = "# acceptance flow ";

/// `action NAME SCRIPT` gives the script a shell of its own, through a pipe since an argument's
/// length is limited. Under `set -e`, bash also says at which line it stopped.
const RUNNER: &str = r#"
explain='case $- in *e*) printf "%s: line %s failed: %.200s\n" "$0" $LINENO "$BASH_COMMAND" >&2; esac'
start='[ -z "$BASH" ] || trap "$1" ERR; shift; omac_script=$(command -p cat) && eval "$omac_script"'
action() {
    printf '%s\n' "$2" | "${BASH:-/bin/sh}" -c "$start" "$1" "$explain" && return
    printf '\nAction %s failed with exit code %s.\n' "$1" "$?" >&2
    exit 1
}
"#;

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Flow {
    /// The command that runs its actions' `run` scripts in order until one fails, if it has any.
    pub fn command(&self) -> Option<String> {
        let mut scripts =
            self.actions.iter().filter_map(|it| Some((&it.id, it.run.as_ref()?))).peekable();
        scripts.peek()?;
        let mut command = format!("{PREFIX}{}\n{RUNNER}", self.id.escape_debug());
        for (id, script) in scripts {
            let name = id.replace(char::is_control, " ");
            let _ = writeln!(command, "action {} {}", quoted(&name), quoted(script));
        }
        Some(command)
    }

    /// A few words that stand for `command`, if it is a flow's.
    pub fn label_of(command: &str) -> Option<&str> {
        let (first, rest) = command.split_once('\n')?;
        (first.starts_with(PREFIX) && rest.starts_with(RUNNER)).then(|| &first[2..])
    }
}
