//! The guides that `omac guide` prints, and the role templates among them, in both languages.

use omac_manifest::{Language, Template};

/// The files with these names, one after another, in `language`.
macro_rules! page {
($language:ident, $($name:literal),+) => {
        match $language {
            Language::Cn => page!(in "cn", $($name),+),
            _ => page!(in "en", $($name),+),
        }
    };
    (in $folder:literal, $first:literal $(, $more:literal)*) => {
        concat!(
            include_str!(concat!("guides/", $folder, "/", $first, ".md"))
            $(, "\n", include_str!(concat!("guides/", $folder, "/", $more, ".md")))*
        )
    };
}

/// Something that an agent writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Artifact {
    /// The design and the project's rules.
    Design,
    /// The acceptance document.
    Acceptance,
    /// The manifest.
    Manifest,
    /// Repair nodes.
    Repair,
    /// An amendment.
    Amendment,
    /// The answer of a worker, a reviewer or an acceptor.
    Evidence,
}

/// What a guide is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topic {
    /// The list of guides.
    Index,
    /// From a goal to a delivery.
    Workflow,
    /// Who does what.
    Roles,
    /// What to do when a delivery stops.
    Recovery,
    /// A role's template.
    Role(Template),
    /// A format, with an example that passes its gate.
    Artifact(Artifact),
}

/// Every topic, by the words that name it.
pub const TOPICS: [(&str, Topic); 19] = [
    ("index", Topic::Index),
    ("workflow", Topic::Workflow),
    ("roles", Topic::Roles),
    ("recovery", Topic::Recovery),
    ("role planner", Topic::Role(Template::Planner)),
    ("role architect", Topic::Role(Template::Architect)),
    ("role product-manager", Topic::Role(Template::ProductManager)),
    ("role orchestrator", Topic::Role(Template::Orchestrator)),
    ("role worker", Topic::Role(Template::Worker)),
    ("role backend", Topic::Role(Template::Backend)),
    ("role frontend", Topic::Role(Template::Frontend)),
    ("role reviewer", Topic::Role(Template::Reviewer)),
    ("role acceptor", Topic::Role(Template::Acceptor)),
    ("artifact design", Topic::Artifact(Artifact::Design)),
    ("artifact acceptance", Topic::Artifact(Artifact::Acceptance)),
    ("artifact manifest", Topic::Artifact(Artifact::Manifest)),
    ("artifact repair", Topic::Artifact(Artifact::Repair)),
    ("artifact amendment", Topic::Artifact(Artifact::Amendment)),
    ("artifact evidence", Topic::Artifact(Artifact::Evidence)),
];

impl Topic {
    /// The topic that `words` name, in any letter case. A role has every name that the config takes.
    pub fn named(words: &str) -> Option<Self> {
        let words = Vec::from_iter(words.split_whitespace()).join(" ").to_lowercase();
        match words.strip_prefix("role ") {
            Some(name) => serde_json::from_value(name.into()).ok().map(Self::Role),
            None if words.is_empty() => Some(Self::Index),
            None => TOPICS.iter().find(|(name, _)| *name == words).map(|(_, topic)| *topic),
        }
    }

    /// The guide, as Markdown.
    pub fn text(self, language: Language) -> &'static str {
        match self {
            Self::Index => page!(language, "index"),
            Self::Workflow => page!(language, "workflow"),
            Self::Roles => page!(language, "roles"),
            Self::Recovery => page!(language, "recovery"),
            Self::Role(Template::Planner) => page!(language, "role/planner"),
            Self::Role(Template::Architect) => page!(language, "role/architect"),
            Self::Role(Template::ProductManager) => page!(language, "role/product-manager"),
            Self::Role(Template::Orchestrator) => page!(language, "role/orchestrator"),
            Self::Role(Template::Worker) => page!(language, "role/worker"),
            Self::Role(Template::Backend) => page!(language, "role/worker", "role/backend"),
            Self::Role(Template::Frontend) => page!(language, "role/worker", "role/frontend"),
            Self::Role(Template::Reviewer) => page!(language, "role/reviewer"),
            Self::Role(Template::Acceptor) => page!(language, "role/acceptor"),
            Self::Artifact(Artifact::Design) => page!(language, "artifact/design"),
            Self::Artifact(Artifact::Acceptance) => page!(language, "artifact/acceptance"),
            Self::Artifact(Artifact::Manifest) => page!(language, "artifact/manifest"),
            Self::Artifact(Artifact::Repair) => page!(language, "artifact/repair"),
            Self::Artifact(Artifact::Amendment) => page!(language, "artifact/amendment"),
            Self::Artifact(Artifact::Evidence) => page!(language, "artifact/evidence"),
            Self::Role(_) => page!(language, "roles"),
        }
    }
}
