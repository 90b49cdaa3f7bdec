//! The project's own commands for opening, checking and merging a pull request.

use std::path::PathBuf;
use std::time::Duration;

use omac_core::{AdvanceJob, JobId, RequestJob, Standing, build};
use omac_evidence::report::{self, WINDOW_BYTES};
use omac_evidence::{CheckResult, Oid};

use super::body::Text;
use super::look::Subject;
use super::watch::{RAISE_LIMIT, Verdict};
use super::{Forge, ForgeError, Result};
use crate::Stop;
use crate::git::{AtPath, files, without_credentials};
use crate::process::{Command, Ending, Exit, Kind, Record};

const OPEN_LIMIT: Duration = Duration::from_secs(300);
/// A command gets this long even at the end of a wait.
const LEAST_LIMIT: Duration = Duration::from_secs(5);

/// Each placeholder, and the variable that has its value.
const PLACEHOLDERS: [(&str, &str); 5] = [
    ("{pr_url}", "OMAC_PR_URL"),
    ("{branch}", "OMAC_PR_BRANCH"),
    ("{base}", "OMAC_PR_BASE"),
    ("{commit}", "OMAC_PR_COMMIT"),
    ("{body_file}", "OMAC_PR_BODY_FILE"),
];

/// One run of one of the commands.
struct Call<'a> {
    job: JobId,
    /// Its key in the config.
    key: &'static str,
    script: &'a str,
    limit: Duration,
}

impl Forge {
    /// Gives the request's URL.
    pub(super) async fn open_by_command(
        &self,
        job: &RequestJob,
        branch: &str,
        commit: &Oid,
        text: &Text,
    ) -> Result<String> {
        let script = self.config().landing.open_command.as_deref().unwrap_or_default();
        let call = Call { job: job.id, key: "landing.open_command", script, limit: OPEN_LIMIT };
        let record = self.record(&call);
        let body = record.with_file_name("body.md");
        files::private_folder(&record)?;
        std::fs::write(&body, &text.body).at(&body)?;
        let variables = [
            ("OMAC_PR_BRANCH", branch),
            ("OMAC_PR_BASE", &job.target.branch),
            ("OMAC_PR_COMMIT", commit),
            ("OMAC_PR_TITLE", &text.title),
            ("OMAC_PR_BODY_FILE", &body.to_string_lossy()),
        ];
        let (exit, tail) = self.run(&call, &variables).await?;
        let printed = std::fs::read(Record::new(record).stdout()).unwrap_or_default();
        let printed = report::plain(&String::from_utf8_lossy(&printed));
        let url = printed.split_whitespace().rfind(|word| word.contains("://"));
        let how = match url {
            Some(url) if exit.success() => return Ok(without_credentials(url)),
            None if exit.success() => "printed no URL".into(),
            _ => exit.ending.to_string(),
        };
        Err(ForgeError::Refused(format!(
            "`landing.open_command` {how}; correct it, then run again. Its output ends:\n{tail}"
        )))
    }

    pub(super) async fn check_by_command(
        &self,
        job: &RequestJob,
        subject: &Subject,
        script: &str,
        limit: Duration,
    ) -> Result<Verdict> {
        let call = Call { job: job.id, key: "ci.check_command", script, limit };
        let (exit, tail) = self.run(&call, &variables(subject)).await?;
        let is_pending = |code| self.config().ci.pending_exit_code == u32::try_from(code).ok();
        let waiting = Verdict::Waiting(format!("`{}`", call.key), RAISE_LIMIT);
        Ok(match exit.ending {
            Ending::Exited(0) => Verdict::Passed,
            Ending::Exited(code) if is_pending(code) => waiting,
            Ending::TimedOut => waiting,
            // The shell could not run it, or something killed it. No worker can mend that.
            Ending::Exited(126 | 127) | Ending::Signalled(_) | Ending::Idle | Ending::Stopped => {
                Verdict::Ended(Standing::Stuck(format!(
                    "`{}` {}; correct it, then run again. Its output ends:\n{tail}",
                    call.key, exit.ending
                )))
            }
            Ending::Exited(code) => Verdict::Ended(Standing::Failed(vec![build!(CheckResult {
                command: call.key.into(),
                exit_code: Some(code),
                millis: exit.duration.as_millis() as u64,
                tail
            })])),
        })
    }

