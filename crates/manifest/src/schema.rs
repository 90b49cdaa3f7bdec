//! JSON Schemas of the files, for editors.
//!
//! They are derived from the types and then widened to the loose shapes that the reader takes, so
//! that an editor does not flag a file that loads. Rules that span keys are the lint's alone.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::manifest::Document;
use crate::yaml::keys;
use crate::{Acceptance, Amendment, Config};

/// The schema of `.omac/config.yaml`.
pub fn config() -> Value {
    loose::<Config>("omac config")
}

/// The schema of a manifest.
pub fn manifest() -> Value {
    loose::<Document>("omac manifest")
}

/// The schema of an acceptance document.
pub fn acceptance() -> Value {
    loose::<Acceptance>("omac acceptance document")
}

/// The schema of an amendment.
pub fn amendment() -> Value {
    loose::<Amendment>("omac amendment")
}

fn loose<T: JsonSchema>(title: &str) -> Value {
    // Draft 7 is the newest that YAML language servers fully support.
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(widen));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    for foreign in keys::FOREIGN {
        let is_root = T::schema_name() == foreign.owner;
        let owner = if is_root { String::new() } else { format!("/definitions/{}", foreign.owner) };
        let Some(properties) = schema.pointer_mut(&format!("{owner}/properties")) else { continue };
        let about = match foreign.reason {
            Some(reason) => format!("Has no effect: {reason}."),
            None if is_root => "Added once the proposal has been reviewed.".to_owned(),
            None => "State of a run that oh-my-multica began.".to_owned(),
        };
        for &key in foreign.keys {
            properties[key] = json!({ "description": about });
        }
    }
    schema["title"] = title.into();
    schema
}

fn widen(schema: &mut Schema) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (_, list) in
            properties.iter_mut().filter(|(key, _)| keys::PROSE.contains(&key.as_str()))
        {
            if let Some(items) = list.get_mut("items") {
                *items = json!({ "type": ["string", "object"], "maxProperties": 1 });
            }
        }
        if schema.get("additionalProperties").is_none() {
            schema.insert("patternProperties".into(), json!({ "^x-": true }));
            schema.insert("additionalProperties".into(), false.into());
        }
    }
    // A section's default repeats those of its keys, and an empty default says nothing.
    if schema
        .get("default")
        .is_some_and(|it| it.is_object() || it.is_array() || it.is_null() || it == "")
    {
        schema.remove("default");
    }
    schema.remove("format");
    if schema.get("const").is_some_and(|word| word == "off") {
        // YAML 1.1 tools read the bare word as a boolean.
        schema.remove("const");
        schema.remove("type");
        schema.insert("enum".into(), json!(["off", false]));
    }
    let Some(written) = schema.get("type").filter(|_| schema.get("const").is_none()) else {
        return;
    };
    let mut types = written.as_array().cloned().unwrap_or_else(|| vec![written.clone()]);
    let holds_maps = schema.get("items").is_some_and(|items| items.get("$ref").is_some());
    let more: &[&str] = match types.first().and_then(Value::as_str) {
        Some("string") => &["number", "boolean", "null"],
        Some("array") if !holds_maps => &["string", "number", "boolean", "null"],
        // In quotes, or a variable.
        Some("integer" | "number" | "boolean") => &["string", "null"],
        _ => &["null"],
    };
    for &name in more {
        if !types.contains(&name.into()) {
            types.push(name.into());
        }
    }
    schema.insert("type".into(), types.into());
}
