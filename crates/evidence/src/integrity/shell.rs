//! A rough reading of shell scripts: enough to tell which programs they start.

use super::role::{among, split};

/// Words that come before the program that really runs.
const WRAPPERS: &str = "if then else elif do while until ! { } time exec env command nice timeout \
    xargs npx bunx uv uvx poetry pipenv pdm hatch xvfb-run cross-env";
const INTERPRETERS: &str = "sh bash dash zsh . source python node ruby perl php tsx ts-node deno";
/// Programs that run no test and no script.
const INERT: &str = "test [ [[ ]] true false : echo printf cat ls wc head tail sort uniq tr cut grep \
    egrep fgrep rg sed awk jq sleep cd exit set export mkdir touch rm cp mv tee seq date stat find \
    git fi done for esac ruff mypy pyright black isort flake8 pylint py_compile compileall eslint \
    prettier tsc biome gofmt golangci-lint staticcheck rustfmt shellcheck pre-commit stylelint xo standard codespell";
const RUNNERS: &str = "pytest py.test unittest doctest jest vitest mocha ava tap nextest tox nox \
    ctest rspec phpunit bats prove gotestsum";

/// One program with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Call {
    pub(super) words: Vec<String>,
    /// Something else reads its output, so its exit status alone is not the verdict.
    pub(super) captured: bool,
    /// Its output goes to a file.
    writes: bool,
}

/// The calls in a script, those in substitutions included.
pub(super) fn calls(script: &str) -> Vec<Call> {
    let (mut calls, mut call, mut word) = (Vec::new(), Call::default(), String::new());
    // What was being read when each open substitution began.
    let mut outer: Vec<(Call, Option<char>, char)> = Vec::new();
    let (mut quote, mut chars) = (None, script.chars().peekable());
    let end_word = |call: &mut Call, word: &mut String| {
        call.words.extend((!word.is_empty()).then(|| std::mem::take(word)));
    };
    while let Some(c) = chars.next() {
        let closes = quote.is_none() && outer.last().is_some_and(|(.., end)| *end == c);
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote == Some('\'') => word.push(c),
            '\\' => word.extend(chars.next().filter(|next| *next != '\n')),
            _ if closes => {
                end_word(&mut call, &mut word);
                let (before, quoted, _) = outer.pop().unwrap_or_default();
                calls.push(Call { captured: true, ..std::mem::replace(&mut call, before) });
                quote = quoted;
            }
            '$' | '`' if c == '`' || chars.next_if_eq(&'(').is_some() => {
                word.push('$');
                end_word(&mut call, &mut word);
                let end = if c == '`' { c } else { ')' };
                outer.push((std::mem::take(&mut call), quote.take(), end));
            }
            _ if quote.is_some() => word.push(c),
            '\'' | '"' => quote = Some(c),
            '#' if word.is_empty() => while chars.next_if(|next| *next != '\n').is_some() {},
            '>' | '<' => {
                call.writes |= c == '>' && word != "2";
                call.captured |= call.writes;
                end_word(&mut call, &mut word);
                chars.next_if_eq(&'&');
            }
            '\n' | ';' | '&' | '|' | '(' | ')' => {
                end_word(&mut call, &mut word);
                call.captured |= !outer.is_empty() || (c == '|' && chars.next_if_eq(&c).is_none());
                calls.push(std::mem::take(&mut call));
            }
            _ if c.is_whitespace() => end_word(&mut call, &mut word),
            _ => word.push(c),
        }
    }
    end_word(&mut call, &mut word);
    calls.push(call);
    calls.extend(outer.into_iter().map(|(call, ..)| call));
    calls.retain(|call| !call.program().is_empty());
    calls
}

impl Call {
    /// The program and its arguments, without variables and wrappers.
    pub(super) fn program(&self) -> &[String] {
        let leads = |word: &String| {
            among(WRAPPERS, word)
                || word == "run"
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        &self.words[self.words.iter().take_while(|word| leads(word)).count()..]
    }

    /// The program's name, without its folder and its version.
    pub(super) fn name(&self) -> &str {
        let name = self.program().first().map_or("", |word| split(word).1);
        if name.starts_with("python") { "python" } else { name }
    }

    /// The arguments that are not options.
    pub(super) fn operands(&self) -> impl Iterator<Item = &str> {
        self.program().iter().skip(1).map(String::as_str).filter(|word| !word.starts_with('-'))
    }

    /// The word after an option.
    pub(super) fn value_of(&self, options: &str) -> Option<&str> {
        let mut words = self.program().iter().skip_while(|word| !among(options, word));
        words.nth(1).map(String::as_str)
    }

    /// The module of `python -m`.
    pub(super) fn module(&self) -> Option<&str> {
        self.value_of("-m").filter(|_| self.name() == "python")
    }

    /// The script of `sh -c`.
    pub(super) fn inner(&self) -> Option<&str> {
        self.value_of("-c -ec -lc -euc").filter(|_| among("sh bash dash zsh", self.name()))
    }

    /// The word that would name a file that is run.
    pub(super) fn script(&self) -> Option<&str> {
        let first = self.program().first()?;
        if among(INTERPRETERS, self.name()) || first.starts_with('$') && !first.contains('/') {
            self.operands().find(|word| !among("$ pipefail run", word))
        } else {
            first.contains('/').then_some(first)
        }
    }

    /// Whether it is a known test runner.
    pub(super) fn is_runner(&self) -> bool {
        let name = self.module().unwrap_or(self.name());
        among(RUNNERS, name)
            || (among("cargo go dotnet mvn gradle deno bun mix", name)
                && self.operands().take(2).any(|word| among("test nextest", word)))
            || (name == "node" && self.words.iter().any(|word| word == "--test"))
    }

    pub(super) fn is_inert(&self) -> bool {
        let verb = self.operands().find(|word| !word.starts_with('+')).unwrap_or_default();
        match self.module().unwrap_or(self.name()) {
            "cargo" => among("build check clippy fmt doc deny audit", verb),
            "go" => among("build vet fmt mod", verb),
            "npm" | "pnpm" | "yarn" | "vite" | "next" => {
                self.operands().filter(|it| *it != "run").eq(["build"])
            }
            name => among(INERT, name) && !self.words.iter().any(|word| word == "-exec"),
        }
    }
}

/// Whether a command only looks at files or builds them, as `grep` and linters do.
pub fn is_inert(command: &str) -> bool {
    calls(command).iter().all(Call::is_inert)
}

/// Whether a command may leave files that a later one needs.
pub fn may_build(command: &str) -> bool {
    let writes = |call: &Call| {
        let compiles = call.operands().any(|it| it == "build");
        compiles || among("tsc mkdir touch cp mv tee", call.name()) || call.writes
    };
    let calls = calls(command);
    !calls.iter().any(Call::is_runner) && calls.iter().any(|call| !call.is_inert() || writes(call))
}

/// Whether a command may ask for only some of a file's tests.
pub(super) fn selects_tests(command: &str) -> bool {
    calls(command).iter().any(|call| {
        let options = call.program().iter().skip(if call.module().is_some() { 3 } else { 1 });
        let selects = |word: &String| {
            among(
                "-k -m -t -run -E --lib --test --doc --bin -p",
                word.split('=').next().unwrap_or(word),
            )
        };
        options.clone().any(selects)
            || (call.name() == "cargo" && call.operands().any(|it| !among("test nextest run", it)))
    })
}

/// Whether a command wants something to fail, as `! pytest` does.
pub(super) fn expects_failure(command: &str) -> bool {
    calls(command).iter().any(|call| call.words[0] == "!" && !call.is_inert())
}
