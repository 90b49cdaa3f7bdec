//! Digests of what documents say, whatever their comments, layout and order of keys.

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{Acceptance, Manifest, Plan};

/// The SHA-256 of `bytes`, as lower-case hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Of compact JSON with sorted keys. Nulls are left out, so a new optional key changes no digest.
pub(crate) fn digest(value: &impl Serialize) -> String {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(map) => {
                map.retain(|_, value| !value.is_null());
                map.values_mut().for_each(drop_nulls);
            }
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            _ => {}
        }
    }
    // Every map here has text for keys, so this cannot fail.
    let mut value = serde_json::to_value(value).unwrap_or_default();
    drop_nulls(&mut value);
    value.sort_all_objects();
    sha256(value.to_string())
}

impl Plan {
    /// The SHA-256, in hex, of the nodes in their order.
    pub fn digest(&self) -> String {
        digest(&self.nodes())
    }
}

impl Manifest {
    /// The SHA-256, in hex, of `meta` and the nodes. Comments, layout and run state do not count.
    pub fn digest(&self) -> String {
        digest(&(&self.meta, self.plan.digest()))
    }
}

impl Acceptance {
    /// The SHA-256, in hex, of the requirements and flows. Comments and layout do not count.
    pub fn digest(&self) -> String {
        digest(self)
    }
}
