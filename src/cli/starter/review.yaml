name: kmolt
on: pull_request
permissions:
  contents: read
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ~/.cache/kmolt
          key: kmolt-${{ github.sha }}
          restore-keys: kmolt-
      # Set the repository variable KMOLT_SOURCE to the git URL of kmolt.
      - run: cargo install --locked --git "$KMOLT_SOURCE" kmolt
        env:
          KMOLT_SOURCE: ${{ vars.KMOLT_SOURCE }}
      - run: kmolt plan --since "origin/$GITHUB_BASE_REF" --no-commands -o github
      - if: ${{ !cancelled() }}
        run: kmolt plan --since "origin/$GITHUB_BASE_REF" --no-commands -o markdown >>"$GITHUB_STEP_SUMMARY"
