# Takes an issue to a pull request when somebody gives it the label `devgate`.
name: devgate implement

on:
  issues:
    types: [labeled]

permissions:
  contents: read

jobs:
  implement:
    if: github.event.label.name == 'devgate'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    concurrency: devgate-issue-${{ github.event.issue.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # Set up your project's toolchain here.
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/devgate@COMMIT
        with:
          command: implement
          # A push with the default token would start no CI.
          token: ${{ secrets.DEVGATE_TOKEN }}
          arguments: |
            --max-time=110m
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
