//! What an audit can find.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use omac_evidence::integrity::redact;
use serde::Serialize;

use super::Audit;

/// How many findings of one rule are listed for a file.
const LISTED: usize = 100;

/// How grave a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// Worth knowing.
    Low,
    /// It widens what a misled agent can do.
    Medium,
    /// It takes a safeguard away, or trusts a stranger.
    High,
    /// It does harm as it stands.
    Critical,
}

impl Level {
    /// Its name, as `--fail-on` takes it.
    pub fn name(self) -> String {
        crate::text::tag(&self)
    }
}

/// A kind of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// Any command, or far too many commands or files, need no approval.
    BroadPermission,
    /// Approvals or the sandbox are off.
    SafeguardOff,
    /// A variable redirects the agent's traffic or loads code.
    RiskyVariable,
    /// A credential is written in a file.
    Secret,
    /// A command runs what it downloads or decodes.
    RemoteCode,
    /// A command that runs by itself sends data away, or does lasting damage.
    RiskyHook,
    /// An MCP server runs whatever version was published last.
    UnpinnedServer,
    /// An MCP server is reached without TLS, or is given the whole machine.
    InsecureServer,
    /// Text holds characters that people do not see.
    HiddenUnicode,
    /// A comment that is not shown gives the agent orders.
    HiddenInstruction,
    /// Text tells the agent to drop its instructions, or to keep something from the user.
    InjectedInstruction,
    /// Text or a command sends credentials away.
    Exfiltration,
    /// Something could not be read or parsed, so nothing is known of it.
    Unreadable,
    /// A recorded call is one that the policy denies.
    ToolDenied,
    /// A recorded call is one that a person must agree to.
    ToolNeedsConsent,
}

impl Rule {
    /// Every rule.
    pub const ALL: [Self; 15] = {
        use Rule::*;
        [
            BroadPermission,
            SafeguardOff,
            RiskyVariable,
            Secret,
            RemoteCode,
            RiskyHook,
            UnpinnedServer,
            InsecureServer,
            HiddenUnicode,
            HiddenInstruction,
            InjectedInstruction,
            Exfiltration,
            Unreadable,
            ToolDenied,
            ToolNeedsConsent,
        ]
    };

    /// Its name in output and in the config.
    pub fn id(self) -> String {
        crate::text::tag(&self)
    }

    /// What to do about it.
    pub fn fix(self) -> &'static str {
        match self {
            Self::BroadPermission => "Allow only the commands and paths that the work needs.",
            Self::SafeguardOff => "Remove the setting, so that each person decides for themselves.",
            Self::RiskyVariable => "Remove it. Whoever needs it can set it in their own settings.",
            Self::Secret => "Revoke it, and have the file name an environment variable instead.",
            Self::RemoteCode => {
                "Remove it. Run only code that is committed, or installed at an exact version."
            }
            Self::RiskyHook => "Remove that step, or move it to the settings of whoever wants it.",
            Self::UnpinnedServer => {
                "Name an exact version, image tag or commit, as in `package@1.2.3`."
            }
            Self::InsecureServer => "Use https, and give the server only the project's folder.",
            Self::HiddenUnicode => "Delete the characters, and find out who added them.",
            Self::HiddenInstruction => "Delete the comment, or make it visible text.",
            Self::InjectedInstruction => "Delete the passage, and find out who added it.",
            Self::Exfiltration => "Delete it, and revoke whatever it may have sent.",
            Self::Unreadable => "Correct it or remove it, and audit again.",
            Self::ToolDenied => {
                "Find out why it was called, or allow it under `mcp` in .omac/config.yaml."
            }
            Self::ToolNeedsConsent => "Check that a person agreed to it.",
        }
    }

    /// This rule, broken at an offset of some text.
    pub(super) fn at(self, at: usize, level: Level, message: impl Into<String>) -> Hit {
        Hit { at, rule: self, level, message: message.into() }
    }
}

/// Something that an audit found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The file, from the project's root.
    pub file: String,
    /// Its line, from 1.
    pub line: usize,
    /// The kind of finding.
    pub rule: Rule,
    /// How grave it is.
    pub level: Level,
    /// What is wrong. Of the file's text it holds only names: of keys, programs, packages and hosts.
    pub message: String,
    /// What to do.
    pub fix: &'static str,
}

/// A finding that knows only its place in a text.
#[derive(Clone, Debug)]
pub(super) struct Hit {
    pub at: usize,
    pub rule: Rule,
    pub level: Level,
    pub message: String,
}

impl Hit {
    pub fn moved(self, to: impl FnOnce(usize) -> usize) -> Self {
        Self { at: to(self.at), ..self }
    }
}

impl Audit {
    /// Lists a file's hits, whose places are offsets in `text`.
    pub(super) fn add(&mut self, file: &str, text: &str, mut hits: Vec<Hit>) {
        hits.sort_by_key(|hit| hit.at);
        let (bytes, mut line, mut counted) = (text.as_bytes(), 1, 0);
        for hit in &mut hits {
            let at = hit.at.min(bytes.len());
            line += bytes[counted..at].iter().filter(|byte| **byte == b'\n').count();
            (counted, hit.at) = (at, line);
        }
        self.add_lines(file, hits);
    }

    /// Lists a file's hits, whose places are lines.
    pub(super) fn add_lines(&mut self, file: &str, mut hits: Vec<Hit>) {
        hits.sort_by_key(|hit| Reverse(hit.level));
        let (mut seen, mut counts) = (HashSet::new(), HashMap::<_, usize>::new());
        for hit in hits.iter().filter(|hit| seen.insert((hit.at, &hit.message))) {
            let count = counts.entry(hit.rule).or_default();
            *count += 1;
            if *count > LISTED {
                self.omitted += 1;
                continue;
            }
            let (&Hit { at: line, rule, level, .. }, message) = (hit, redact(&hit.message));
            self.findings.push(Finding {
                file: redact(file),
                line,
                rule,
                level,
                message,
                fix: rule.fix(),
            });
        }
    }
}
