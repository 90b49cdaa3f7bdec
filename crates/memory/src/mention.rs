//! Files that a text names.

use std::ops::Range;

/// What a name without a folder must end in to be taken for a file's.
const EXTENSIONS: &str = "c cc cfg conf cpp cs css csv dart ex exs go gradle h hpp html ini java js json jsx kt lock \
    lua md mjs php proto py rb rs rst scala scss sh sql svelte swift tf toml ts tsx txt vue xml yaml yml zig";

/// Names that say nothing without their folder.
const CONVENTIONAL: &[&str] =
    &["__init__", "index", "lib", "main", "mod", "readme", "types", "util", "utils"];

/// A file's path, whole or in part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mention<'a>(pub &'a str);

impl<'a> Mention<'a> {
    /// The paths in `text`, and where each stands.
    pub fn all(text: &'a str) -> impl Iterator<Item = (Range<usize>, Self)> {
        let apart = |c: char| !(c.is_ascii_alphanumeric() || "_-./\\@".contains(c));
        text.split(apart).filter_map(move |run| {
            let path = run.trim_end_matches(['.', '-']);
            let (stem, extension) = Self(path).name().rsplit_once('.')?;
            let start = path.as_ptr().addr() - text.as_ptr().addr();
            let known = !stem.is_empty() && EXTENSIONS.split(' ').any(|it| it == extension);
            known.then(|| (start..start + path.len(), Self(path.trim_start_matches("./"))))
        })
    }

    /// Its last part.
    pub fn name(self) -> &'a str {
        self.0.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// That less its extension.
    pub fn stem(self) -> &'a str {
        self.name().rsplit_once('.').map_or(self.name(), |(stem, _)| stem)
    }

    /// Whether many folders have a file of its name.
    pub fn is_conventional(self) -> bool {
        CONVENTIONAL.iter().any(|name| self.stem().eq_ignore_ascii_case(name))
    }

    /// A term for its name, and one for that with its folder's.
    pub fn terms(self) -> [String; 2] {
        let mut parts = self.0.rsplit(['/', '\\']);
        let (name, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        [name.into(), [folder, name].concat()]
            .map(|text: String| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""))
    }
}
