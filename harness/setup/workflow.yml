name: Mutation audit
on:
  pull_request:
  merge_group:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    working-directory: %folder
jobs:
  # The lines that a pull request changes. Make this job a required check.
  audit:
    if: github.event_name == 'pull_request' || github.event_name == 'merge_group'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          submodules: recursive
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "%python"
      - name: Install the project and what its tests need
        run: %project
      - name: Install Topple by Proof
        run: %tool
      - name: Audit
        env:
          # A pull request is checked out as a merge, whose first parent is the branch that it goes into.
          BASE: ${{ github.event.merge_group.base_sha || 'HEAD^1' }}
        run: >
          "$(uv tool dir --bin)/harness" audit --since "$BASE"
          --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/audit.html"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: audit
          path: ${{ runner.temp }}/audit.html

  # Every line, once a week. Only this notices a test that was weakened.
  shard:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        # If a shard takes too long, count further.
        shard: %shards
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          submodules: recursive
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "%python"
      - name: Install the project and what its tests need
        run: %project
      - name: Install Topple by Proof
        run: %tool
      - name: Audit
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: >
          "$(uv tool dir --bin)/harness" audit --shard "$SHARD/$SHARDS"
          --min-kill-rate 0 --json "$RUNNER_TEMP/shard-$SHARD.json"
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-*.json

  merge:
    needs: shard
    # GitHub counts a skipped job as passed, so this one also runs, and fails, when a shard has failed.
    if: always() && needs.shard.result != 'skipped'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: astral-sh/setup-uv@v7
      - name: Install Topple by Proof
        run: %tool
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}
      - name: Merge
        run: |
          merge=("$(uv tool dir --bin)/harness" audit --merge "$RUNNER_TEMP"/shard-*.json)
          mkdir -p "$RUNNER_TEMP/report"
          "${merge[@]}" --save-baseline "$RUNNER_TEMP/report/%baseline" > /dev/null
          if [ -e %baseline ]; then merge+=(--baseline %baseline); fi
          "${merge[@]}" --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/report/audit.html"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: whole-audit
          path: ${{ runner.temp }}/report
