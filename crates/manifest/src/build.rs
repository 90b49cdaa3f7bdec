//! Struct expressions for structs that may gain fields.

/// Builds one of omac's structs from the fields that you name.
///
/// They are `#[non_exhaustive]`, so another crate cannot write them out. This takes the same
/// syntax: it starts from the value after `..`, or else from the default, and assigns each field.
///
/// ```
/// use omac_manifest::{Node, build};
///
/// let api = build!(Node { id: "api".into(), risk: Some("high".into()) });
/// let client = build!(Node { id: "client".into(), ..api });
/// assert_eq!((client.risk.as_deref(), client.title), (Some("high"), None));
/// ```
#[macro_export]
macro_rules! build {
    (@value $field:ident) => { $field };
    (@value $field:ident $value:expr) => { $value };
    ($type:path { $($field:ident $(: $value:expr)?),+ $(,)? }) => {
        $crate::build!($type { $($field $(: $value)?,)+ ..::core::default::Default::default() })
    };
    ($type:path { $($field:ident $(: $value:expr)?,)+ ..$base:expr }) => {{
        let mut built: $type = $base;
        $(built.$field = $crate::build!(@value $field $($value)?);)+
        built
    }};
}
