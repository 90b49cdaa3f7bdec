//! What an agent's run cost.

use serde::{Deserialize, Serialize};

/// Money and tokens spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// US dollars, where known.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 0, max = 1_000_000)))]
    pub cost_usd: Option<f64>,
    /// Tokens read, cached ones included.
    #[cfg_attr(feature = "schema", schemars(range(max = 1_000_000_000_000_u64)))]
    pub input_tokens: u64,
    /// Tokens written.
    #[cfg_attr(feature = "schema", schemars(range(max = 1_000_000_000_000_u64)))]
    pub output_tokens: u64,
}

impl Usage {
    /// Tokens read and written.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        if let Some(cost) = more.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}
