//! The policy of allowed MCP tools.

mod policy;

pub use self::policy::{Ruling, ToolCall, judge};
