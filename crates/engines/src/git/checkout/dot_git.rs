//! The `.git` that agents and checks see: a private repository that borrows the user's objects.
//!
//! It has no remote and none of the user's branches, so ordinary git commands have no way back.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use gix::bstr::{BString, ByteSlice};
use omac_evidence::Oid;

use super::{Checkout, Patterns, copy_with_time};
use crate::git::{AtPath, Result, files};

/// The user's settings that decide which files look changed.
const CARRIED: &[(&str, &[&str])] = &[
    ("core", &["autocrlf", "eol", "excludesFile", "attributesFile", "ignoreCase", "symlinks"]),
    ("filter.lfs", &["clean", "smudge", "process", "required"]),
];

/// What a checkout is of.
pub(crate) struct Head<'a> {
    pub(crate) commit: &'a Oid,
    /// The target's name and head, so that `git diff <target>` works there.
    pub(crate) target: Option<(&'a str, &'a Oid)>,
}

impl Checkout<'_> {
    pub(super) fn write_dot_git(&self, head: &Head<'_>, unlisted: &Patterns) -> Result<()> {
        let (dot_git, theirs) = (self.root.join(".git"), self.repository.common_dir());
        files::remove(&dot_git)?;
        for folder in ["objects/info", "refs", "info"].map(|name| dot_git.join(name)) {
            fs::create_dir_all(&folder).at(&folder)?;
        }
        let read = |name| {
            let path = theirs.join(name);
            files::if_present(fs::read(&path)).at(&path).map(Option::unwrap_or_default)
        };
        let (pointer, branches) = match head.target {
            None => (format!("{}\n", head.commit), String::new()),
            Some((target, base)) => (
                format!("ref: refs/heads/{target}-work\n"),
                format!("{base} refs/heads/{target}\n{} refs/heads/{target}-work\n", head.commit),
            ),
        };
        let contents = [
            ("HEAD", pointer.into_bytes()),
            ("packed-refs", [branches.as_bytes(), self.repository.packed_tags()?].concat()),
            ("config", self.config().into()),
            ("objects/info/alternates", [theirs.as_os_str().as_bytes(), b"/objects\n"].concat()),
            ("info/exclude", [read("info/exclude")?, unlisted.ignore_rules().into()].concat()),
            ("info/attributes", read("info/attributes")?),
            ("shallow", read("shallow")?),
        ];
        for (name, content) in contents.iter().filter(|(_, content)| !content.is_empty()) {
            fs::write(dot_git.join(name), content).at(&dot_git)?;
        }
        copy_with_time(&self.index_file(), &dot_git.join("index")).at(&dot_git)
    }

    fn config(&self) -> BString {
        let gix = self.repository.gix();
        let [_, committer] = self.repository.identities();
        let mut text = BString::default();
        let mut set = |section: &str, key: &str, value: &[u8]| {
            let value = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
            text.extend(
                [format!("[{section}]\n\t{key} = \"").as_bytes(), &value, b"\"\n"].concat(),
            );
        };
        // Older libraries refuse version 1, so only the repositories that need it get it.
        if gix.object_hash() == gix::hash::Kind::Sha1 {
            set("core", "repositoryFormatVersion", b"0");
        } else {
            set("core", "repositoryFormatVersion", b"1");
            set("extensions", "objectFormat", gix.object_hash().to_string().as_bytes());
        }
        set("user", "name", &committer.name);
        set("user", "email", &committer.email);
        set("commit", "gpgSign", b"false");
        set("tag", "gpgSign", b"false");
        set("core", "fsmonitor", b"");
        set("gc", "auto", b"0");
        for (section, keys) in CARRIED {
            for key in *keys {
                if let Some(value) = gix.config_snapshot().string(&format!("{section}.{key}")) {
                    set(section, key, &value);
                }
            }
        }
        text
    }
}
