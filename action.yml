name: gracelint
description: Finds why a Go service drops requests or gets SIGKILLed on deploy.
branding:
  icon: power
  color: green

inputs:
  patterns:
    description: What to report on, one pattern a line.
    default: ./...
  working-directory:
    description: The folder to run in.
    default: .
  fail-on:
    description: The least severity that fails the job (error, warning, note or never).
    default: warning
  strict:
    description: Whether anything skipped fails the job, unless the baseline holds it (true or false).
    default: "false"
  notes:
    description: Whether notes are annotated too, and not only counted (true or false).
    default: "false"
  baseline:
    description: A baseline file. Only findings and skips that it does not hold fail the job.
  config:
    description: The configuration file, if it is not .gracelint.yml.
  tags:
    description: Go build tags, separated by commas.
  sarif:
    description: A file to write a SARIF report to.

runs:
  using: composite
  steps:
    # The version of gracelint is the version of this action: it is built from
    # the action's own source, once, and then comes from the cache.
    - id: source
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find . -name .git -prune -o -type f -print | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "hash=$hash" >>"$GITHUB_OUTPUT"

    - id: cache
      name: Restore gracelint
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/gracelint
        key: gracelint-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    - name: Build gracelint
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        GOTOOLCHAIN: auto
        GOFLAGS: -buildvcs=false
        GOWORK: "off"
        CGO_ENABLED: "0"
      run: go build -C "$GITHUB_ACTION_PATH" -tags kustomize_disable_go_plugin_support -o "$RUNNER_TEMP/gracelint/" ./cmd/gracelint

    # Saved before the check, since a job that fails would not save it after.
    - name: Save gracelint
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/gracelint
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Run gracelint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATTERNS: ${{ inputs.patterns }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_NOTES: ${{ inputs.notes }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_TAGS: ${{ inputs.tags }}
        INPUT_SARIF: ${{ inputs.sarif }}
      run: |
        args=(--format=github "--format=markdown=$GITHUB_STEP_SUMMARY" "--fail-on=$INPUT_FAIL_ON" "--strict=$INPUT_STRICT")
        if [ "$INPUT_NOTES" != false ]; then args+=("--notes=$INPUT_NOTES"); fi
        if [ -n "$INPUT_BASELINE" ]; then args+=("--baseline=$INPUT_BASELINE"); fi
        if [ -n "$INPUT_CONFIG" ]; then args+=("--config=$INPUT_CONFIG"); fi
        if [ -n "$INPUT_TAGS" ]; then args+=("--tags=$INPUT_TAGS"); fi
        if [ -n "$INPUT_SARIF" ]; then args+=("--format=sarif=$INPUT_SARIF"); fi
        args+=(--)
        while read -r pattern; do
          if [ -n "$pattern" ]; then args+=("$pattern"); fi
        done <<<"$INPUT_PATTERNS"
        "$RUNNER_TEMP/gracelint/gracelint" "${args[@]}"
