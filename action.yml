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
  comment:
    description: >-
      With `true`, the report is also posted on the pull request as one comment, which later runs update. The job needs
      the permission `pull-requests: write`.
    default: "false"
  comment-id:
    description: Tells apart the comments of several jobs on one pull request.
    default: kmolt
  token:
    description: The token that the comment is posted with.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    # hashFiles() sees only the workspace, and the action is outside it.
    - id: sources
      shell: bash
      run: |
        hash="$("$GITHUB_ACTION_PATH/packaging/source-hash")"
        echo "hash=$hash" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/kmolt
        key: kmolt-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        # With `uses: ./` there is no repository of the action, and it is the workflow's own.
        KMOLT_REPOSITORY: ${{ github.server_url }}/${{ github.action_repository || github.repository }}
      run: '"$GITHUB_ACTION_PATH/packaging/install" "$RUNNER_TEMP/kmolt" "$KMOLT_REPOSITORY"'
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
        KMOLT_COMMENT: ${{ inputs.comment }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/run"'
    # A step of its own, so that nothing that a pull request runs has the token.
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        KMOLT_TOKEN: ${{ inputs.token }}
        KMOLT_COMMENT_ID: ${{ inputs.comment-id }}
        KMOLT_PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/comment" "$RUNNER_TEMP/kmolt-report.md"'
