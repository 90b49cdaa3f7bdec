//! Text as search terms: identifiers in their parts, English words as stems, and Chinese as pairs
//! of characters.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// Longer runs of letters are data, not words.
const LONGEST: usize = 64;

const STOP_WORDS: &str = "a about above after again against all also am an and any are aren as at be because been \
    before being below between both but by can cannot cant could couldn d did didn do does doesn doesnt doing don \
    dont down during each either else even ever every few for from further had hadn has hasn have haven having he \
    her here hers him his how however i if in into is isn it its itself just ll m may me might more most much must \
    my no nor not now of off on once only onto or other our ours out over own per please re s same shall she should \
    shouldn so some such t than that the their them then there these they this those though through thus to too \
    under until up upon us ve very via vs was wasn we were weren what when whenever where whether which while who \
    whom whose why will with within without won would wouldn yet you your";

/// Irregular forms and abbreviations, which a stemmer does not know.
const OTHER_FORMS: &str = "began=begin begun=begin broke=break broken=break built=build caught=catch \
    children=child chose=choose chosen=choose froze=freeze frozen=freeze grew=grow held=hold hid=hide hidden=hide \
    hung=hang indices=index kept=keep lost=lose made=make ran=run sent=send shown=show slept=sleep stuck=stick \
    taken=take took=take threw=throw thrown=throw written=write wrote=write failure=fail failures=fail \
    faster=fast slower=slow larger=large smaller=small flakiness=flaky flake=flaky flakes=flaky \
    app=application apps=application arg=argument args=argument auth=authentication config=configuration \
    configs=configuration db=database dep=dependency deps=dependency dir=directory dirs=directory \
    doc=documentation docs=documentation env=environment k8s=kubernetes param=parameter params=parameter \
    perf=performance postgresql=postgres prod=production regexp=regex repo=repository repos=repository \
    var=variable vars=variable";

/// British endings, and their American spelling. A word that only looks British changes alike
/// wherever it stands.
const BRITISH: &[(&str, &str)] = &[
    ("ise", "ize"),
    ("ised", "ize"),
    ("ises", "ize"),
    ("ising", "ize"),
    ("iser", "ize"),
    ("isation", "ize"),
    ("isations", "ize"),
    ("our", "or"),
    ("ours", "or"),
];

/// Chinese words that only hold a sentence together. The longer come first.
const PARTICLES: &[&str] = &[
    "为什么",
    "怎么办",
    "是不是",
    "有没有",
    "什么",
    "怎么",
    "怎样",
    "如何",
    "为何",
    "是否",
    "这个",
    "那个",
    "这样",
    "这些",
    "一个",
    "一下",
    "我们",
    "可以",
    "应该",
    "因为",
    "所以",
    "但是",
    "如果",
    "已经",
    "时候",
    "的",
    "了",
    "是",
    "吗",
    "呢",
    "吧",
    "我",
    "你",
    "这",
    "那",
    "和",
    "或",
    "把",
    "被",
    "也",
    "都",
    "就",
    "很",
];

/// A word, an identifier or a run of Chinese.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Word {
    /// Its terms, in order: `busi` and `timeout` for `busyTimeout`.
    pub parts: Vec<String>,
    /// For an identifier of several parts, the term for all of it: `busytimeout`.
    pub whole: Option<String>,
}

/// Every term of `text`, with repeats. A term is lower-case letters and digits.
pub fn terms(text: &str) -> Vec<String> {
    words(text).into_iter().flat_map(|word| word.parts.into_iter().chain(word.whole)).collect()
}

/// The words of `text`, less those such as "the".
pub fn words(text: &str) -> Vec<Word> {
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let chinese = rest.starts_with(is_unspaced);
        let belongs = |c: char| match chinese {
            true => is_unspaced(c),
            false => matches!(c, '_' | '-') || (c.is_alphanumeric() && !is_unspaced(c)),
        };
        let (run, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
        if chinese {
            pairs(run, &mut words);
        } else {
            words.extend(identifier(run));
        }
        rest = after;
    }
    words
}

/// Whether `c` is of a script that puts no spaces between words: Chinese, Japanese or Korean.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
        && c.is_alphanumeric()
}

fn pairs(run: &str, words: &mut Vec<Word>) {
    let run = PARTICLES.iter().fold(run.to_owned(), |run, particle| run.replace(particle, " "));
    for phrase in run.split_whitespace() {
        let letters: Vec<char> = phrase.chars().collect();
        let parts = letters.windows(2.min(letters.len())).map(String::from_iter).collect();
        words.push(Word { parts, whole: None });
    }
}

fn identifier(run: &str) -> Option<Word> {
    let pieces: Vec<_> = run.split(['_', '-']).flat_map(humps).collect();
    let parts: Vec<_> = pieces.iter().filter_map(|piece| term(piece)).collect();
    let whole = (pieces.len() > 1).then(|| term(&pieces.concat())).flatten();
    (whole.is_some() || !parts.is_empty()).then_some(Word { parts, whole })
}

/// `parseHTTPHeaders` as `parse`, `HTTP` and `Headers`. The plural `URLs` stays whole.
fn humps(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut before = rest.chars().next()?;
        let end = rest.char_indices().skip(1).find(|&(at, c)| {
            let mut after = rest[at..].chars().skip(1).take_while(|it| it.is_lowercase());
            let mut begins_word =
                || after.next().is_some_and(|it| it != 's') || after.next().is_some();
            let before = std::mem::replace(&mut before, c);
            c.is_uppercase() && (before.is_lowercase() || begins_word())
        });
        let (hump, after) = rest.split_at(end.map_or(rest.len(), |(at, _)| at));
        rest = after;
        Some(hump)
    })
}

fn term(piece: &str) -> Option<String> {
    static STOP: LazyLock<HashSet<&str>> =
        LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    let word = Some(piece).filter(|piece| piece.len() <= LONGEST)?.to_lowercase();
    (!STOP.contains(word.as_str())).then(|| stem(&word))
}

fn stem(word: &str) -> String {
    static FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        OTHER_FORMS.split_whitespace().filter_map(|it| it.split_once('=')).collect()
    });
    let word = FORMS.get(word).copied().unwrap_or(word);
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word.into();
    }
    let british = BRITISH.iter().find_map(|(end, american)| {
        Some(format!("{}{american}", word.strip_suffix(end).filter(|rest| rest.len() > 2)?))
    });
    Stemmer::create(Algorithm::English).stem(british.as_deref().unwrap_or(word)).into_owned()
}
