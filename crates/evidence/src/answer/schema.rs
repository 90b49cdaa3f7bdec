//! One JSON Schema, both to show and to validate with.

use std::marker::PhantomData;
use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::first_errors;

pub(super) struct Schema<T> {
    json: Value,
    /// Compiled on first use: most workers are shown the schema and write no answer.
    validator: OnceLock<Validator>,
    of: PhantomData<fn() -> T>,
}

impl<T: JsonSchema + DeserializeOwned> Schema<T> {
    pub fn new() -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let json = settings.into_generator().into_root_schema_for::<T>().to_value();
        Self { json, validator: OnceLock::new(), of: PhantomData }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn read(&self, answer: &Value) -> Result<T, Vec<String>> {
        let validator = self.validator.get_or_init(|| {
            jsonschema::validator_for(&self.json).expect("schemars writes valid schemas")
        });
        let mut errors = Vec::new();
        validator.iter_errors(answer).for_each(|error| explain(&error, &mut errors));
        if !errors.is_empty() {
            return Err(first_errors(errors));
        }
        T::deserialize(answer).map_err(|error| first_errors(vec![error.to_string()]))
    }
}

/// Says what is wrong and where. Of a choice of schemas, "none of them fits" would not help.
fn explain(error: &ValidationError<'_>, errors: &mut Vec<String>) {
    use ValidationErrorKind::{AnyOf, Constant, OneOfNotValid, Pattern, Type};

    let path = error.instance_path().as_str();
    let what = match error.kind() {
        AnyOf { context } | OneOfNotValid { context } => {
            let mut choices = Vec::new();
            for cause in context.iter().flatten() {
                if let Constant { expected_value } = cause.kind() {
                    choices.push(expected_value.to_string());
                }
            }
            let wrong_type = |cause: &ValidationError<'_>| {
                matches!(cause.kind(), Type { .. }) && cause.instance_path().as_str() == path
            };
            let meant = context.iter().find(|causes| !causes.iter().any(wrong_type));
            match meant.or(context.first()) {
                Some(causes) if choices.is_empty() => {
                    return causes.iter().for_each(|cause| explain(cause, errors));
                }
                _ => format!("must be one of {}", choices.join(", ")),
            }
        }
        Pattern { .. } => "must not be blank".into(),
        _ => error.masked_with("the value").to_string(),
    };
    errors.push(format!("{}: {what}", path.strip_prefix('/').unwrap_or("the answer")));
}
