//! omac's journal, driver and project API
