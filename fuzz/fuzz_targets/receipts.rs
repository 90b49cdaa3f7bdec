//! An envelope, an edit to a signed one, a key, and the statement behind a signature.

#![no_main]

use std::sync::LazyLock;

use omac_evidence::receipt::*;

static OURS: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::from_seed(&[1; 32]));
static THEIRS: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::from_seed(&[2; 32]));
/// The one statement that has been signed, as far as an input can know.
static SIGNED: LazyLock<Statement> = LazyLock::new(|| Receipt::default().into());
static ENVELOPE: LazyLock<Vec<u8>> = LazyLock::new(|| seal(&SIGNED, &OURS).unwrap());

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    omac_fuzz::mutate(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [b'@', high, low, removed, added @ ..] = bytes {
        let start = usize::from(u16::from_be_bytes([*high, *low])) % ENVELOPE.len();
        let end = ENVELOPE.len().min(start + usize::from(*removed));
        return envelope(&[&ENVELOPE[..start], added, &ENVELOPE[end..]].concat());
    }
    envelope(bytes);
    if let Some(key) = PublicKey::parse(&String::from_utf8_lossy(bytes)) {
        assert_eq!(PublicKey::parse(&key.to_pem()).as_ref(), Some(&key));
        assert!(key == OURS.public() || open(&ENVELOPE, &[key]).is_err());
    }
    if let Ok(parsed) = Statement::parse(bytes) {
        statement(&parsed);
    }
});

fn envelope(bytes: &[u8]) {
    match open(bytes, &[THEIRS.public(), OURS.public()]) {
        Ok(opened) => assert_eq!((&opened.statement, opened.key), (&*SIGNED, OURS.public())),
        Err(refusal) => assert!(refusal.to_string().len() < 1000),
    }
}

fn statement(statement: &Statement) {
    let receipt = &statement.predicate;
    if let Ok(claims) = receipt.claims() {
        assert!(receipt.complete && !receipt.simulated && receipt.last_checks().next().is_some());
        let nodes = receipt.nodes.iter().filter(|node| node.status != "abandoned");
        for landing in nodes.flat_map(|node| &node.landings) {
            assert!(claims.iter().any(|claim| *claim.commit == landing.commit));
        }
        claims.iter().for_each(|claim| assert!(claim.commit.starts_with(claim.commit.short())));
    }
    let sealed = seal(statement, &OURS).unwrap();
    assert_eq!(open(&sealed, &[OURS.public()]).unwrap().statement, *statement);
    assert_eq!(open(&sealed, &[THEIRS.public()]), Err(Refusal::Untrusted));
}
