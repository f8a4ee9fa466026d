# Copy this to .github/workflows/ in the repository that holds your suite.
name: Weekly agent check

on:
  schedule:
    - cron: "0 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/assay-eval/assay/cmd/assay@latest

      - name: Allow the user namespaces that sandboxes need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: assay run suite/experiment.toml --out today
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

      - uses: assay-eval/assay@main
        with:
          command: diff
          args: |
            suite/baseline.jsonl
            today
            --solve-rate-margin=0.1
          undecided: warn

      - name: Keep the run, for assay show
        if: always()
        uses: actions/upload-artifact@v5
        with:
          name: run
          path: today
