name: Assay
description: Run assay diff or assay gate, and write the verdict to the job's summary.

inputs:
  command:
    description: diff or gate.
    required: true
  args:
    description: The command's arguments, one on each line. No shell reads them, so they need no quotes.
    required: true
  undecided:
    description: What to do when the results cannot tell either way, fail or warn.
    default: fail

outputs:
  verdict:
    description: passed, failed or undecided.
    value: ${{ steps.judge.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: if ! command -v assay; then echo "missing=true" >>"$GITHUB_OUTPUT"; fi
    - if: steps.find.outputs.missing
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - if: steps.find.outputs.missing
      shell: bash
      run: |
        GOBIN="$RUNNER_TEMP/assay-bin" go install -C "$GITHUB_ACTION_PATH" ./cmd/assay
        echo "$RUNNER_TEMP/assay-bin" >>"$GITHUB_PATH"
    - id: judge
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/judge.sh"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_UNDECIDED: ${{ inputs.undecided }}
