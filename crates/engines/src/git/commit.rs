//! Making commits, signed if the user wants that.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use gix::ObjectId;
use gix::actor::{Signature, SignatureRef};
use gix::bstr::ByteSlice;
use gix::date::Time;
use omac_evidence::Oid;

use super::program::Git;
use super::repository::{object_id, oid};
use super::{AtPath, Error, Repository, Result};

/// How long a signing program may take. One that waits for a touch or a PIN is ended.
const SIGNING_LIMIT: Duration = Duration::from_secs(20);

/// git has no setting for gpg's arguments, and only an argument stops gpg's agent from asking.
const QUIET_GPG: &str = "#!/bin/sh\nexec \"$OMAC_GPG\" --batch --pinentry-mode error \"$@\"\n";

impl Repository {
    /// Makes an unsigned commit. With the same `seconds` it is the same commit each time.
    pub(crate) fn commit(
        &self,
        tree: &Oid,
        parent: &Oid,
        message: &str,
        seconds: Option<i64>,
    ) -> Result<Oid> {
        Ok(oid(self.write_commit(object_id(tree)?, [object_id(parent)?], message, seconds)?))
    }

    pub(super) fn write_commit(
        &self,
        tree: ObjectId,
        parents: impl IntoIterator<Item = ObjectId>,
        message: &str,
        seconds: Option<i64>,
    ) -> Result<ObjectId> {
        let time = seconds.map_or_else(Time::now_local_or_utc, |seconds| Time::new(seconds, 0));
        let [author, committer] = self.identities().map(|who| Signature { time, ..who });
        let commit = gix::objs::Commit {
            tree,
            parents: parents.into_iter().collect(),
            author,
            committer,
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        Ok(self.gix().write_object(commit)?.detach())
    }

    /// Makes a commit for the user's history: signed if `commit.gpgSign` is set. `temp` is where
    /// a folder for the signing program's files can be made.
    pub(crate) fn commit_to_land(
        &self,
        tree: &Oid,
        parent: &Oid,
        message: &str,
        temp: &Path,
    ) -> Result<Oid> {
        if !self.signs()? {
            return self.commit(tree, parent, message, None);
        }
        let gix = self.gix();
        let config = gix.config_snapshot();
        let folder = tempfile::tempdir_in(temp).at(temp)?;
        let (text, wrapper) = (folder.path().join("message"), folder.path().join("gpg"));
        fs::write(&text, message).at(&text)?;
        fs::write(&wrapper, QUIET_GPG).at(&wrapper)?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o700)).at(&wrapper)?;

        let gpg = config.trusted_path("gpg.openpgp.program")?;
        let gpg = gpg.or(config.trusted_path("gpg.program")?).unwrap_or_else(|| "gpg".into());
        let mut settings = vec![OsString::from("i18n.commitEncoding=UTF-8")];
        if gpg.file_name().is_some_and(|name| name == "gpg" || name == "gpg2") {
            settings.push([OsStr::new("gpg.program="), wrapper.as_os_str()].into_iter().collect());
        }
        let signed = self
            .with_identity(self.git(&settings, "commit-tree"))
            .env("OMAC_GPG", gpg)
            .args(["-S", "-p", parent, tree, "-F"])
            .args([text])
            .limit(SIGNING_LIMIT)
            .run();
        match signed {
            Ok(output) => Ok(oid(object_id(&output.data.trim().to_str_lossy())?)),
            Err(Error::Command { message, .. }) => Err(Error::Signing(message)),
            Err(error) => Err(error),
        }
    }

    /// Whether the user has commits signed.
    pub(crate) fn signs(&self) -> Result<bool> {
        Ok(self.gix().config_snapshot().try_boolean("commit.gpgSign")? == Some(true))
    }

    /// The author and the committer: the user, or omac where git has not been told who that is.
    pub(super) fn identities(&self) -> [Signature; 2] {
        let gix = self.gix();
        [gix.author(), gix.committer()].map(|who| {
            let omac =
                SignatureRef { name: "omac".into(), email: "omac@localhost".into(), time: "" };
            let who = who.and_then(Result::ok).filter(|who| !who.name.is_empty()).unwrap_or(omac);
            // git drops the characters that would break a commit's header.
            let tidy =
                |text: &[u8]| text.iter().filter(|b| !b"<>\n".contains(b)).copied().collect();
            Signature { name: tidy(who.name), email: tidy(who.email), time: Time::default() }
        })
    }

    /// Has a command that writes a commit or a reflog use [`Self::identities`].
    pub(super) fn with_identity(&self, mut git: Git) -> Git {
        for (role, who) in ["AUTHOR", "COMMITTER"].into_iter().zip(self.identities()) {
            git = git
                .env(&format!("GIT_{role}_NAME"), OsStr::from_bytes(&who.name))
                .env(&format!("GIT_{role}_EMAIL"), OsStr::from_bytes(&who.email));
        }
        git
    }
}
