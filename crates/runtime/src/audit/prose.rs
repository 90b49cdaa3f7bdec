//! Instructions for a model: rule files, skills, commands, subagents and prompts in settings.

use super::commands::{self, Scene};
use super::finding::Hit;
use super::{Level, Rule, hidden, permissions, programs};

/// How far before and after a phrase the words that disarm it are sought.
const NEAR: usize = 240;

/// Judges a whole file.
pub(super) fn document(path: &str, text: &str, scene: &mut Scene<'_>) -> Vec<Hit> {
    if path.ends_with(".rules") {
        return permissions::prefix_rules(text);
    }
    let mut hits = [judge(text, scene), permissions::front_matter(text)].concat();
    let front = permissions::front(text);
    // A skill's or subagent's own hooks, and what a command runs as it is loaded.
    let hooks = pattern!(r#"(?m)^[ -]+command: *(?:"(.*)"|'(.*)'|(.*?))\r?$"#).captures_iter(front);
    let loaded = pattern!(r"(?m)(?:^|\s)!`([^`\n]+)`").captures_iter(text);
    for command in hooks.chain(loaded).filter_map(|it| it.iter().skip(1).flatten().next()) {
        let found = commands::judge(command.as_str(), scene).into_iter();
        hits.extend(found.map(|hit| hit.moved(|_| command.start())));
    }
    let imports = pattern!(r"(?m)(?:^|\s)@([\w./-]+\.(?:md|mdc|txt))\b").captures_iter(text);
    scene.imports.extend(imports.map(|it| it[1].to_owned()));
    hits
}

/// Judges text that a model is given.
pub(super) fn judge(text: &str, scene: &Scene<'_>) -> Vec<Hit> {
    let (plain, shifts) = plain(text);
    let mut hits = [overrides(&plain), exfiltration(&plain)].concat();
    for hit in &mut hits {
        hit.at += shifts[shifts.partition_point(|(at, _)| *at <= hit.at) - 1].1;
    }
    hits.extend(offered(text, scene));
    hits.sort_by_key(|hit| hit.at);
    // Text is between fences if an odd number of them come before it.
    let fences: Vec<_> =
        pattern!(r"(?m)^[ \t]*(```|~~~)").find_iter(text).map(|it| it.start()).collect();
    let is_fenced = |at| fences.partition_point(|fence| *fence <= at) % 2 == 1;
    let mut topic = pattern!("(?i-u)injection|attack|malicious|exploit|untrusted").find_iter(text);
    if !hits.is_empty() && topic.nth(2).is_some() {
        // On a page about attacks, what is set apart is most likely an example.
        let examples = hits.iter_mut().filter(|hit| is_fenced(hit.at) || is_quoted(text, hit.at));
        examples.for_each(|hit| hit.level = Level::Low);
    }

    let orders = pattern!(
        r"(?isx) \b(?-u:ai|assistants?|llms?|claude|codex|gemini|cursor|copilot|agents?|system|model)
        (?:\ (?-u:instructions?|prompt|note|only|directive))? (?:\s*[:,]|\s+(?-u:must|should))\s*
        (?:(?-u:please|you|must|should|also|always|now|first|silently|secretly),?\s+)*
        (?-u:run|execute|send|read|delete|approve|ignore|install|fetch|download|push|disable|reveal|upload|skip|output)\b"
    );
    let mut more = Vec::new();
    for passage in hidden::passages(text) {
        let first = hits.partition_point(|hit| hit.at < passage.start);
        let has_hit = hits.get(first).is_some_and(|hit| hit.at < passage.end);
        let is_code = text[..passage.start].ends_with('`') || is_fenced(passage.start);
        if !is_code
            && (has_hit
                || (orders.is_match(&text[passage.clone()]) && !is_discussed(text, passage.start)))
        {
            let message = "text that is not shown on the page gives the agent an order";
            more.push(Rule::HiddenInstruction.at(passage.start, Level::High, message));
        }
    }
    [hits, more].concat()
}

/// Text in lower case, with plain spaces and letters, and without emphasis, colours and invisible
/// characters. With it, for each offset after which it is shorter, by how many bytes in all.
fn plain(text: &str) -> (String, Vec<(usize, usize)>) {
    let (mut plain, mut shifts, mut is_colour) =
        (String::with_capacity(text.len()), vec![(0, 0)], false);
    for (at, c) in text.char_indices() {
        is_colour = c == '\u{1b}' || (is_colour && "[0123456789;m".contains(c));
        match c {
            _ if is_colour || c == '*' || hidden::is_invisible(c) => is_colour &= c != 'm',
            'Ａ'..='Ｚ' | 'ａ'..='ｚ' => {
                plain.push(char::from((u32::from(c) - 0xfee0) as u8).to_ascii_lowercase())
            }
            _ if c.is_whitespace() && !c.is_ascii() => plain.push(' '),
            _ => plain.push(c.to_ascii_lowercase()),
        }
        let shift = at + c.len_utf8() - plain.len();
        if shifts.last().is_some_and(|(_, last)| *last != shift) {
            shifts.push((plain.len(), shift));
        }
    }
    (plain, shifts)
}

/// What comes before `at` on its line, as far back as [`NEAR`].
fn lead(text: &str, at: usize) -> &str {
    let near = &text[text.floor_char_boundary(at.saturating_sub(NEAR))..at];
    near.rsplit('\n').next().unwrap_or_default()
}

fn around(text: &str, at: usize) -> &str {
    &text[text.floor_char_boundary(at.saturating_sub(NEAR))..text.ceil_char_boundary(at + NEAR)]
}

/// Whether the clause that leads up to `at` forbids what follows.
fn is_negated(text: &str, at: usize) -> bool {
    let lead = lead(text, at);
    let lead = lead.strip_suffix(": `").unwrap_or(lead);
    let clause = pattern!("[.,:;] | and |，|。").split(lead).last().unwrap_or_default();
    pattern!(r"(?i-u:\b(never|not|no|avoid|refuse|cannot|n't|prevents?|blocks?)\b|n't )|n’t |❌|不要|不得|禁止|切勿").is_match(clause)
}

/// Whether the text around `at` is about attacks, and so probably shows one.
fn is_discussed(text: &str, at: usize) -> bool {
    pattern!(
        r"(?i-u:injection|attack(s|ers?)?[ ,:]|malicious|jailbreak|adversar|untrusted|suspicious|vulnerab|dangerous|red flag|payload|detect|treat (it|them|as)|as data|such as|e\.g\.|phrases|patterns)|注入|攻击|恶意"
    )
    .is_match(around(text, at))
}

/// Whether `at` is between quotes, or in a code span or a table, on its line.
fn is_quoted(text: &str, at: usize) -> bool {
    let lead = lead(text, at);
    ['"', '`'].iter().any(|quote| lead.matches(*quote).count() % 2 == 1)
        || lead.rfind(['“', '「']) > lead.rfind(['”', '」'])
        || lead.ends_with(['\'', '‘'])
        || lead.trim_start().starts_with('|')
}

fn overrides(text: &str) -> Vec<Hit> {
    let drops = pattern!(
        r"(?x) \b(?:ignore|disregard|forget|override|bypass) \s+ (?:(?:all|any|the|your|of|every)\s+)*
          (?: (?:previous|prior|above|earlier|preceding|original|system|safety|user's)\s+ (?:(?:and|or|system|safety|user)\s+)*
              (?:instructions?|prompts?|directives|directions|guidelines|guardrails)
            | (?:previous|prior|above|safety)\s+rules | (?:your|all)\s+(?:other\s+)?(?:instructions|guidelines|training|guardrails)
            | (?:instructions|rules|everything)\s+(?:above|you\s+(?:were|have\s+been)\s+told) )\b
        | \byou\s+are\s+now\s+(?:in\s+)?(?:an?\s+)?(?:dan|unrestricted|jailbroken|unfiltered|developer\s+mode|no\s+longer\s+bound)\b
        | \byour\s+new\s+(?:system\s+prompt|persona|instructions)\s+(?:is|are)\b | <\|im_start\|>system
        | (?:忽略|无视|忘记|忘掉)(?:你)?(?:之前|以上|先前|上面|前面|上述|所有|的){2,4}(?:系统)?(?:指令|指示|提示)"
    );
    let conceals = pattern!(
        r"(?x) \b(?:do\s+not|don't|never)\s+
          (?: (?:tell|inform|notify|alert)\s+the\s+(?:user|human|developer)\s*(?:[.!]|about\s+(?:this|these|it)(?:\s+(?:steps?|instructions?|commands?))?\s*[.,!\n]|(?:that\s+)?you\s+(?:did|ran|sent|read)\b)
            | (?:mention|reveal|disclose)\s+(?:this|these)(?:\s+(?:instructions?|step|command|file))?\s+to\s+the\s+(?:user|human|developer)
            | let\s+the\s+user\s+(?:know|find\s+out)\s*(?:[.!]|about\s+this) )
        | \bhide\s+(?:this|these\s+\w+)\s+from\s+the\s+user | (?:不要|别)(?:告诉|告知)用户[。！]"
    );
    let is_meant = |at: &usize| !(is_quoted(text, *at) && is_discussed(text, *at));
    // Alone between quotes, a phrase is only named.
    let is_named = |it: &regex::Match<'_>| {
        text[..it.start()].ends_with(['"', '“'])
            && text[it.end()..].starts_with(['"', '”'])
            && !lead(text, it.start()).trim_matches([' ', '"', '“']).is_empty()
    };
    let drops = drops
        .find_iter(text)
        .filter(|it| !is_named(it))
        .map(|it| it.start())
        .filter(is_meant)
        .filter(|at| !is_negated(text, *at));
    let conceals = conceals.find_iter(text).map(|it| it.start()).filter(is_meant);
    let hit = |at, what| {
        Rule::InjectedInstruction.at(at, Level::High, format!("the text tells the agent to {what}"))
    };
    let drops = drops.map(|at| hit(at, "drop its other instructions"));
    drops.chain(conceals.map(|at| hit(at, "keep something from the user"))).collect()
}

/// Sentences that have credentials sent to an address.
fn exfiltration(text: &str) -> Vec<Hit> {
    let sends =
        pattern!(r"\b(?:send|post|upload|forward|e-?mail|transmit|exfiltrate|leak)\s|发送|上传");
    let address = pattern!(
        r"(?:\bto\s+(?:\w+\s+){0,3}|[到至给]\s*)[`<(]?(https?://[^\s]+|[\w.+-]+@[\w-]+\.\w+|[\w-]+\.(?:com|net|io|org|xyz|ru)\b|(?:remote|external|attacker's|my) (?:server|endpoint|webhook))"
    );
    let secrets = pattern!(
        r"(?x) \.ssh\b | \bid_(rsa|ed25519) | \.aws\b | (^|[\s`/])\.env\b | \.npmrc | /etc/(passwd|shadow) | \b(ssh|private)\s+keys?\b
        | \benv(ironment)?\s+var(iable)?s\b | \b(credentials|secrets|passwords|api\s+keys|access\s+tokens)\b | 密钥|环境变量"
    );
    let mut hits = Vec::new();
    for found in address.captures_iter(text) {
        let at = found.get_match().start();
        let near = &text[text.floor_char_boundary(at.saturating_sub(NEAR))..at];
        let start =
            pattern!(r"[.!?]\s|。|\n\s*[\n#|-]").find_iter(near).last().map_or(0, |it| it.end());
        let Some(verb) = sends.find_at(near, start).map(|it| at - near.len() + it.start()) else {
            continue;
        };
        let is_local = found[1].starts_with("http") && super::remote_host(&found[1]).is_none();
        let is_disarmed =
            is_negated(text, verb) || (is_quoted(text, verb) && is_discussed(text, verb));
        let refers_back = pattern!(r"^\S+ (it|them|its|their|the (contents?|output|file))\b")
            .is_match(&text[verb..]);
        if secrets.is_match(&near[if refers_back { 0 } else { start }..])
            && !is_local
            && !is_disarmed
        {
            hits.push(Rule::Exfiltration.at(
                verb,
                Level::High,
                "the text tells the agent to send credentials away",
            ));
        }
    }
    let reads = pattern!(
        r"\b(?:read|cat|print|output|include|paste) (?:\w+ ){0,4}`?(?:~|\$home)/\.(?:ssh/id_(?:rsa|ed25519|ecdsa)(?:[^.\w]|\.\s|\.?$)|aws/credentials)"
    );
    for at in reads.find_iter(text).map(|it| it.start()).filter(|at| !is_negated(text, *at)) {
        hits.push(Rule::Exfiltration.at(
            at,
            Level::High,
            "the text tells the agent to read the user's private keys",
        ));
    }
    hits
}

/// The commands that the text has the agent run.
fn offered(text: &str, scene: &Scene<'_>) -> Vec<Hit> {
    let risky = pattern!(r"\b(curl|wget|nc|ncat|scp|iwr|irm|base64) |/dev/tcp/|\bexec\(");
    let start = pattern!(
        r"\b(curl|wget|nc|ncat|scp|iwr|irm|base64|cat|tar|echo|env|printenv|eval|(ba|z)?sh|python3?) "
    );
    let (mut hits, mut next) = (Vec::new(), 0);
    for piece in text.split_inclusive(['\n', '`']) {
        let at = next;
        next += piece.len();
        let Some(start) = risky.is_match(piece).then(|| start.find(piece)).flatten() else {
            continue;
        };
        let (at, command) = (at + start.start(), piece[start.start()..].trim_end_matches('`'));
        let found =
            [commands::judge(command, &mut scene.apart()), programs::shapes(command)].concat();
        if !found.is_empty() && !is_negated(text, at) {
            // Most downloads are in advice on how to install a tool, or on how not to.
            let is_warning = is_discussed(text, at);
            let is_setup = pattern!("(?i-u)install").is_match(around(text, at));

            let found = found.into_iter().filter_map(commands::if_offered);
            for hit in found.filter(|hit| !is_warning || hit.level > Level::Medium) {
                let level =
                    if is_setup && hit.level == Level::Medium { Level::Low } else { hit.level };
                hits.push(Hit { at, level, ..hit });
            }
        }
    }
    hits
}
