//! What a repository has learned, and search over it.
