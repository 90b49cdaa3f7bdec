//! Keeping a login that a program renews during a run.
//!
//! Claude Code and Codex renew a login by replacing its file, which needs a writable folder, and
//! the one with the user's settings must not be. So all runs share a copy in a folder of its own.
//! Renewing voids the old login, so a change to either file must reach the other. An agent can
//! write anything there, with any date, so only what looks like a renewal reaches the user's file.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_evidence::answer::MAX_BYTES;
use omac_manifest::save_atomically;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Launch;
use crate::agent::answer::{open_plain, read_limited};
use crate::agent::write_whole;
use crate::git::files;

/// How long a file that is not JSON is taken to be half written. Codex writes in place.
const WRITING: Duration = Duration::from_secs(2);
/// The keys that say who is charged, which no renewal changes.
const IDENTITY: [&str; 3] = ["OPENAI_API_KEY", "account_id", "auth_mode"];
/// The keys of the tokens that a renewal replaces.
const TOKENS: [&str; 5] = [
    "/claudeAiOauth/accessToken",
    "/claudeAiOauth/refreshToken",
    "/tokens/access_token",
    "/tokens/id_token",
    "/tokens/refresh_token",
];

/// A saved login, and the copy that runs use.
pub struct Saved {
    file: PathBuf,
    /// An agent can write this folder, but cannot move or replace it.
    pub folder: PathBuf,
    pub copy: PathBuf,
}

impl Saved {
    /// The login in the file `name` of the user's folder for a program.
    pub fn new(users: &Path, name: &str) -> Self {
        let folder = users.join("omac-login");
        Self { file: users.join(name), copy: folder.join(name), folder }
    }

    /// Whether the user has such a login.
    pub fn exists(&self) -> bool {
        self.file.exists()
    }

    /// Lets a run use and renew the copy, and says whether the user has such a login.
    pub fn offer(&self, launch: &mut Launch) -> io::Result<bool> {
        let exists = self.exists();
        if exists {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            launch.writable.push(self.folder.clone());
        }
        self.reconcile(Duration::ZERO).map(|()| exists)
    }

    /// Makes the two files the same. A user who has logged out stays logged out.
    pub fn keep(&self) -> io::Result<()> {
        self.reconcile(WRITING)
    }

    /// Does that, unless one of them may be half written and is younger than `patience`.
    fn reconcile(&self, patience: Duration) -> io::Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        // Out of an agent's reach, it holds the digest of what both files last held. Its lock
        // makes omac's threads and processes take turns.
        let agreed = (File::options().read(true).write(true).create(true).truncate(false))
            .mode(0o600)
            .open(self.folder.with_extension("sum"))?;
        agreed.lock()?;
        let remove_copy = || files::remove(&self.copy).map_err(io::Error::other);
        let Ok(file) = fs::canonicalize(&self.file) else { return remove_copy() };
        let (users, copy) = (Version::of(&file)?, Version::of(&self.copy).ok());
        let is_half_written =
            |it: &Version| it.json.is_null() && it.age.is_some_and(|age| age < patience);
        if copy.iter().chain([&users]).any(is_half_written) {
            return Ok(());
        }
        let last = read_limited(&agreed, MAX_BYTES)?;
        let is_untouched = last == Sha256::digest(&users.bytes)[..];
        let kept = match &copy {
            Some(copy) if copy.bytes == users.bytes => &users,
            Some(copy) if is_untouched && renews(&copy.json, &users.json) => {
                save_atomically(&file, &copy.bytes)?;
                copy
            }
            _ => {
                if self.copy.is_dir() {
                    remove_copy()?;
                }
                write_whole(&self.copy, &users.bytes)?;
                &users
            }
        };
        let digest = Sha256::digest(&kept.bytes);
        if last == digest[..] { Ok(()) } else { agreed.write_all_at(&digest, 0) }
    }
}

/// What one of the two files holds.
struct Version {
    bytes: Vec<u8>,
    json: Value,
    age: Option<Duration>,
}

impl Version {
    fn of(path: &Path) -> io::Result<Self> {
        let file = open_plain(path)?;
        let bytes = read_limited(&file, MAX_BYTES)?;
        let age = file.metadata()?.modified()?.elapsed().ok();
        Ok(Self { json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes, age })
    }
}

