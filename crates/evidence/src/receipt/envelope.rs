//! The DSSE envelope.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::Signer;
use serde::{Deserialize, Serialize};

use super::statement::malformed;
use super::{PublicKey, Refusal, SecretKey, Statement};

/// The size of the largest receipt.
pub const MOST_BYTES: usize = 512 << 20;
/// Each signature costs a pass over the payload for each trusted key.
const MOST_SIGNATURES: usize = 16;
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    #[serde(default)]
    keyid: Option<String>,
    sig: String,
}

/// A statement that a trusted key has signed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Opened {
    /// What was signed.
    pub statement: Statement,
    /// Who signed it.
    pub key: PublicKey,
}

/// Signs `statement`, and gives the text of its envelope.
pub fn seal(statement: &Statement, key: &SecretKey) -> Result<Vec<u8>, Refusal> {
    let payload = serde_json::to_vec(statement).map_err(malformed)?;
    let sig = BASE64_STANDARD.encode(key.0.sign(&signed(PAYLOAD_TYPE, &payload)).to_bytes());
    let envelope = Envelope {
        payload_type: PAYLOAD_TYPE.into(),
        payload: BASE64_STANDARD.encode(payload),
        signatures: vec![Signature { keyid: Some(key.public().id()), sig }],
    };
    let mut text = serde_json::to_vec(&envelope).map_err(malformed)?;
    text.push(b'\n');
    if text.len() > MOST_BYTES { Err(Refusal::TooLarge(MOST_BYTES)) } else { Ok(text) }
}

/// Reads a receipt from any bytes. Its payload is parsed only once one of the `trusted` keys is
/// found to have signed it.
pub fn open(bytes: &[u8], trusted: &[PublicKey]) -> Result<Opened, Refusal> {
    if bytes.len() > MOST_BYTES {
        return Err(Refusal::TooLarge(MOST_BYTES));
    }
    let text = str::from_utf8(bytes).map_err(|_| malformed("it is not UTF-8 text"))?;
    let Envelope { payload_type, payload, signatures } =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(malformed)?;
    if signatures.len() > MOST_SIGNATURES {
        return Err(malformed(format_args!("it has more than {MOST_SIGNATURES} signatures")));
    }
    let payload = decode(&payload).ok_or_else(|| malformed("its payload is not base64"))?;
    let message = signed(&payload_type, &payload);
    let sigs = signatures.iter().filter_map(|it| decode(&it.sig));
    let sigs: Vec<_> =
        sigs.filter_map(|it| ed25519_dalek::Signature::from_slice(&it).ok()).collect();
    let signs = |key: &&PublicKey| sigs.iter().any(|it| key.0.verify_strict(&message, it).is_ok());
    let Some(key) = trusted.iter().find(signs) else {
        // The id is not signed, so it only chooses the message.
        let is_named = |key: &PublicKey| signatures.iter().any(|it| it.keyid == Some(key.id()));
        let altered = trusted.iter().any(is_named);
        return Err(if altered { Refusal::Altered } else { Refusal::Untrusted });
    };
    if payload_type != PAYLOAD_TYPE {
        return Err(Refusal::Foreign(payload_type));
    }
    Ok(Opened { statement: Statement::parse(&payload)?, key: key.clone() })
}

/// The bytes that are signed: DSSE's pre-authentication encoding.
fn signed(kind: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len()).as_bytes(), payload].concat()
}

/// DSSE has verifiers accept both alphabets.
fn decode(text: &str) -> Option<Vec<u8>> {
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    [STANDARD, URL_SAFE].iter().find_map(|it| GeneralPurpose::new(it, config).decode(text).ok())
}
