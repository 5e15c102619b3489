name: Mutation audit
on:
  pull_request:
  # These runs fill the cache that pull requests start from.
  push:
    branches: [%branch]
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: %folder
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "%python"
      - name: Install the project and what its tests need
        run: %project
      - name: Install the harness
        run: %tool
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/audit-cache
          key: audit-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: audit-
      - name: Audit
        # With a limit of its own, a long first audit is saved, and the next run goes on from there.
        timeout-minutes: 60
        run: >
          "$(uv tool dir --bin)/harness" audit --baseline %baseline
          --cache "$RUNNER_TEMP/audit-cache" --markdown "$GITHUB_STEP_SUMMARY" --html "$RUNNER_TEMP/audit.html"
      - uses: actions/cache/save@v5
        if: ${{ always() }}
        with:
          path: ${{ runner.temp }}/audit-cache
          key: audit-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: audit
          path: ${{ runner.temp }}/audit.html