    pub(super) async fn merge_by_command(
        &self,
        job: &AdvanceJob,
        subject: &Subject,
        script: &str,
        limit: Duration,
    ) -> Result<()> {
        let call = Call { job: job.id, key: "merge.command", script, limit };
        match self.run(&call, &variables(subject)).await? {
            (exit, _) if exit.success() => Ok(()),
            (exit, tail) => Err(ForgeError::Refused(format!(
                "`{}` {}. Its output ends:\n{tail}",
                call.key, exit.ending
            ))),
        }
    }

    fn record(&self, call: &Call<'_>) -> PathBuf {
        self.0.options.state_dir.join("jobs").join(call.job.to_string()).join(call.key)
    }

    /// Gives how it ended, and the useful end of its output. Dropping the future ends it.
    async fn run(&self, call: &Call<'_>, variables: &[(&str, &str)]) -> Result<(Exit, String)> {
        let (options, record) = (&self.0.options, self.record(call));
        let command = Command::shell(
            Kind::Setup,
            with_variables(call.script),
            options.repository.work_tree(),
            &record,
        );
        let command = variables.iter().fold(command, |it, (name, value)| it.env(name, value));
        let exit = options
            .supervisor
            .run(command.limit(call.limit.max(LEAST_LIMIT)), &Stop::new())
            .await?;
        let output = Record::new(record).tail(WINDOW_BYTES as u64)?;
        Ok((exit, without_credentials(&report::tail(output.as_bytes()))))
    }
}

fn variables(Subject { request, target }: &Subject) -> [(&'static str, &str); 4] {
    [
        ("OMAC_PR_URL", &request.url),
        ("OMAC_PR_BRANCH", &request.branch),
        ("OMAC_PR_BASE", &target.branch),
        ("OMAC_PR_COMMIT", &request.head),
    ]
}

/// `script` with each placeholder turned into a variable, so that the shell never parses a value.
/// `${X+"$X"}` is one word both inside double quotes and outside, so only single quotes matter.
fn with_variables(script: &str) -> String {
    let (mut result, mut rest, mut quote) = (String::new(), script, None);
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if let Some((word, name)) = PLACEHOLDERS.iter().find(|it| rest.starts_with(it.0))
            // `${base}` is the user's own variable.
            && !result.ends_with('$')
        {
            let gap = if quote == Some('\'') { "'" } else { "" };
            result += &format!("{gap}${{{name}+\"${name}\"}}{gap}");
            rest = &rest[word.len()..];
            continue;
        }
        match (quote, next) {
            (Some(open), _) if open == next => quote = None,
            (None, '\'' | '"') => quote = Some(next),
            (None | Some('"'), '\\') => {
                length += rest[1..].chars().next().map_or(0, char::len_utf8)
            }
            _ => {}
        }
        result += &rest[..length];
        rest = &rest[length..];
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Environment, Plain};

    #[test]
    fn a_value_is_one_word_however_its_placeholder_is_quoted() {
        let value = "https://example.com/1?a=b&c=$(echo d) `echo e`;'f' \"g\" *";
        let script = r#"base=x; printf '%s\n' {pr_url} "{pr_url}" '{pr_url}' "it's {pr_url}" \'{pr_url} \
            'a "{pr_url}"' "$(printf %s {pr_url})" ${base}"#;
        let expected = format!(
            "{value}\n{value}\n{value}\nit's {value}\n'{value}\na \"{value}\"\n{value}\nx\n"
        );
        for shell in ["sh", "bash"] {
            let run = Plain::new(shell, &Environment::inherit(&[])).env("OMAC_PR_URL", value);
            let printed = run.args(["-c", &with_variables(script)]).run().unwrap().stdout;
            assert_eq!(String::from_utf8_lossy(&printed), expected, "{shell}");
        }
    }
}
