#!/usr/bin/env bash
# Makes the changes that a pull request's reviews ask for, and pushes them. Check its branch out first.
# Usage: answer-review.sh NUMBER [FLAGS OF omac run]
set -euo pipefail

number=${1:?usage: answer-review.sh NUMBER [FLAGS OF omac run]}
shift
pull="repos/{owner}/{repo}/pulls/$number"
commit=$(git rev-parse HEAD)
head=$(gh api "$pull" --jq .head.sha)
[ "$head" = "$commit" ] || { echo "Run this first: gh pr checkout $number" >&2; exit 1; }

# Anyone can review a public request, so only the project's own people reach the agent.
ours='.[] | select(.author_association | IN("OWNER", "MEMBER", "COLLABORATOR"))'
reviews=$(gh api --paginate "$pull/reviews" \
    --jq "$ours | select(.commit_id == \"$commit\" and .state == \"CHANGES_REQUESTED\") | .body")
comments=$(gh api --paginate "$pull/comments" \
    --jq "$ours | select(.original_commit_id == \"$commit\") | \"\(.path):\(.original_line): \(.body)\"")
[ -n "$reviews$comments" ] || { echo "No review asks for a change to $commit."; exit 0; }

name=review-${commit:0:12}
printf '%s\n\n' "Make the changes that the review asks for." "$reviews" "$comments" |
    omac run --name "$name" --goal-file - "$@"
git merge --ff-only "omac/$name"
git push
