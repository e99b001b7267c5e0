name: benchgate
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The suite's folder
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the base must be there
          submodules: recursive
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/benchgate
          key: benchgate-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: benchgate-${{ runner.os }}-
      - name: Install benchgate
        run: |
          cargo install --locked --root ~/.cache/benchgate/program --git "${SOURCE:?set the variable BENCHGATE_SOURCE}" benchgate
          echo ~/.cache/benchgate/program/bin >> "$GITHUB_PATH"
        env:
          SOURCE: ${{ vars.BENCHGATE_SOURCE }}
      # What the project needs
      - run: benchgate diff --base "origin/$GITHUB_BASE_REF...HEAD" --export-markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }} # the builds of a change that is too slow serve its next push
        with:
          path: ~/.cache/benchgate
          key: benchgate-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
