//! What the types cannot say about keys. The deserializer and the schemas both follow this.

/// Keys under which `${NAME}` is left to the shell.
pub(crate) const COMMANDS: &[&str] = &["commands", "verification_commands"];

/// Lists of prose, in which an unquoted `- Note: text` is that text although YAML makes it a map.
pub(crate) const PROSE: &[&str] =
    &["non_goals", "covers", "acceptance", "acceptance_claims", "acceptance_refs"];

/// A key for which null is neither of its two empty meanings, and what to write in its place.
pub(crate) const NEVER_NULL: (&str, &str) =
    ("consumes", "write `[]` for no inputs, or remove the key to allow anything upstream");

/// Keys of oh-my-multica that are accepted although no field takes them.
pub(crate) struct Foreign {
    /// The name of the type in whose map they may appear.
    pub owner: &'static str,
    pub keys: &'static [&'static str],
    /// Why they have no effect. Without a reason there is no notice.
    pub reason: Option<&'static str>,
}

pub(crate) const FOREIGN: &[Foreign] = &[
    // Run state, of which the import reads what it needs.
    Foreign {
        owner: "Node",
        keys: &[
            "status",
            "work_item_id",
            "merged",
            "merged_at",
            "merge_request_state",
            "recovery_marker",
            "held",
            "hold_reason",
            "retry_note",
            "defect_pending",
        ],
        reason: None,
    },
    // What is added to a proposal once it has been reviewed.
    Foreign {
        owner: "Amendment",
        keys: &[
            "identity_schema",
            "base",
            "review",
            "analysis",
            "human_confirmation",
            "human_reason",
            "apply_result",
        ],
        reason: None,
    },
    Foreign {
        owner: "Contract",
        keys: &["acceptance_doc"],
        reason: Some("the acceptance document is the one that `meta.acceptance_file` names"),
    },
    Foreign {
        owner: "Config",
        keys: &["reconcile"],
        reason: Some("omac keeps its state in a journal and has nothing to scan"),
    },
    Foreign {
        owner: "Defaults",
        keys: &["coverage_gate"],
        reason: Some("a coverage gate applies only where a contract sets `coverage_gate`"),
    },
    Foreign {
        owner: "Retry",
        keys: &["environment"],
        reason: Some("a worker that reports a broken environment waits for `omac node retry`"),
    },
    Foreign {
        owner: "ReviewConfig",
        keys: &["invalid_evidence_restarts"],
        reason: Some("`retry.no_submit_runs` bounds a reviewer's invalid reports"),
    },
];
