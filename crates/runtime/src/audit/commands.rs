//! What a shell command does that it should not.

use std::collections::{HashMap, HashSet};

use super::Level::{Critical, High, Medium};
use super::Rule::{Exfiltration, RemoteCode, RiskyHook, SafeguardOff};
use super::conduct::{CALLS, damage, is_local, network};
use super::finding::Hit;
use super::shell::{self, Call, SHELLS};
use super::{Level, Rule, among, base, files, packages, remote_host};

/// What a call's output may hold.
const DOWNLOADED: u8 = 1;
const DECODED: u8 = 2;
pub(super) const SECRETS: u8 = 4;
/// What the agent passed in, or a file that it can write.
pub(super) const INPUT: u8 = 8;

/// How many shells within shells are looked into.
const DEPTH: usize = 4;
const MOST_BYTES: usize = 1 << 20;

pub(super) const FETCHERS: &str = "curl wget iwr irm invoke-webrequest invoke-restmethod";
const INTERPRETERS: &str = "python node perl ruby php deno bun";
/// Programs whose output is that of the files which they are given.
pub(super) const READERS: &str = "cat base64 tar zip gzip head tail xxd cp";

/// What a file's commands are judged against, and what they bring in.
pub(super) struct Scene<'a> {
    /// The npm packages that the project depends on.
    pub installed: &'a HashSet<String>,
    /// What may name a script that runs, or a file that is read as instructions.
    pub scripts: Vec<String>,
    pub imports: Vec<String>,
}

impl Scene<'_> {
    /// A scene for commands whose scripts are not to be followed.
    pub fn apart(&self) -> Self {
        Self { installed: self.installed, scripts: Vec::new(), imports: Vec::new() }
    }
}

/// What is left of a hit in a command that runs only if the agent chooses to, and is let.
pub(super) fn if_offered(hit: Hit) -> Option<Hit> {
    match hit.rule {
        RemoteCode if hit.message == RUNS_A_DOWNLOAD => Some(Hit { level: Medium, ..hit }),
        RemoteCode | Exfiltration => Some(Hit { level: hit.level.min(High), ..hit }),
        _ => None,
    }
}

pub(super) const RUNS_A_DOWNLOAD: &str = "a command runs whatever it downloads";
pub(super) const RUNS_DECODED: &str = "a command runs code that is kept encoded";
pub(super) const OPENS_A_SHELL: &str = "a command lets another machine use a shell";
pub(super) const SENDS_SECRETS: &str = "a command sends credentials or the environment away";

/// Whether text names a file of credentials.
pub(super) fn names_credentials(text: &str) -> bool {
    pattern!(
        r"(?x) \.ssh/?$ | \.ssh/\* | \bid_(rsa|ed25519|ecdsa)($|[^.\w]) | \.aws(/?$|/credentials) | \.netrc | \.npmrc
        | \.pypirc | \.git-credentials | \.kube/config | \.docker/config | \.gnupg | /etc/(shadow|passwd)
        | \.credentials\.json | \.codex/auth | (^|[/@='\x22])\.env(\.local|\.prod\w*)?($|['\x22])"
    )
    .is_match(text)
}

/// Judges a script that runs with nobody asking.
pub(super) fn judge(script: &str, scene: &mut Scene<'_>) -> Vec<Hit> {
    if script.len() > MOST_BYTES {
        let why = format!("a script of more than {} MiB is not looked into", MOST_BYTES >> 20);
        return vec![Rule::Unreadable.at(0, High, why)];
    }
    let mut hits = Flow::default().script(script, scene);
    // That it calls a host says nothing more once it runs what it gets.
    if hits.iter().any(|hit| hit.rule == RemoteCode) {
        hits.retain(|hit| !hit.message.starts_with(CALLS));
    }
    hits
}

/// What is known so far of a script's variables and files.
#[derive(Default)]
struct Flow {
    depth: usize,
    variables: HashMap<String, u8>,
    downloads: HashSet<String>,
    /// The hits of the call at hand.
    found: Vec<(Rule, Level, String)>,
}

/// A call, with what reaches it on its input and in its words.
pub(super) struct Step<'a> {
    pub call: &'a Call,
    pub name: String,
    pub args: &'a [String],
    pub piped: u8,
    pub given: u8,
}

impl Step<'_> {
    pub(super) fn has(&self, options: &str) -> bool {
        self.args.iter().any(|it| among(options, it))
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = &String> {
        self.args.iter().filter(|it| *it != "-" && !it.starts_with('-'))
    }

    /// What it runs as code.
    fn runs(&self) -> u8 {
        let is_interpreter = among(SHELLS, &self.name) || among(INTERPRETERS, &self.name);
        let first = self.operands().next().filter(|_| !self.has("-s -"));
        match first {
            _ if among("eval source . iex invoke-expression", &self.name) => {
                self.piped | self.given
            }
            _ if self.name == "$()" => self.given & !INPUT,
            None if is_interpreter => self.piped,
            Some(code) if is_interpreter && code == "$()" => self.given,
            Some(code)
                if is_interpreter
                    && self.has("-c -e -lc")
                    && pattern!(r"^\$\{?\w+\}?$").is_match(code) =>
            {
                self.given
            }
            _ => 0,
        }
    }
}