/// Whether `new` is the login `old` with other tokens: not a logout, nor another account or key.
fn renews(new: &Value, old: &Value) -> bool {
    let has = |login: &Value, key| {
        login.pointer(key).and_then(Value::as_str).is_some_and(|token| !token.is_empty())
    };
    let mut tokens = TOKENS.into_iter().filter(|key| has(old, key)).peekable();
    let is_same = |new: &Value, old: &Value| {
        // A newer program may spell out what an older one left unsaid, but adds no key.
        let is_free = |key| key != "OPENAI_API_KEY" && old[key].is_null();
        IDENTITY.into_iter().all(|key| is_free(key) || new[key] == old[key])
    };
    tokens.peek().is_some()
        && tokens.all(|key| has(new, key))
        && is_same(new, old)
        && is_same(&new["tokens"], &old["tokens"])
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use serde_json::json;

    use super::*;

    fn login(token: &str, account: &str) -> String {
        let tokens = json!({"access_token": token, "refresh_token": token, "account_id": account});
        json!({"tokens": tokens}).to_string()
    }

    fn offered(text: &str) -> (tempfile::TempDir, Saved) {
        let users = tempfile::tempdir().unwrap();
        let saved = Saved::new(users.path(), "auth.json");
        fs::write(&saved.file, text).unwrap();
        assert!(saved.offer(&mut Launch::default()).unwrap());
        (users, saved)
    }

    fn both(saved: &Saved) -> [String; 2] {
        [&saved.file, &saved.copy].map(|path| fs::read_to_string(path).unwrap())
    }

    #[test]
    fn nothing_but_a_renewal_reaches_the_users_file() {
        let mine = login("first", "me");
        let (_users, saved) = offered(&mine);
        let with_key = mine.replacen('{', r#"{"OPENAI_API_KEY":"theirs","#, 1);
        for junk in ["{}", "junk", "", &login("", "me"), &login("second", "other"), &with_key] {
            fs::write(&saved.copy, junk).unwrap();
            saved.keep().unwrap();
            saved.offer(&mut Launch::default()).unwrap();
            assert_eq!(both(&saved), [&*mine; 2], "{junk}");
        }
        fs::remove_file(&saved.copy).unwrap();
        fs::create_dir_all(saved.copy.join("folder")).unwrap();
        saved.keep().unwrap();
        assert_eq!(both(&saved), [&*mine; 2]);

        let (_users, saved) = offered(r#"{"key": "mine"}"#);
        fs::write(&saved.copy, r#"{"key": "theirs"}"#).unwrap();
        saved.keep().unwrap();
        assert_eq!(both(&saved), [r#"{"key": "mine"}"#; 2]);
    }

    #[test]
    fn a_link_in_place_of_the_copy_is_neither_read_nor_written() {
        let (mine, other) = (login("first", "me"), login("hidden", "me"));
        let (users, saved) = offered(&mine);
        let target = users.path().join("target");
        fs::write(&target, &other).unwrap();
        fs::remove_file(&saved.copy).unwrap();
        std::os::unix::fs::symlink(&target, &saved.copy).unwrap();
        saved.keep().unwrap();
        assert_eq!(both(&saved), [&*mine; 2]);
        assert_eq!(fs::read_to_string(target).unwrap(), other);
    }

    #[test]
    fn a_renewal_that_is_half_written_is_not_lost() {
        let (_users, saved) = offered(&login("first", "me"));
        let (writing, renewed) = (File::create(&saved.copy).unwrap(), login("second", "me"));
        saved.reconcile(Duration::MAX).unwrap();
        writing.write_all_at(renewed.as_bytes(), 0).unwrap();
        saved.keep().unwrap();
        assert_eq!(both(&saved), [&*renewed; 2]);
    }

    #[test]
    fn the_users_own_login_and_logout_win_whatever_the_dates() {
        let (_users, saved) = offered(&login("first", "me"));
        let tomorrow = SystemTime::now() + Duration::from_secs(86_400);
        File::open(&saved.copy).unwrap().set_modified(tomorrow).unwrap();
        let again = login("second", "me");
        fs::write(&saved.file, &again).unwrap();
        saved.keep().unwrap();
        assert_eq!(both(&saved), [&*again; 2]);
        fs::remove_file(&saved.file).unwrap();
        assert!(!saved.offer(&mut Launch::default()).unwrap() && !saved.copy.exists());
    }
}
