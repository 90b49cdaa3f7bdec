//! A policy as arguments for macOS's `sandbox-exec`.

use std::ffi::OsString;
use std::path::Path;

use super::policy::{Access, Policy};

/// In a profile the last rule that matches holds.
const START: &str = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty"))
(allow file-write* (literal "/dev/ptmx") (literal "/dev/dtracehelper"))
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
"#;

const NO_NETWORK: &str = r#"(deny network*)
(allow network* (local unix-socket) (remote unix-socket))
(deny network-outbound (literal "/private/var/run/mDNSResponder"))
"#;

pub(super) fn wrapper(policy: &Policy, network: bool) -> Vec<OsString> {
    let mut profile = format!("{START}{}", if network { "" } else { NO_NETWORK });
    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    // Paths go in as parameters, so that none is ever read as part of the profile.
    let mut rule = |action: &str, filter: &str, path: &Path| {
        let name = format!("P{}", words.len() / 2);
        profile.push_str(&format!("({action} ({filter} (param \"{name}\")))\n"));
        let mut definition = OsString::from(format!("{name}="));
        definition.push(path);
        words.extend(["-D".into(), definition]);
    };
    for (path, access) in policy.rules() {
        let action = match access {
            Access::Write => "allow file-write*",
            Access::Read => "deny file-write*",
            Access::Hidden => "deny file-read* file-write*",
        };
        rule(action, "subpath", path);
    }
    policy.folders_to_pin().for_each(|folder| rule("deny file-write-unlink", "literal", folder));
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_rules_follow_outer_ones_and_paths_stay_out_of_the_profile() {
        let path = |text: &str| OsString::from(text);
        let policy = Policy::from(vec![
            (path("/w/repo\")"), Access::Read),
            (path("/w"), Access::Write),
            (path("/key"), Access::Hidden),
        ]);
        let words = wrapper(&policy, true);
        let defined: Vec<_> = words[1..9].iter().skip(1).step_by(2).collect();
        assert_eq!(defined, ["P0=/key", "P1=/w", "P2=/w/repo\")", "P3=/w"]);
        let rules = words[10].to_str().unwrap().strip_prefix(START).unwrap();
        assert_eq!(
            rules.lines().collect::<Vec<_>>(),
            [
                r#"(deny file-read* file-write* (subpath (param "P0")))"#,
                r#"(allow file-write* (subpath (param "P1")))"#,
                r#"(deny file-write* (subpath (param "P2")))"#,
                r#"(deny file-write-unlink (literal (param "P3")))"#,
            ]
        );
    }
}
