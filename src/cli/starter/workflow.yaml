name: kmolt
on: pull_request
permissions:
  contents: read
jobs:
  kmolt:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # Set the repository variable KMOLT_SOURCE to the git URL of kmolt.
      - run: cargo install --locked --git "$KMOLT_SOURCE" kmolt
        env:
          KMOLT_SOURCE: ${{ vars.KMOLT_SOURCE }}
      - run: kmolt fmt --check
      - run: kmolt lint --deny-warnings -o github
      - run: kmolt test -o github
      - run: kmolt check -o github
      - run: kmolt plan --since "origin/$GITHUB_BASE_REF" -o github
