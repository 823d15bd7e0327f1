# Works through the open issues with the label `backlog`, one job for each.
name: devgate backlog

on:
  workflow_dispatch:
  schedule:
    - cron: "0 2 * * 1-5"

permissions:
  contents: read
  issues: read

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      issues: ${{ steps.list.outputs.issues }}
    steps:
      - id: list
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          issues=$(gh issue list --repo "$GITHUB_REPOSITORY" --label backlog --limit 256 --json number --jq 'map(.number)')
          echo "issues=$issues" >>"$GITHUB_OUTPUT"

  implement:
    needs: list
    if: needs.list.outputs.issues != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    concurrency: devgate-issue-${{ matrix.issue }}
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        issue: ${{ fromJSON(needs.list.outputs.issues) }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # Set up your project's toolchain here.
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/devgate@COMMIT
        with:
          # Unlike `implement`, `batch` reports an issue that has a pull request, and does not stop at it.
          command: batch
          target: ${{ matrix.issue }}
          token: ${{ secrets.DEVGATE_TOKEN }}
          arguments: |
            --max-cost=10
            --max-time=110m
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
