#!/usr/bin/env bash
# Mends the current branch, whose jobs on GitHub Actions have failed, and pushes the fix.
# Usage: heal-ci.sh [FLAGS OF omac run], such as --verify "pytest -q"
set -euo pipefail

commit=$(git rev-parse HEAD)
jobs=$(gh api --paginate "repos/{owner}/{repo}/commits/$commit/check-runs" \
    --jq '.check_runs[] | select(.conclusion == "failure" and .app.slug == "github-actions") | .id')
[ -n "$jobs" ] || { echo "No job has failed on $commit."; exit 0; }

goal="Fix the cause of the failure in CI. These are the logs, up to each error."
for job in $jobs; do
    log=$(gh api "repos/{owner}/{repo}/actions/jobs/$job/logs")
    goal+=$'\n\n'$(grep -F -B 100 '##[error]' <<<"$log" || tail -n 100 <<<"$log")
done

name=heal-${commit:0:12}
omac run --name "$name" --goal-file - "$@" <<<"$goal"
git merge --ff-only "omac/$name"
git push
