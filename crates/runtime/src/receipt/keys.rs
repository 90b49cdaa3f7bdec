//! The user's signing key, and the keys that they trust.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use omac_evidence::receipt::{PublicKey, SecretKey};

use crate::engine::key_folders;
use crate::{Error, Project, Result};

const KEY_FILE: &str = "receipts.pem";
/// Far more than a key takes.
const MOST_BYTES: u64 = 64 << 10;

impl Project {
    /// The public half of the user's signing key, which is made if there is none.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(self.signing_key()?.public())
    }

    pub(super) fn signing_key(&self) -> Result<SecretKey> {
        let homeless = || Error::Request("there is no folder for the signing key; set HOME".into());
        let path = self.key_file().ok_or_else(homeless)?;
        if !path.exists() {
            create(&path).map_err(Error::at(&path))?;
        }
        read_secret(&path)
    }

    /// The user's own key if they have one, `more`, and the project's `trusted_keys`.
    pub(super) fn trusted_keys(&self, more: &[String]) -> Result<Vec<PublicKey>> {
        let own = self.key_file().filter(|path| path.exists());
        let own = own.map(|path| Ok(read_secret(&path)?.public()));
        let given = more.iter().map(|it| read_public(it, "".as_ref(), "--key"));
        let listed = self.config.trusted_keys.iter();
        let listed = listed.map(|it| read_public(it, self.root(), "`trusted_keys` in the config"));
        own.into_iter().chain(given).chain(listed).collect()
    }

    pub(super) fn key_file(&self) -> Option<PathBuf> {
        Some(self.keys.clone().or_else(|| key_folders().into_iter().next())?.join(KEY_FILE))
    }
}

/// Only its owner can ever read the file, it is never seen half written, and of two processes that
/// make one at once, one wins.
fn create(path: &Path) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::NotFound)?;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(SecretKey::from_seed(&seed).to_pem().as_bytes())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => File::open(folder)?.sync_all(),
    }
}

fn text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn read_secret(path: &Path) -> Result<SecretKey> {
    SecretKey::parse(&text(path).map_err(Error::at(path))?).ok_or_else(|| {
        Error::Request(format!(
            "{} is not an Ed25519 private key in PEM form; restore it, or move it away to get a \
             new one",
            path.display()
        ))
    })
}

/// `entry` is a key, or the path from `folder` of a file with one.
fn read_public(entry: &str, folder: &Path, source: &str) -> Result<PublicKey> {
    let wrong = |what: String| {
        Error::Request(format!("{source}: {what}; `omac receipt key` prints a user's public key"))
    };
    let public = |text: &str| match text.contains("PRIVATE KEY") {
        true => Err(wrong("that is a private key, which must stay secret".into())),
        false => Ok(PublicKey::parse(text)),
    };
    if let Some(key) = public(entry)? {
        return Ok(key);
    }
    let text = text(&folder.join(entry))
        .map_err(|error| wrong(format!("{entry:?} is neither a key nor a file ({error})")))?;
    public(&text)?
        .ok_or_else(|| wrong(format!("{entry} holds no Ed25519 public key, or more than one")))
}
