//! What a reviewer must answer.

use std::borrow::Cow;

use omac_manifest::Contract;
use serde::{Deserialize, Serialize};

/// One question that a review must answer with `pass` or `fail`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obligation {
    /// Its id, such as `dimension:structure`.
    pub obligation_id: Cow<'static, str>,
    /// Its kind.
    pub category: Cow<'static, str>,
    /// What must hold.
    pub requirement: Cow<'static, str>,
    /// What it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<serde_json::Value>,
}

/// The obligations for reviewing a change to `paths` under `contract`.
pub fn obligations(_contract: &Contract, _paths: &[String]) -> Vec<Obligation> {
    ["dimension:structure", "dimension:execution"]
        .map(|id| Obligation {
            obligation_id: id.into(),
            category: "dimension".into(),
            requirement: "".into(),
            subject: None,
        })
        .into()
}
