name: kmolt
description: Lint and test kmolt rules, and check or plan Kubernetes manifests. Later steps find kmolt on PATH.
inputs:
  command:
    description: >-
      The arguments of kmolt, such as `plan --since origin/main -o github`. Quotes group words; nothing is expanded.
      Empty only installs kmolt.
    default: check -o github
  working-directory:
    description: The folder to run it in.
    default: .
runs:
  using: composite
  steps:
    # hashFiles() sees only the workspace, and the action is outside it.
    - id: sources
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash="$(find Cargo.lock Cargo.toml docs grammar rules src -type f -exec git hash-object {} + | sort | git hash-object --stdin)"
        echo "hash=$hash" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/kmolt
        key: kmolt-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --force --path . --root "$RUNNER_TEMP/kmolt" --target-dir "$RUNNER_TEMP/kmolt-target"
    # Saved now, because a finding fails the job, and a failed job saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/kmolt
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      env:
        KMOLT_COMMAND: ${{ inputs.command }}
        KMOLT_FOLDER: ${{ inputs.working-directory }}
      run: |
        echo "$RUNNER_TEMP/kmolt/bin" >>"$GITHUB_PATH"
        [[ "$KMOLT_COMMAND" == *[![:space:]]* ]] || exit 0
        # xargs splits the words and runs none of them. kmolt is started apart from it, to keep its exit status.
        xargs printf '%s\0' <<<"$KMOLT_COMMAND" >"$RUNNER_TEMP/kmolt-arguments"
        arguments=()
        while IFS= read -r -d '' argument; do arguments+=("$argument"); done <"$RUNNER_TEMP/kmolt-arguments"
        cd -- "$KMOLT_FOLDER"
        "$RUNNER_TEMP/kmolt/bin/kmolt" "${arguments[@]}"
