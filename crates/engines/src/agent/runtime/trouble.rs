//! Telling a provider's failure from an agent's.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use omac_core::AgentEnd;
use regex::Regex;

/// The longest wait for a retry that is left to the program itself.
pub(super) const PATIENCE: Duration = Duration::from_secs(15);
/// How long to wait for a spent quota, if nothing says when it returns.
const QUOTA_WAIT: Duration = Duration::from_secs(300);

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a valid pattern")
}

static STATUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:status|API Error|"code"):? ?([45]\d\d)\b"#));
static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:try again|retry|retrying|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?)+)")
});
static AMOUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\d.]+) ?(ms|milli|[smhd])"));
static QUOTA: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "quota|credit balance|usage limit|spend(ing)? (limit|cap)|hit your [a-z ]*limit|\
         insufficient (balance|credit|funds)|out of (credits|extra usage)",
    )
});
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(invalid|incorrect) (x-)?api.key|api.key (is )?(not valid|missing|expired)|unauthorized|\
         not logged in|(log|sign) in again|/login|authenticat|auth method|invalid_grant|\
         token (has )?(expired|been revoked)|(specify the|missing environment variable:) \\S*_KEY",
    )
});
static OUTAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "rate.?limit|too many requests|overloaded|high demand|at capacity|unavailable|\
         internal server error|bad gateway|connection (error|refused|reset|failed|closed)|\
         (unable to|cannot) connect|fetch failed|error sending request|stream disconnected|\
         waiting for network|request timed out|\\bE(CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN)\\b",
    )
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Outage,
    Quota,
    Login,
}

/// A failure that is the provider's.
#[derive(Clone, Debug)]
pub struct Trouble {
    pub(super) kind: Kind,
    said: String,
    /// How long it asked to be left alone.
    pub(super) wait: Option<Duration>,
}

impl Trouble {
    pub(crate) fn new(kind: Kind, said: &str) -> Self {
        Self { kind, said: said.trim().into(), wait: stated_wait(said) }
    }

    /// The trouble that an error names, by its HTTP status and its words.
    pub(crate) fn of(status: Option<u64>, said: &str) -> Option<Self> {
        let kind = match status.or_else(|| status_in(said)) {
            Some(401) => Kind::Login,
            Some(402) => Kind::Quota,
            _ if QUOTA.is_match(said) && !said.contains("isk quota") => Kind::Quota,
            Some(408 | 429 | 500..=599) => Kind::Outage,
            Some(403) => Kind::Login,
            // A login that could not be renewed for lack of a network is still good.
            None if OUTAGE.is_match(said) => Kind::Outage,
            _ if LOGIN.is_match(said) => Kind::Login,
            _ => return None,
        };
        Some(Self::new(kind, said))
    }

    /// The same for an error that the program retries, which shows that it is the provider's.
    pub(super) fn retried(status: Option<u64>, said: &str) -> Self {
        Self::of(status, said).unwrap_or_else(|| Self::new(Kind::Outage, said))
    }

    /// Waits until `reset`, in seconds since 1970, if the provider gave no other time.
    pub(super) fn until(mut self, reset: Option<u64>) -> Self {
        let reset =
            reset.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(it)));
        self.wait = self.wait.or_else(|| reset?.duration_since(SystemTime::now()).ok());
        self
    }

    /// Whether trying again within moments is pointless.
    pub(super) fn will_last(&self) -> bool {
        self.kind == Kind::Login || self.pause().is_some_and(|pause| pause > PATIENCE)
    }

    fn pause(&self) -> Option<Duration> {
        self.wait.or((self.kind == Kind::Quota).then_some(QUOTA_WAIT))
    }

    /// The end of the run. `tidy` makes the provider's words fit to keep.
    pub fn end(&self, how_to_log_in: &str, tidy: impl Fn(&str) -> String) -> AgentEnd {
        let reason = tidy(&self.said);
        if self.kind == Kind::Login {
            let reason = format!("{}. To log in, {how_to_log_in}", reason.trim_end_matches('.'));
            return AgentEnd::Denied { reason };
        }
        let retry_after_ms = self.pause().and_then(|pause| pause.as_millis().try_into().ok());
        AgentEnd::Outage { reason, retry_after_ms }
    }
}

/// The HTTP status that a message mentions.
pub(super) fn status_in(said: &str) -> Option<u64> {
    STATUS.captures(said)?.get(1)?.as_str().parse().ok()
}

/// The time in words such as "try again in 1h 2m" or "retry after 3.5s".
fn stated_wait(said: &str) -> Option<Duration> {
    let amounts = AMOUNT.captures_iter(WAIT.captures(said)?.get(1)?.as_str());
    let seconds = amounts.filter_map(|amount| {
        let (_, [number, unit]) = amount.extract();
        let unit = match &*unit.to_ascii_lowercase() {
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            "d" => 86400.0,
            _ => 0.001,
        };
        Some(number.parse::<f64>().ok()? * unit)
    });
    Duration::try_from_secs_f64(seconds.reduce(|a, b| a + b)?).ok()
}