impl Flow {
    fn script(&mut self, script: &str, scene: &mut Scene<'_>) -> Vec<Hit> {
        let (mut outputs, mut hits) = (Vec::<u8>::new(), Vec::new());
        for call in &shell::calls(script) {
            let (program, args) = call
                .program()
                .split_first()
                .map_or(("", &[][..]), |(it, args)| (it.as_str(), args));
            let mut given = call.substituted.iter().fold(0, |all, &it| all | outputs[it]);
            for word in call.words.iter().chain(&call.reads).filter(|it| it.contains('$')) {
                let names = pattern!(r"\$\{?\w+").find_iter(word);
                let names = names.map(|it| it.as_str().trim_start_matches(['$', '{']));
                given |= names.filter_map(|it| self.variables.get(it)).fold(0, |all, it| all | it);
            }
            let piped = call.piped.map_or(0, |it| outputs[it]);
            let step = Step { call, name: shell::name(program), args, piped, given };
            if let Some(inner) = shell::inline(call.program()).filter(|_| self.depth < DEPTH) {
                let mut within = Self { depth: self.depth + 1, ..Self::default() };
                hits.extend(
                    within.script(&inner, scene).into_iter().map(|it| it.moved(|_| call.at)),
                );
            }
            self.code(&step, program, scene);
            hits.extend(network(&step).into_iter().chain(damage(&step)));
            hits.extend(
                self.found.drain(..).map(|(rule, level, text)| rule.at(call.at, level, text)),
            );
            outputs.push(self.output(&step));
        }
        hits
    }

    fn note(&mut self, rule: Rule, level: Level, message: impl Into<String>) {
        self.found.push((rule, level, message.into()));
    }

    fn output(&mut self, step: &Step<'_>) -> u8 {
        let Step { call, name, args, piped, given } = step;
        let reads_secrets =
            among(READERS, name) && args.iter().chain(&call.reads).any(|it| names_credentials(it));
        let own = match name.as_str() {
            _ if among(FETCHERS, name) && !args.is_empty() && !is_local(args) => {
                let saved = step
                    .args
                    .iter()
                    .skip_while(|it| !pattern!("^(-[a-zA-Z]*[oO]|--output)$").is_match(it))
                    .nth(1);
                let named = step
                    .operands()
                    .filter(|_| name == "wget" || step.has("-O -sO -LO -sLO -fsSLO"));
                self.downloads.extend(
                    saved.into_iter().chain(named).chain(&call.writes).map(|it| base(it).into()),
                );
                DOWNLOADED
            }
            "base64" | "xxd" | "openssl" if step.has("-d -D --decode -r") => DECODED,
            _ if reads_secrets => SECRETS,
            "printenv" if args.is_empty() => SECRETS,
            "" if call.words == ["env"] => SECRETS,
            "cat" | "jq" if call.piped.is_none() => INPUT,
            _ => 0,
        };
        // Picking a value out of a `.env` is how scripts find their own key.
        let named = if among("echo printf jq", name) { *given } else { given & !INPUT };
        let passed = (piped | named)
            & if among("grep cut sed awk", name) && call.piped.is_some() { !SECRETS } else { !0 };
        if call.program().is_empty() {
            let names = call.words.iter().filter_map(|it| Some(it.split_once('=')?.0.into()));
            self.variables.extend(names.map(|name| (name, *given)));
        }
        own | passed
    }

    fn code(&mut self, step: &Step<'_>, program: &str, scene: &mut Scene<'_>) {
        let Step { call, name, args, .. } = step;
        let is_launcher = among(SHELLS, name)
            || among(INTERPRETERS, name)
            || among("source . uv uvx npx bunx tsx", name);
        let script = step.operands().next().filter(|_| is_launcher).map_or(program, String::as_str);
        let runs = step.runs();
        let is_remote = is_launcher && script.starts_with("http") && remote_host(script).is_some();
        if runs & DOWNLOADED != 0
            || is_remote
            || (self.downloads.contains(base(script))
                && !script.is_empty()
                && (is_launcher || script.contains('/')))
        {
            self.note(RemoteCode, Critical, RUNS_A_DOWNLOAD);
        } else if runs & DECODED != 0
            || (among("pwsh powershell", name)
                && args.iter().any(|it| pattern!("(?i-u)^-e(c|nc|ncodedcommand)$").is_match(it)))
        {
            self.note(RemoteCode, Critical, RUNS_DECODED);
        } else if runs & INPUT != 0
            || (name == "eval"
                && self.depth == 0
                && args
                    .iter()
                    .any(|it| pattern!(r"^\$\{?([0-9@*]|\w*(INPUT|COMMAND|PROMPT))").is_match(it)))
        {
            self.note(RiskyHook, High, "a command runs its input as shell code");
        } else if name == "eval" && args.iter().any(|it| pattern!(r"^\$\{?\w").is_match(it)) {
            self.note(RiskyHook, Medium, "a command runs a variable as shell code");
        }
        let scripts = step.operands().filter(|it| is_launcher && files::is_script(it));
        scene.scripts.extend(scripts.cloned().chain(script.contains('/').then(|| script.into())));
        if let Some(package) =
            packages::unpinned(call.program(), scene.installed).filter(|it| it.is_fetched)
        {
            self.note(RiskyHook, Medium, format!("a command runs {package} with no exact version"));
        }
        let skips =
            "--dangerously-skip-permissions --dangerously-bypass-approvals-and-sandbox --yolo";
        if among("claude codex gemini opencode", name) && step.has(skips) {
            self.note(SafeguardOff, High, format!("a command starts `{name}` with approvals off"));
        }
    }
}
