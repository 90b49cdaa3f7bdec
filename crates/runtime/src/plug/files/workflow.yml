# Written by `omac plug`, which leaves this file alone once you edit it (seal).
name: (name)

on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  (name):
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    steps:
      # Before the checkout, so that nothing in the pull request shapes this build.
      - name: Install omac
        env:
          OMAC_GIT_URL: ${{ vars.OMAC_GIT_URL }}
          OMAC_GIT_REV: ${{ vars.OMAC_GIT_REV }}
        run: |
          if [[ -z $OMAC_GIT_URL || ! $OMAC_GIT_REV =~ ^[0-9a-f]{40}$ ]]; then
            echo "::error::Set the Actions variables OMAC_GIT_URL and OMAC_GIT_REV to a git repository of omac and a full commit id in it."
            exit 1
          fi
          rustup toolchain install (rust) --profile minimal --no-self-update
          cargo +(rust) install --locked --git "$OMAC_GIT_URL" --rev "$OMAC_GIT_REV" omac

      - id: checkout
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false

      # Before any of the pull request's code runs.
      - name: Audit the agents' configuration
        working-directory: (folder)
        run: omac audit --fail-on high

      # Install here any toolchain that the checks need and the runner lacks.

      # The rules are those of the base branch, and a change to .omac/ is a finding.
      - name: Verify the change
        if: ${{ !cancelled() && steps.checkout.outcome == 'success' }}
        working-directory: (folder)
        run: omac verify --base "refs/remotes/origin/$GITHUB_BASE_REF" --output markdown | tee -a "$GITHUB_STEP_SUMMARY"
