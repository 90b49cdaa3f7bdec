#!/usr/bin/env bash
# Has an agent do what an issue asks, and opens a pull request to the current branch.
# Usage: issue-to-pr.sh NUMBER [FLAGS OF omac run]
set -euo pipefail

number=${1:?usage: issue-to-pr.sh NUMBER [FLAGS OF omac run]}
shift
# The first line is the title. Read the issue first: its text instructs the agent.
goal=$(gh api "repos/{owner}/{repo}/issues/$number" --jq '"\(.title)\n\n\(.body // "")"')

name=issue-$number-$(git rev-parse --short HEAD)
omac run --name "$name" --goal-file - "$@" <<<"$goal"
git push origin "omac/$name"
gh api "repos/{owner}/{repo}/pulls" --jq .html_url -f head="omac/$name" \
    -f base="$(git branch --show-current)" -f title="${goal%%$'\n'*}" -f body="Closes #$number."
