//! Ed25519 keys, in the PEM forms that OpenSSL reads and writes.

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};

/// A key that signs receipts.
#[derive(Debug)]
pub struct SecretKey(pub(super) SigningKey);

/// A key that checks them. It displays as one line: the body of its PEM form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(pub(super) VerifyingKey);

impl SecretKey {
    /// The key that these random bytes make.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// Reads a key in PKCS #8 PEM form.
    pub fn parse(pem: &str) -> Option<Self> {
        SigningKey::from_pkcs8_pem(trimmed(pem)).ok().map(Self)
    }

    /// The key in PKCS #8 PEM form.
    pub fn to_pem(&self) -> String {
        // OpenSSL 3.0 cannot read the later version, which includes the public key.
        let pair = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        pair.to_pkcs8_pem(LineEnding::LF).map(|pem| pem.to_string()).unwrap_or_default()
    }

    /// Its public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }
}

impl PublicKey {
    /// Reads a key in PEM form, or as it is displayed.
    pub fn parse(text: &str) -> Option<Self> {
        // YAML and shells may have turned its line breaks into spaces.
        let parts = trimmed(text).split("-----").filter(|part| !part.ends_with(" PUBLIC KEY"));
        let body: String = parts.flat_map(str::split_whitespace).collect();
        VerifyingKey::from_public_key_der(&BASE64_STANDARD.decode(body).ok()?).ok().map(Self)
    }

    /// The key in PEM form.
    pub fn to_pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).unwrap_or_default()
    }

    /// Its name in envelopes: the SHA-256 of its DER form.
    pub fn id(&self) -> String {
        super::hex(&Sha256::digest(self.der()))
    }

    fn der(&self) -> Vec<u8> {
        self.0.to_public_key_der().map(|der| der.into_vec()).unwrap_or_default()
    }
}

impl std::fmt::Display for PublicKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&BASE64_STANDARD.encode(self.der()))
    }
}

fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}
