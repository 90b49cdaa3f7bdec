//! Joining how a process ended with what its agent said.

use omac_core::{AgentEnd, AgentJob, AgentRun, Role};
use omac_evidence::report;
use omac_manifest::{AgentConfig, Prices, Runtime, build};

use super::answer::Answer;
use super::runtime::{Outcome, Scene, Seen, Spend, recite};
use super::{AgentError, Place, text};
use crate::process::{Ending, Environment, Record};

const REASON_CHARS: usize = 600;

/// The run of a `command` agent.
pub(super) fn of_command(
    job: &AgentJob,
    place: &Place,
    prices: Option<Prices>,
    ending: Ending,
) -> Result<AgentRun, AgentError> {
    let answer = Answer::read(job, &place.result_file());
    let end = match (ending, answer.end) {
        (Ending::Stopped, _) => AgentEnd::Interrupted,
        // `omac work block` exits 20, and a script that ends with it does too.
        (Ending::Exited(0), end) | (_, end @ AgentEnd::Blocked { .. }) => end,
        _ => {
            let tail = report::tail(output(place)?.as_bytes());
            AgentEnd::Failed { reason: ending.to_string(), tail }
        }
    };
    let usage = answer.usage.map(|usage| {
        let (input, output) = (usage.input_tokens, usage.output_tokens);
        Spend { input, cached: 0, output, cost_usd: usage.cost_usd }.priced(prices)
    });
    Ok(build!(AgentRun { usage, ..end.into() }))
}

/// The run of an agent that has a runtime. Its stream counts for more than its exit code.
pub(super) fn of_runtime(
    scene: &Scene<'_>,
    ending: Ending,
    seen: &Seen,
) -> Result<AgentRun, AgentError> {
    let tidy = |said: &str| text::line(said, scene.environment, REASON_CHARS);
    let end = match (&seen.outcome, ending) {
        (Some(Outcome::Done), _) => answered(scene, seen),
        (Some(Outcome::Trouble(trouble)), _) => trouble.end(scene.how_to_log_in(), tidy),
        (Some(Outcome::Interrupted), _) | (None, Ending::Stopped) => AgentEnd::Interrupted,
        (Some(Outcome::Failed(said)), Ending::Exited(_) | Ending::Stopped) => {
            let reason = format!("ended with an error: {}", tidy(said));
            AgentEnd::Failed { reason, tail: remarks(scene.place)? }
        }
        (_, Ending::Exited(_)) => {
            let tail = remarks(scene.place)?;
            // With no login some programs stop before their stream begins.
            let last = tail.rmatch_indices('\n').nth(1).and_then(|(at, _)| tail.get(at..));
            match Outcome::of_error(None, last.unwrap_or(&tail)) {
                Outcome::Trouble(trouble) => trouble.end(scene.how_to_log_in(), tidy),
                _ => AgentEnd::Failed { reason: format!("{ending} before it had finished"), tail },
            }
        }
        _ => AgentEnd::Failed { reason: ending.to_string(), tail: remarks(scene.place)? },
    };
    let usage = seen.spend.map(|spend| spend.priced(scene.agent.prices));
    Ok(build!(AgentRun { usage, ..end.into() }))
}

/// The run of a program that printed `stream`, for the fuzzer. Nothing is started or written.
pub fn of_stream(
    runtime: Runtime,
    job: &AgentJob,
    place: &Place,
    environment: &Environment,
    stream: &[u8],
    ending: Ending,
) -> Result<AgentRun, AgentError> {
    let agent = &AgentConfig::default();
    let scene = Scene { runtime, agent, job, place, environment, sandboxed: true };
    let mut run = of_runtime(&scene, ending, &recite(&scene, stream, ending))?;
    run.end = masked(&run.end, environment);
    Ok(run)
}

fn answered(scene: &Scene<'_>, seen: &Seen) -> AgentEnd {
    let written = Answer::read(scene.job, &scene.place.result_file());
    let is_blocked = matches!(written.end, AgentEnd::Blocked { .. });
    let said = Answer::said(scene.job, seen.structured.as_ref(), &seen.message);
    let mut end = match said {
        Some(end) if !is_blocked => end,
        _ if written.present => written.end,
        _ if scene.job.role == Role::Worker => {
            let summary = Some(report::tail(seen.message.as_bytes())).filter(|it| !it.is_empty());
            AgentEnd::Delivered { summary: summary.map(Into::into) }
        }
        _ => {
            let error = "there was no answer in JSON: give one object, in the way described above";
            AgentEnd::Malformed { errors: vec![error.into()] }
        }
    };
    if let AgentEnd::Delivered { summary } = &mut end
        && !seen.refused.is_empty()
    {
        let own = summary.as_deref().unwrap_or_default();
        let all =
            format!("{own}\nIts program refused these tool calls: {}", seen.refused.join(", "));
        *summary = Some(report::plain(all.trim_start()).into());
    }
    end
}

fn output(place: &Place) -> Result<String, AgentError> {
    Ok(Record::new(&place.record).tail(report::WINDOW_BYTES as u64)?)
}

/// The end of what a program printed besides its events and its routine log.
fn remarks(place: &Place) -> Result<String, AgentError> {
    let output = output(place)?;
    // A full window starts in the middle of a line.
    let lines = output.lines().skip(usize::from(output.len() + 4 > report::WINDOW_BYTES));
    let lines = lines.filter(|line| !line.starts_with("{\"") && !line.contains(" level=INFO "));
    Ok(report::tail(lines.collect::<Vec<_>>().join("\n").as_bytes()))
}

/// `end` without any known secret, in whichever of its texts that was.
pub(super) fn masked(end: &AgentEnd, environment: &Environment) -> AgentEnd {
    let json = serde_json::to_string(end).map(|json| environment.mask(&json));
    json.and_then(|json| serde_json::from_str(&json)).unwrap_or_else(|_| AgentEnd::Malformed {
        errors: vec!["the answer holds a secret: leave that out".into()],
    })
}
