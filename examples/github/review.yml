# Looks for an input on which a pull request is wrong, and keeps the result in one comment.
name: devgate review

# Never pull_request_target: this runs the pull request's code beside your model key.
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]

permissions:
  actions: read
  checks: read
  contents: read
  issues: read
  pull-requests: write
  statuses: read

jobs:
  review:
    # A fork's pull request gets no secret, so no agent could start.
    if: github.event.pull_request.head.repo.full_name == github.repository && !github.event.pull_request.draft
    runs-on: ubuntu-latest
    timeout-minutes: 40
    concurrency:
      group: devgate-review-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # Set up your project's toolchain here.
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/devgate@COMMIT
        with:
          command: review
          arguments: |
            --post
            --max-time=30m
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
