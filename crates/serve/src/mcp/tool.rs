//! What all tools share.

use std::fmt::Display;
use std::path::PathBuf;

use omac_runtime::{Project, Stop};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A tool, as the arguments of one call of it.
pub(super) trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    /// What it does and when to call it, for a model.
    const DESCRIPTION: &str;
    const READS_ONLY: bool;

    /// It may block.
    fn call(self, place: &Place) -> Answer;
}

pub(super) type Answer = Result<Value, Refusal>;

/// Why a tool did nothing, and what to do about that.
pub(super) struct Refusal(pub String);

impl<E: Display> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub(super) fn answer(data: impl Serialize) -> Answer {
    Ok(serde_json::to_value(data)?)
}

/// An optional argument, unless it is blank. They are not `Option`s, since some providers refuse a
/// schema with a list of types.
pub(super) fn given(text: &str) -> Option<&str> {
    Some(text).filter(|it| !it.trim().is_empty())
}

/// A tool, as the server lists and calls it.
pub(super) struct Entry {
    pub about: rmcp::model::Tool,
    pub call: fn(JsonObject, &Place) -> Answer,
}

impl Entry {
    pub fn of<T: Tool>() -> Self {
        let hints =
            ToolAnnotations::new().read_only(T::READS_ONLY).destructive(false).open_world(false);
        let about = rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, JsonObject::new());
        let mut about = about.with_input_schema::<T>().with_annotations(hints);
        // OpenAI's API wants `properties` even if there are none, and Ajv warns of Rust's formats.
        let schema = std::sync::Arc::make_mut(&mut about.input_schema);
        let properties = schema.entry("properties").or_insert_with(|| JsonObject::new().into());
        let each = properties.as_object_mut().into_iter().flat_map(JsonObject::values_mut);
        each.filter_map(Value::as_object_mut).for_each(|it| drop(it.remove("format")));
        Self { about, call: |arguments, place| parse::<T>(arguments)?.call(place) }
    }
}

fn parse<T: Tool>(mut arguments: JsonObject) -> Result<T, Refusal> {
    // Models send null for what they leave out.
    arguments.retain(|_, value| !value.is_null());
    serde_json::from_value(arguments.into()).map_err(|error| {
        let schema = schemars::schema_for!(T).to_value();
        let is_required = |name| schema["required"].as_array().is_some_and(|it| it.contains(&name));
        let shown = |(name, about): (&String, &Value)| {
            let optional = if is_required(Value::from(&**name)) { "" } else { "?" };
            format!("{name}{optional}: {}", about["type"].as_str().unwrap_or("any"))
        };
        let takes: Vec<_> =
            schema["properties"].as_object().into_iter().flatten().map(shown).collect();
        Refusal(format!("{error}; call it again as {}({})", T::NAME, takes.join(", ")))
    })
}

/// Where a call runs.
pub(super) struct Place {
    /// The folder that the server was started for.
    pub folder: PathBuf,
    /// Says that the client has cancelled the call, or gone.
    pub stop: Stop,
}

impl Place {
    /// The project, opened anew for each call. Its config is not read.
    pub fn project(&self) -> Result<Project, Refusal> {
        Ok(Project::unconfigured(&self.folder)?)
    }
}

/// The file or folder of `project` that a client means by `path`, with no link left in it.
/// The refusal does not tell whether something outside exists.
pub(super) fn inside(project: &Project, path: &str) -> Result<PathBuf, Refusal> {
    let top = project.repository().map_or(project.root(), |it| it.work_tree());
    let found = [project.root(), top].into_iter().find_map(|it| it.join(path).canonicalize().ok());
    found.filter(|it| it.starts_with(top)).ok_or_else(|| {
        Refusal(format!("`{path}` is not in this project; give a path from {}", top.display()))
    })
}
