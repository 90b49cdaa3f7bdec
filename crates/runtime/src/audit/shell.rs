//! A tolerant reading of shell text: which programs start, and whose output reaches which.
//!
//! What is only quoted, as in a message or a guard's list of patterns, starts nothing.

use std::iter::Peekable;
use std::str::CharIndices;

use super::{among, base};

pub(super) const SHELLS: &str = "sh bash zsh dash ksh fish pwsh powershell cmd";
/// Words that come before the program that really runs.
const LEADS: &str = "if then else elif do while until ! { time exec command builtin nice nohup \
    setsid timeout xargs env sudo doas export local readonly declare";

/// One program with its arguments. A substitution is the text `$()` in its word.
#[derive(Debug, Default)]
pub(super) struct Call {
    pub at: usize,
    pub words: Vec<String>,
    /// The files that its output goes to, and that its input comes from.
    pub writes: Vec<String>,
    pub reads: Vec<String>,
    /// The earlier call that is piped into it.
    pub piped: Option<usize>,
    /// The earlier calls in its substitutions.
    pub substituted: Vec<usize>,
}

impl Call {
    /// The program and its arguments, without variables and wrappers.
    pub fn program(&self) -> &[String] {
        let leads = |word: &String| {
            among(LEADS, base(word))
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                || pattern!(r"^\w+\+?=").is_match(word)
        };
        &self.words[self.words.iter().take_while(|word| leads(word)).count()..]
    }
}

/// A program's name, without its folder, its version and Windows' endings.
pub(super) fn name(program: &str) -> String {
    let name = base(program).to_ascii_lowercase();
    let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
    if pattern!(r"^python[0-9.]*$").is_match(name) { "python" } else { name }.into()
}

/// The script that a program is given as text.
pub(super) fn inline(words: &[String]) -> Option<String> {
    let starts = |it: &String| pattern!(r"^(-[a-z]*c|(?i-u:/c|-command))$").is_match(it);
    let start = match name(words.first()?).as_str() {
        "eval" => 0,
        name if among(SHELLS, name) => words.iter().position(starts)?,
        _ => return None,
    };
    Some(words[start + 1..].join(" "))
}

/// A call that is being read.
#[derive(Default)]
struct Open {
    call: Call,
    word: Option<String>,
    quote: Option<char>,
    /// The redirection that the next word belongs to.
    redirect: Option<char>,
    /// What ends the substitution that it is in, and how many brackets are open there.
    closer: Option<char>,
    brackets: usize,
}

struct Reader<'a> {
    text: &'a str,
    chars: Peekable<CharIndices<'a>>,
    calls: Vec<Call>,
    open: Open,
    outer: Vec<Open>,
    /// The words that end the here-documents which start on the next line.
    documents: Vec<String>,
}

/// The calls in a script, each after those that feed it.
pub(super) fn calls(text: &str) -> Vec<Call> {
    let chars = text.char_indices().peekable();
    let (calls, outer, documents) = Default::default();
    let mut reader = Reader { text, chars, calls, open: Open::default(), outer, documents };
    while let Some((at, c)) = reader.chars.next() {
        if reader.open.call.words.is_empty() && reader.open.word.is_none() {
            reader.open.call.at = at;
        }
        reader.take(at, c);
    }
    while !reader.outer.is_empty() {
        reader.close();
    }
    reader.end_call();
    reader.calls
}

impl Reader<'_> {
    fn next_is(&mut self, wanted: char) -> bool {
        self.chars.next_if(|(_, c)| *c == wanted).is_some()
    }

    fn push(&mut self, c: char) {
        self.open.word.get_or_insert_default().push(c);
    }

    fn take(&mut self, at: usize, c: char) {
        let quote = self.open.quote;
        match c {
            _ if quote == Some(c) => self.open.quote = None,
            _ if quote == Some('\'') => self.push(c),
            '\\' => {
                self.next_is('\r');
                match self.chars.next() {
                    Some((_, '\n')) | None => {}
                    Some((_, escaped)) => self.push(escaped),
                }
            }
            _ if quote.is_none() && self.open.closer == Some(c) && self.open.brackets == 0 => {
                self.close()
            }
            '`' => self.substitute('`'),
            '$' if self.next_is('(') => self.substitute(')'),
            _ if quote.is_some() => self.push(c),
            '<' if self.next_is('(') => self.substitute(')'),
            '\'' | '"' => {
                self.open.word.get_or_insert_default();
                self.open.quote = Some(c);
            }
            '#' if self.open.word.is_none() => {
                while self.chars.next_if(|(_, c)| *c != '\n').is_some() {}
            }
            '>' | '<' => {
                self.open.word.take_if(|word| word.parse::<u8>().is_ok());
                self.end_word();
                let is_document = self.next_is(c) && c == '<' && !self.next_is('<');
                self.next_is(if is_document { '-' } else { '&' });
                self.open.redirect = Some(if is_document { 'h' } else { c });
            }
            '|' if !self.next_is('|') => {
                self.next_is('&');
                let piped = self.end_call();
                self.open.call.piped = piped;
            }
            '&' if self.chars.peek().is_some_and(|(_, c)| *c == '>') => self.end_word(),
            '\n' | ';' | '&' | '|' | '(' | ')' => {
                self.end_call();
                self.open.brackets += usize::from(c == '(');
                self.open.brackets = self.open.brackets.saturating_sub(usize::from(c == ')'));
                if c == '\n' {
                    self.skip_documents(at + 1);
                }
            }
            _ if c.is_whitespace() => self.end_word(),
            _ => self.push(c),
        }
    }

    fn substitute(&mut self, closer: char) {
        *self.open.word.get_or_insert_default() += "$()";
        let inner = Open { closer: Some(closer), ..Open::default() };
        self.outer.push(std::mem::replace(&mut self.open, inner));
    }

    fn close(&mut self) {
        self.end_call();
        self.open = self.outer.pop().unwrap_or_default();
    }

    fn end_word(&mut self) {
        let Some(word) = self.open.word.take() else { return };
        let call = &mut self.open.call;
        match self.open.redirect.take() {
            Some('>') => call.writes.push(word),
            Some('<') => call.reads.push(word),
            // What a shell is fed is a script, and a number after `<<` is a shift.
            Some(_) if call.words.first().is_some_and(|it| among(SHELLS, &name(it))) => {}
            Some(_) => {
                self.documents.extend(Some(word).filter(|it| it.starts_with(char::is_alphabetic)))
            }
            None => call.words.push(word),
        }
    }

    /// Ends the call, and gives its place. A pipe goes on across an empty one.
    fn end_call(&mut self) -> Option<usize> {
        self.end_word();
        if self.open.call.words.is_empty() && self.open.call.reads.is_empty() {
            return self.calls.len().checked_sub(1);
        }
        let index = self.calls.len();
        self.calls.push(std::mem::take(&mut self.open.call));
        if let Some(outer) = self.outer.last_mut() {
            outer.call.substituted.push(index);
        }
        Some(index)
    }

    fn skip_documents(&mut self, mut at: usize) {
        for end in std::mem::take(&mut self.documents) {
            for line in self.text[at..].split_inclusive('\n') {
                at += line.len();
                if line.trim() == end {
                    break;
                }
            }
        }
        while self.chars.next_if(|(next, _)| *next < at).is_some() {}
    }
}
