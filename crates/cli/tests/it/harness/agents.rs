//! Scripts for agents.

/// A worker that writes `<node>.txt`.
pub const WRITE: &str = r#"echo "$OMAC_NODE" > "$OMAC_NODE.txt""#;
/// A reviewer that passes everything.
pub const APPROVE: &str = "review pass";

/// What every script can call:
///
/// - `review VERDICT [TEXT]` answers each obligation and open blocker. `TEXT`, escaped for JSON, is
///   the blocker of a `reject` or the nit of a `pass-with-nits`.
/// - `record` copies the prompt and the task to `$NOTES/<node>.<role>.<attempt>.md` and `.json`.
/// - `pause NAME` leaves the note `NAME.waiting`, and waits until there is the note `NAME.go`.
pub const FUNCTIONS: &str = r#"
ids() {
    sed -n "/^    \"$1\": \[\$/,/^    \]/s/^ *\"$2\": \(\".*\"\),\{0,1\}\$/\1/p" "$OMAC_TASK"
}
results() {
    ids "$1" "$2" | {
        status=$3 comma=
        while read -r id; do
            printf '%s{"%s": %s, "status": "%s", "evidence": "Scripted."}' "$comma" "$2" "$id" "$status"
            status=$4 comma=,
        done
    }
}
review() {
    first=pass earlier=fixed blockers= nits= text=${2:-Something is wrong.}
    case $1 in
    pass-with-nits) nits="\"$text\"" ;;
    reject)
        first=fail earlier=unchanged
        blockers="{\"root_cause_key\": \"scripted\", \"summary\": \"$text\",
            \"obligation_id\": $(ids review_obligations obligation_id | sed -n 1p),
            \"evidence\": \"Scripted.\", \"required_fix\": \"Mend it.\"}" ;;
    esac
    printf '{"verdict": "%s", "blockers": [%s], "nits": [%s],
        "obligation_results": [%s], "prior_blocker_results": [%s]}\n' "$1" "$blockers" "$nits" \
        "$(results review_obligations obligation_id $first pass)" \
        "$(results prior_open_blockers blocker_id $earlier fixed)" > "$OMAC_RESULT"
}
record() {
    cat > "$NOTES/$OMAC_NODE.$OMAC_ROLE.$OMAC_ATTEMPT.md"
    cp "$OMAC_TASK" "$NOTES/$OMAC_NODE.$OMAC_ROLE.$OMAC_ATTEMPT.json"
}
pause() {
    touch "$NOTES/$1.waiting"
    until [ -e "$NOTES/$1.go" ]; do sleep 0.02; done
}
"#;
