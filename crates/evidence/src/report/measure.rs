//! Holding what commands left against what a contract asks for.

/// What one command left in its checkout.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reports {}
