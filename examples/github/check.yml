# Judges every pull request by its base's checks. It needs no agent and no secret.
name: devgate check

# Never pull_request_target: this runs the pull request's code.
on: pull_request

permissions:
  actions: read
  checks: read
  contents: read
  pull-requests: read
  statuses: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # Set up your project's toolchain here.
      - uses: OWNER/devgate@COMMIT
        with:
          command: check
