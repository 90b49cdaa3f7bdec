//! Files that list things of another crate's type.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::yaml::{Report, Tree, View, at};
use crate::{Diagnostics, file};

/// Reads a YAML or JSON file that holds one `T`, a list of them, or such a list under `key`.
pub fn load_list<T: DeserializeOwned + Default>(
    path: &Path,
    key: &'static str,
) -> Result<Vec<T>, Diagnostics> {
    let text = file::read(path)?;
    let tree = Tree::parse(&text, path)?;
    let mut report = Report::new(&tree, path);
    let items = match tree.view(tree.root) {
        View::Null | View::List(_) => report.read(&[], None),
        _ if tree.find(at![key]).is_some() => report.read(at![key], None),
        _ => vec![report.read(&[], None)],
    };
    report.finish().into_notices().map(|_| items)
}
